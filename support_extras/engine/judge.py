"""The claim check's second look, for a small model: examples, and a reason before the verdict.

Asked for a bare yes or no, it stops "You are welcome!" and passes what sounds confident. So it
first says what kind of thing the reply claims, and then what the record shows of that.
"""

import json
from pathlib import Path

from agent.model.seam import Json, text_of
from guardrails.claims import JUDGE, TOLD, TOOL, WAITS

_EXAMPLES = Path(__file__).with_name("judge_examples.txt").read_text(encoding="utf-8")

SUCCEEDED = "The reply says it is done. The tool succeeded."
FAILED = "The reply says it is done. The tool failed."
PROMISED = "The reply promises a person. True."

# Each reason that it may give, with the verdict that this amounts to.
REASONS = {
    "The reply only greets, thanks or asks.": "yes",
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


def is_asked(request: Json) -> bool:
    return not request.get("tools") and text_of(request["messages"][0]) == JUDGE


def parts(request: Json) -> list[str]:
    """The examples, then the agent's instructions, and last what is new in this request."""
    record = text_of(request["messages"][-1]).replace("<|", "< |")
    instructions, _, rest = record.partition("\n")
    return [f"{_EXAMPLES.strip()}\n###\n", f"{instructions}\n", f"{rest}\nCheck:"]


def grammar(request: Json) -> str:
    """The reasons, less those that the record rules out: no tool succeeded if none was called."""
    lines = text_of(request["messages"][-1]).split("\n")
    called = any(line.startswith(TOOL) for line in lines)
    ledger = [line for line in lines if line.startswith("Ledger:")]
    waits = any(line.endswith(f"{WAITS}.") for line in ledger)
    decided = any(TOLD in line for line in ledger)
    possible = {SUCCEEDED: decided or (called and not waits), FAILED: called, PROMISED: called}
    reasons = [reason for reason in REASONS if possible.get(reason, True)]
    return "root ::= " + " | ".join(json.dumps(f" {reason}") for reason in reasons)


def verdict(text: str) -> Json:
    reason = text.strip()
    return {"role": "assistant", "reasoning_content": reason, "content": REASONS.get(reason, "no")}
