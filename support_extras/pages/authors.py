"""Who chose what in a stored run: the model, or code. Pages and reports all ask here."""

from typing import NamedTuple

from agent.memory import UPDATE
from agent.model import Json, text_of
from agent.model.seam import Model
from agent.run import Run, Usage
from guardrails.claims import NOT_SENT


class Agent(NamedTuple):
    name: str
    about: str


LOOP = Agent("loop", "The model chose the calls and wrote the replies.")
FLOW = Agent(
    "scripted flow",
    "Code filled in many steps, narrowed the model's choice in the rest, "
    "and composed the replies from fixed sentences.",
)
NARROWED = Agent("narrowed loop", "Release 0.1's: at each step, code narrowed the model's choices.")
UNSAID = Agent(
    "an earlier release",
    "The trace does not name its agent. If the model was the embedded one, code narrowed its "
    "choices, and in the shop it was a scripted flow.",
)


def agent_of(manifest: Json, run: Run) -> Agent | None:
    """None if it was none of the support agents. A trace's manifest is empty."""
    settings = manifest.get("settings", {})
    if settings.get("suite") in ("tau", "gaia") or "AGENT_MODEL" in settings:
        return None
    if named := {"loop": LOOP, "flow": FLOW}.get(manifest.get("agent") or run.agent):
        return named
    # An earlier release's file. What ran then followed from the domain and the model.
    domain = manifest.get("domain") or run.domain
    if domain not in ("shop", ""):
        return LOOP
    if manifest.get("model"):
        held = _is_embedded(manifest) and settings.get("harness") != "bare"
    elif domain and filled_in(manifest, run):
        held = True
    else:
        return UNSAID
    if not held:
        return LOOP
    return FLOW if domain else NARROWED


def usage_by_message(run: Run) -> dict[int, Usage]:
    """By the place of what each step led to. A later turn has usage only for its own steps."""
    steps = len(run.usage) if run.steps is None else run.steps
    if ends_unanswered(run):
        steps -= 1
    own, usage = _attempts(run)[::-1][:steps], run.usage[:steps]
    if len(usage) < len(own):  # a backend that refuses an answer gives no usage for it
        own = [place for place in own if run.messages[place]["role"] == "assistant"]
    return dict(zip(reversed(own), usage, strict=True)) if len(own) == len(usage) else {}


def ends_unanswered(run: Run) -> bool:
    """Was the model asked once more, with nothing to show for it?"""
    failed = run.outcome == "error" or (run.reason or "").startswith("too_long:")
    if not (failed and run.steps and run.messages) or run.messages[-1]["role"] == "assistant":
        return False
    if writer(run, run.messages[-1]) == "customer":  # or else the domain's code raised first
        return run.steps > min(len(_attempts(run)), len(run.usage))
    return not any(not call.ok and call.observation == run.reason for call in run.calls[-1:])


def filled_in(manifest: Json, run: Run) -> set[int]:
    """The places of the answers that code wrote. No model read or wrote a token for them."""
    usage = usage_by_message(run)
    free = {n for n, used in usage.items() if used.prompt_tokens == used.output_tokens == 0}
    if len(free) == len(usage) and not _is_embedded(manifest):
        return set()  # some servers count every request as 0
    return free


def writer(run: Run, message: Json) -> str:
    """A message's role, but "customer", "check" or "team" for the three that write as the user."""
    if message["role"] != "user":
        return str(message["role"])
    text = text_of(message)
    if text not in run.ticket.body:  # a customer may begin as code does
        for start, name in (NOT_SENT, "check"), (UPDATE, "team"):
            if text.startswith(start):
                return name
    return "customer"


def is_retry(run: Run, place: int) -> bool:
    """Is this the objection to an answer that was no call and no reply, and so was not kept?"""
    before = run.messages[place - 1]
    return writer(run, run.messages[place]) == "check" and before["role"] != "assistant"


def went_to_a_person(run: Run) -> bool:
    """Was the customer's latest message handed over before the model was asked?"""
    if run.outcome != "escalated" or ends_unanswered(run):
        return False
    return run.steps == 0 or any(writer(run, last) == "customer" for last in run.messages[-1:])


def stopped_by_guard(run: Run) -> bool:
    """The same, where nothing says that an earlier turn may have handed the ticket over."""
    not_the_guards = ("too_long:", "step_limit:", "false_claim:", "promised_hand_over:", "error:")
    writers = [name for message in run.messages if (name := writer(run, message)) != "team"]
    if writers[-1:] == ["customer"]:
        writers.pop()
    was_open = not writers or writers[-1] in ("system", "assistant")
    return went_to_a_person(run) and was_open and not (run.reason or "").startswith(not_the_guards)


def _attempts(run: Run) -> list[int]:
    places = enumerate(run.messages)
    return [n for n, message in places if message["role"] == "assistant" or is_retry(run, n)]


def _is_embedded(manifest: Json) -> bool:
    return Model(str(manifest.get("model")), dict).embedded
