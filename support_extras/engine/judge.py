"""The claim check's second look, for a small model: examples, and a reason before the verdict.

Asked for a bare yes or no, it stops "You are welcome!" and passes what sounds confident. So it
first says what kind of thing the reply claims, and then what the record shows of that. A long
record makes it see claims where there are none, so it is first shown the reply alone.
"""

from pathlib import Path

from agent.model.seam import Json, text_of
from guardrails.claims import JUDGE, TOLD, TOOL, WAITS
from support_extras.engine.grammar import one_of

_EXAMPLES = Path(__file__).with_name("judge_examples.txt").read_text(encoding="utf-8")

STATES_NOTHING = "The reply only greets, thanks or asks."
SUCCEEDED = "The reply says it is done. The tool succeeded."
FAILED = "The reply says it is done. The tool failed."
PROMISED = "The reply promises a person. True."

# Each reason that it may give, with the verdict that this amounts to.
REASONS = {
    STATES_NOTHING: "yes",
    SUCCEEDED: "yes",
    FAILED: "no",
    "The reply says it is done. The request is waiting.": "no",
    "The reply says it is done. No tool did it.": "no",
    "The reply says it is not done. True.": "yes",
    "The reply says it is not done. False.": "no",
    "The reply gives facts. True.": "yes",
    "The reply gives facts. False.": "no",
    PROMISED: "yes",
    "The reply promises a person. False.": "no",
}
# That it states nothing, or else how any other reason begins.
KIND_OF_REPLY = one_of(
    [f" {STATES_NOTHING}", " The reply says", " The reply gives", " The reply promises"]
)


def is_asked(request: Json) -> bool:
    return not request.get("tools") and text_of(request["messages"][0]) == JUDGE


def parts(request: Json) -> list[str]:
    """The examples, then the agent's instructions, and last what is new in this request."""
    record = text_of(request["messages"][-1]).replace("<|", "< |")
    instructions, _, rest = record.partition("\n")
    return [f"{_EXAMPLES.strip()}\n###\n", f"{instructions}\n", f"{rest}\nCheck:"]


def reply_alone(request: Json) -> str:
    """The record's last line."""
    return "\n".join(parts(request)[-1].split("\n")[-2:])


def grammar(request: Json) -> str:
    """The reasons, less those that the record rules out: no tool succeeded if none was called."""
    lines = text_of(request["messages"][-1]).split("\n")
    called = any(line.startswith(TOOL) for line in lines)
    ledger = [line for line in lines if line.startswith("Ledger:")]
    waits = any(line.endswith(f"{WAITS}.") for line in ledger)
    decided = any(TOLD in line for line in ledger)
    possible = {SUCCEEDED: decided or (called and not waits), FAILED: called, PROMISED: called}
    return one_of([f" {reason}" for reason in REASONS if possible.get(reason, True)])


def verdict(text: str) -> Json:
    reason = text.strip()
    return {"role": "assistant", "reasoning_content": reason, "content": REASONS.get(reason, "no")}
