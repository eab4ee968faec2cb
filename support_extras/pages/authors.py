"""Who wrote what in a run of our loop, and what each step took. Pages and reports both ask here."""

from agent.memory import is_the_customers
from agent.model import Json, text_of
from agent.run import Run, Usage
from guardrails.claims import NOT_SENT


def writer(message: Json) -> str:
    """A message's role, but "customer", "check" or "team" for the three that write as the user."""
    if message["role"] != "user":
        return str(message["role"])
    if is_the_customers(message):
        return "customer"
    return "check" if text_of(message).startswith(NOT_SENT) else "team"


def attempts(run: Run) -> list[int]:
    """The place of what each step led to: the model's answer, or the objection to a lost one.

    An answer that was no call and no reply is not kept. A last step that failed is past the end.
    """
    writers = list(map(writer, run.messages))
    places = [
        place
        for place, name in enumerate(writers)
        if name == "assistant" or (name == "check" and writers[place - 1] != "assistant")
    ]
    failed = run.outcome == "error" or (run.reason or "").startswith("too_long:")
    asked_for = sum(len(message.get("tool_calls") or []) for message in run.messages)
    if not (failed and writers) or writers[-1] == "assistant" or asked_for > writers.count("tool"):
        return places
    # Right after the customer's message, it may be the domain's code that failed, before any step.
    if writers[-1] == "customer" and (run.steps or 0) <= min(len(places), len(run.usage)):
        return places
    return [*places, len(writers)]


def own_attempts(run: Run) -> list[int]:
    """A later turn has its conversation's messages, but only its own steps, calls and usage."""
    return attempts(run)[-run.steps :] if run.steps else []


def usage_by_place(run: Run) -> dict[int, Usage]:
    """What each step took, as far as the record tells.

    `usage` also has the claim check's second looks. Each follows a reply, but not every reply gets
    one, and a lost answer may have no usage. Where that leaves a doubt, the rest gets none.
    """
    places = [place for place in own_attempts(run) if place < len(run.messages)]
    lost = [place for place in places if run.messages[place]["role"] != "assistant"]
    replies = [p for p in places if p not in lost and not run.messages[p].get("tool_calls")]
    looks = len(run.usage) - len(places)
    if len(own_attempts(run)) != run.steps or (looks < 0 and not lost):
        return {}
    found, left = {}, iter(run.usage)
    for place in places:
        if place in lost or not (usage := next(left, None)):
            break
        found[place] = usage
        if place in replies and (lost or looks not in (0, len(replies))):
            break
        if place in replies and looks:
            next(left)
    return found


def filled_in(run: Run) -> set[int]:
    """The places of the steps that the engine filled in, since its rules left no choice."""
    if not any(usage.prompt_tokens for usage in run.usage):  # some servers count everything as 0
        return set()
    steps = usage_by_place(run).items()
    return {place for place, usage in steps if usage.prompt_tokens == usage.output_tokens == 0}
