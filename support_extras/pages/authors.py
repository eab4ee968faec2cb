"""Who chose what in a stored run: the model, or code. Pages and reports all ask here."""

from typing import NamedTuple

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
    """By the place of each answer. A later turn has usage only for its own, which are the last."""
    answers = [n for n, message in enumerate(run.messages) if message["role"] == "assistant"]
    if len(run.usage) > len(answers):
        return {}
    return dict(zip(reversed(answers), reversed(run.usage), strict=False))


def filled_in(manifest: Json, run: Run) -> set[int]:
    """The places of the answers that code wrote. No model read or wrote a token for them."""
    usage = usage_by_message(run)
    free = {n for n, used in usage.items() if used.prompt_tokens == used.output_tokens == 0}
    if len(free) == len(usage) and not _is_embedded(manifest):
        return set()  # some servers count every request as 0
    return free


def is_objection(run: Run, message: Json) -> bool:
    """The claim check writes in the customer's role, and a customer may write as it does."""
    text = text_of(message)
    return message["role"] == "user" and text.startswith(NOT_SENT) and text not in run.ticket.body


def stopped_by_guard(run: Run) -> bool:
    """Did the customer's latest message go to a person before the model was asked?"""
    ours = ("too_long:", "step_limit:")
    if run.outcome != "escalated" or (run.reason or "").startswith(ours):
        return False
    return run.steps == 0 or any(last["role"] == "user" for last in run.messages[-1:])


def _is_embedded(manifest: Json) -> bool:
    return Model(str(manifest.get("model")), dict).embedded
