"""The simulated customer: a model that turns the cues of a brief into messages.

It gets one cue a turn. What it has not been told yet it cannot let slip, and even a small model
can follow a single instruction. It sees the agent's replies, never the tool calls.
"""

import re
from collections.abc import Iterator, Sequence

from agent.conversation import Conversation
from agent.domain import Domain
from agent.loop import Message
from agent.model import Model, ModelError, text_of
from eval.checks import Failure
from eval.phrases import says
from eval.runner import Result, run_case
from support_extras.conversations.cases import ConversationCase, Cue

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


def play(
    case: ConversationCase, domain: Domain, model: Model, customer: Model, trial: int = 0
) -> Result:
    """Run a case as any other is run, and note each way in which the customer left its brief."""
    left: list[str] = []
    result = run_case(
        case, domain, model, trial, customer=lambda chat: _speak(customer, case.brief, chat, left)
    )
    # A slip never turns a failure into a pass. It says that the trial was no fair test.
    if result.passed:
        result.not_checked += [f"the whole brief: the customer's {slip}" for slip in left]
    else:
        unfair = [Failure(check="customer", expected="its brief", actual=slip) for slip in left]
        result.failures = unfair + result.failures
    return result


def _speak(
    model: Model, brief: Sequence[Cue], chat: Conversation, left: list[str]
) -> Iterator[str]:
    """Its messages, until the brief is played out and no question is open, or a person has it."""
    messages: list[Message] = [{"role": "system", "content": PROMPT}]
    for heard, do, said in EXAMPLES if model.embedded else []:
        messages += [_told(heard, do), {"role": "assistant", "content": said}]

    for turn, cue in enumerate([*brief, *[None] * SPARE_TURNS], 1):
        heard = chat.run.reply if chat.run else GREETING
        if (chat.run and chat.run.outcome == "escalated") or (not cue and "?" not in heard):
            return
        messages.append(_told(heard, cue.do if cue else ANSWER))
        try:
            content = model(messages=messages).choices[0].message.content
        except ModelError as error:
            left.append(f"its model failed: {error}")
            raise
        text = text_of({"content": content}).strip() or "..."
        known = " ".join(m["content"] for m in messages if m["role"] == "user")
        left += [f"turn {turn} {slip}: {text!r}" for slip in slips(text, cue, known)]
        messages.append({"role": "assistant", "content": text})
        yield text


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


def blame(results: Sequence[Result]) -> str:
    """Whose failures they were, as far as the checks on the customer can tell."""
    failed = [result for result in results if not result.passed]
    unfair = sum(any(f.check == "customer" for f in result.failures) for result in failed)
    return (
        f"Failures: {len(failed) - unfair} by the agent, "
        f"{unfair} where the simulated customer left its brief"
    )
