"""`show --html`: a stored run of the product, beside the source of its loop."""

from dataclasses import replace

from agent import loop
from agent.model import Json
from agent.run import Run
from support_extras.pages.authors import LOOP, agent_of
from support_extras.pages.frames import frames
from support_extras.pages.player import Box, Walk, render, source_of

_NOT_STORED = {
    "The line.": "It is worked out from the messages, and shown in agent/loop.py as it was when "
    "this page was written. An older or another loop may have made the run.",
    "The rest of each request:": "the tools' schemas, the parameters, and the embedded model's "
    "worked examples and grammar. Token counts include what the model read of them.",
    "Changes on the way.": "These are the loop's messages. A backend or an experiment may have "
    "rewritten them for the model, and tidied what came back.",
    "Retries, and answers that could not be used.": "Only the last error is kept.",
    "The model's name,": "unless the run is an eval's.",
    "Later decisions": "on a proposal. They are in the ledger.",
}


def page(run: Run, result: Json, manifest: Json) -> str:
    """`result` and `manifest` are an eval's. A trace has neither, and they are empty."""
    source, agent = source_of(loop.run), agent_of(manifest, run)
    shown, idle = frames(run, manifest, source), "is not running"
    if manifest.get("settings", {}).get("suite") == "tau":
        shown, idle = [replace(f, lines=()) for f in shown], "did not run: τ-bench has its own loop"
    elif not run.messages:
        idle = "has no line to show, since no messages are stored"
    if agent and agent != LOOP and run.messages:  # the prompt gives way: it is in the list too
        shown[0].boxes[1:] = [Box(f"Agent: {agent.name}", agent.about)]
    name, verdict = run.ticket_id, None
    if result:
        name, verdict = f"{result['case_id']}, trial {result['trial'] + 1}", grade(result)
        shown[-1].boxes.append(verdict)
    elif run.outcome == "error":
        verdict = Box("Ends in an error", run.reason or "", failed=True)
    walk = Walk(
        name=name,
        about=[agent.name if agent else "", run.domain, manifest.get("model", "")],
        verdict=verdict,
        frames=shown,
        messages=run.messages,
        file="agent/loop.py",
        source=source,
        idle=idle,
        limits=_NOT_STORED,
    )
    return render(walk)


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
