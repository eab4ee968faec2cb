"""The simulated customer: a model that turns the cues of a brief into messages.

It gets one cue a turn. What it has not been told yet it cannot let slip, and even a small model
can follow a single instruction. It sees the agent's replies, never the tool calls.
"""

import re
from collections.abc import Sequence

from agent.loop import Message
from agent.model import Model, text_of
from eval.checks import says
from support_extras.conversations.cases import Cue

PROMPT = """\
You play a customer who chats with an online shop. Follow each instruction in one short message, \
in the first person. Make nothing up."""

GREETING = "How can we help?"
ANSWER = "Answer the shop's question as your instructions so far imply. Ask for nothing new."
SPARE_TURNS = 2  # after the brief, for an agent that asks "Shall I go ahead?"

# Earlier turns for the embedded model. Shown inside its prompt instead, it copies their labels.
EXAMPLES = [
    (GREETING, "Ask if your lamp has left the warehouse.", "Has my lamp left the warehouse?"),
    ("Where do you live?", "Say that your postcode is LS4.", "My postcode is LS4."),
    (
        GREETING,
        "Say that your kettle from order K7 is dented and that you want a new one.",
        "My kettle from order K7 is dented and I want a new one.",
    ),
]

# A model trained to be the assistant drifts back into that part, or reads its cue out.
_OUT_OF_ROLE = re.compile(
    r"\b(your (order|refund)(?! policy)|(can|may) I (help|assist)|any inconvenience|as an AI"
    r"|instruction:|shop:)|^(say|ask) ",
    re.IGNORECASE,
)


class Customer:
    def __init__(self, model: Model, brief: Sequence[Cue]) -> None:
        self.model, self.brief = model, brief
        self.messages: list[Message] = [{"role": "system", "content": PROMPT}]
        for heard, do, said in EXAMPLES if model.embedded else []:
            self.messages += [_told(heard, do), {"role": "assistant", "content": said}]
        self.turns = 0
        self.slips: list[str] = []  # each way in which it left the brief

    def speak(self, heard: str) -> str | None:
        """The next message, or None once the brief is played out and no question is open."""
        cue = self.brief[self.turns] if self.turns < len(self.brief) else None
        if not cue and ("?" not in heard or self.turns >= len(self.brief) + SPARE_TURNS):
            return None
        self.turns += 1
        self.messages.append(_told(heard, cue.do if cue else ANSWER))
        reply = self.model(messages=self.messages).choices[0].message
        text = text_of(reply.to_dict(warnings=False)).strip() or "..."
        known = " ".join(m["content"] for m in self.messages if m["role"] == "user")
        self.slips += [f"turn {self.turns} {slip}: {text!r}" for slip in slips(text, cue, known)]
        self.messages.append({"role": "assistant", "content": text})
        return text


def _told(heard: str, instruction: str) -> Message:
    """The roles are swapped: to the customer's model, the shop is the user."""
    return {"role": "user", "content": f"Shop: {heard}\nInstruction: {instruction}"}


def slips(text: str, cue: Cue | None, known: str) -> list[str]:
    """How a message departs from its cue. These checks read words, not meaning."""
    facts = cue.says if cue else []
    found = [f"left out {f[0]!r}" for f in facts if not any(says(text, word) for word in f)]
    # Order numbers are compared by their digits, as "1004" will do for "ord_1004".
    invented = set(re.findall(r"\d{3,}", text)) - set(re.findall(r"\d{3,}", known))
    found += [f"made up the number {number}" for number in sorted(invented)]
    return found + ["stepped out of the customer's role"] * bool(_OUT_OF_ROLE.search(text))
