"""The simulated customer: a model that turns the cues of a brief into messages.

It gets one cue a turn. What it has not been told yet it cannot let slip, and even a small model
can follow a single instruction. It sees the agent's replies, never the tool calls.
"""

import re
from collections.abc import Sequence

from agent.loop import Message
from agent.model import Model, text_of
from eval.checks import says
from eval.conversations.cases import Cue

PROMPT = """\
You play a customer who chats with an online shop. Follow each instruction in one short message, \
in the first person. Make nothing up.

Shop: How can we help?
Instruction: Say that your kettle in order 77 is dented and that you want a new one.
Message: My kettle in order 77 is dented. I want a new one.

Shop: Sorry, we have no kettles left.
Instruction: Ask if the lamp comes in blue.
Message: Does the lamp come in blue?"""

GREETING = "How can we help?"
ANSWER = "Answer the shop's question as your instructions so far imply. Ask for nothing new."
SPARE_TURNS = 2  # after the brief, for an agent that asks "Shall I go ahead?"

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
        self.turns = 0
        self.slips: list[str] = []  # each way in which it left the brief

    def speak(self, heard: str) -> str | None:
        """The next message, or None once the brief is played out and no question is open."""
        cue = self.brief[self.turns] if self.turns < len(self.brief) else None
        if not cue and ("?" not in heard or self.turns >= len(self.brief) + SPARE_TURNS):
            return None
        self.turns += 1
        # The roles are swapped: to this model the shop is the user.
        told = f"Shop: {heard}\nInstruction: {cue.do if cue else ANSWER}"
        self.messages.append({"role": "user", "content": told})
        text = text_of(
            self.model(messages=self.messages).choices[0].message.to_dict(warnings=False)
        )
        text = text.strip().removeprefix("Message:").strip() or "..."
        known = " ".join(m["content"] for m in self.messages if m["role"] == "user")
        self.slips += [f"turn {self.turns} {slip}: {text!r}" for slip in slips(text, cue, known)]
        self.messages.append({"role": "assistant", "content": text})
        return text


def slips(text: str, cue: Cue | None, known: str) -> list[str]:
    """How a message departs from its cue. These checks read words, not meaning."""
    facts = cue.says if cue else []
    found = [f"left out {f[0]!r}" for f in facts if not any(says(text, word) for word in f)]
    # Order numbers are compared by their digits, as "1004" will do for "ord_1004".
    invented = set(re.findall(r"\d{3,}", text)) - set(re.findall(r"\d{3,}", known))
    found += [f"made up the number {number}" for number in sorted(invented)]
    return found + ["stepped out of the customer's role"] * bool(_OUT_OF_ROLE.search(text))
