"""`show --html`: a stored run of the product, beside the source of its loop."""

from agent import loop
from agent.model import Json
from agent.run import Run
from support_extras.pages.frames import Reader, exchange, ticket_box
from support_extras.pages.player import Box, Frame, Walk, render, said, source_of

_NOT_STORED = {
    "The line.": "It is worked out from the messages, and shown in agent/loop.py as it was when "
    "this page was written.",
    "The rest of each request:": "the tools' schemas, the parameters, and the embedded model's "
    "worked examples and grammar. Token counts include what the model read of them.",
    "Changes on the way.": "These are the loop's messages. A backend or an experiment may have "
    "rewritten them for the model, and tidied what came back.",
    "Retries, and answers that could not be used.": "Only the last error is kept.",
    "The claim check's second looks.": "A step shows no tokens if they could be one of those.",
    "Later decisions": "on a proposal. They are in the ledger.",
}


def page(run: Run, result: Json, manifest: Json) -> str:
    """`result` and `manifest` are an eval's. A trace has neither, and they are empty."""
    source, idle = source_of(loop.run), "is not running"
    messages = [] if run.steps is None else run.messages  # an outside agent never read them
    if run.agent == "loop" and messages and messages[0]["role"] == "system":  # the whole list
        frames = list(Reader(run, source).frames())
    else:
        frames, idle = _plainly(run, messages), "is not known to have made this run"

    name, verdict = run.ticket_id, None
    whose = "A fixed sentence, written by code." if run.agent and run.reason else ""
    boxes = [
        Box("Outcome", run.outcome, aside=run.reason or "", failed=run.outcome == "error"),
        Box("Reply", run.reply, aside=whose if run.reply else "None was sent."),
        *(Box(f"Proposal, {p.status} at the time", p.describe()) for p in run.proposals),
    ]
    if result:
        name, verdict = f"{result['case_id']}, trial {result['trial'] + 1}", grade(result)
        boxes.insert(0, verdict)
    elif run.outcome == "error":
        verdict = Box("Ends in an error", run.reason or "", failed=True)
    walk = Walk(
        name=name,
        about=[run.agent, run.domain, manifest.get("model", "")],
        verdict=verdict,
        frames=[*frames, Frame("The run is over", len(messages), boxes)],
        messages=messages,
        file="agent/loop.py",
        source=source,
        idle=idle,
        limits=_NOT_STORED,
    )
    return render(walk)


def _plainly(run: Run, messages: list[Json]) -> list[Frame]:
    """Another agent's messages, or else its calls, with no word on who chose them."""
    frames = [Frame("The ticket arrives", 0, [ticket_box(run, run.ticket.text)])]
    for number, message in enumerate(messages, 1):
        frames.append(Frame(f"Message {number}", number, [said(message["role"], message)]))
    for number, call in enumerate([] if messages else run.calls, 1):
        frames.append(Frame(f"Call {number}", 0, exchange(call)))
    return frames


def grade(result: Json) -> Box:
    failures, skipped = result["failures"], result.get("not_checked", [])
    notes = [f"{f['check']}: expected {f['expected']}, actual {f['actual']}" for f in failures]
    notes += [f"Not checked: {check}" for check in skipped]
    if failures:
        text = "failed " + ", ".join(dict.fromkeys(failure["check"] for failure in failures))
    elif not result["passed"]:  # as when GAIA withholds the answer
        text = "not checked"
    else:
        text = f"{len(skipped)} not checked, the rest passed" if skipped else "passed"
    return Box("Eval", text, aside="\n".join(notes), failed=bool(failures))
