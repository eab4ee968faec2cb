"""A stored run, cut into frames: one for each thing that happened, with the loop's lines for it.

A run stores no lines. They follow from its messages, since each comes from one place in the loop.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from agent.loop import REPEATED, Message
from agent.model import text_of
from agent.run import Run, Usage
from guardrails.claims import NOT_SENT
from guardrails.gate import Call

# Lines of `loop.run`, each by a piece of its text, so that they can move.
START, ASK, ADD = "messages = list(messages)", "= step(", "add(message)"
EXECUTE, REPEAT, SKIP, OBSERVE = "= execute(", "(REPEATED)", '("Not run', 'add({"role": "tool"'
REPLY, HAND_OVER, LIMIT = 'Finished("reply"', 'Finished("hand_over"', 'Finished("step_limit"'
_NOT_RUN = "Not run: the conversation was handed over."


@dataclass(frozen=True)
class Box:
    heading: str
    text: str
    code: str = ""
    aside: str = ""
    failed: bool = False
    thought: str = ""


@dataclass(frozen=True)
class Frame:
    title: str
    known: int  # how many messages there are once it is over
    boxes: list[Box]
    lines: tuple[str, ...] = ()  # the one that runs, and then the one that keeps what came of it
    sent: int = 0  # how many messages went to the model


def frames(run: Run) -> list[Frame]:
    found = _Reader(run).frames() if run.messages else _calls_alone(run)
    outcome = Box("Outcome", run.outcome, aside=run.reason or "", failed=run.outcome == "error")
    boxes = [outcome, Box("Reply", run.reply, aside="" if run.reply else "None was sent.")]
    boxes += [Box(f"Proposal, {p.status} at the time", p.describe()) for p in run.proposals]
    return [*found, Frame("The run is over", len(run.messages), boxes)]


def said(heading: str, message: Message) -> Box:
    calls = "\n".join(map(_spelt, message.get("tool_calls") or []))
    thought = message.get("reasoning_content") or message.get("reasoning")
    return Box(heading, text_of(message), calls, thought=f"Thought: {thought}" if thought else "")


class _Reader:
    def __init__(self, run: Run) -> None:
        self.run, self.messages, self.calls = run, run.messages, deque(run.calls)
        self.asked_for: deque[Message] = deque()  # the model's calls that have no answer yet
        self.steps = 0
        roles = [message["role"] for message in run.messages]
        self.first = roles.index("user") if "user" in roles else 0  # after a prompt or a greeting
        answers = roles[self.first :].count("assistant")
        # A run that was given a history has usage only for its own steps, which are the last.
        self.usage = dict(enumerate(run.usage, answers - len(run.usage) + 1))
        if len(run.usage) > answers:
            self.usage = {}
        if "usage" in run.model_fields_set:  # a starter stores none
            answers = min(answers, len(run.usage))
        self.unanswered = bool(run.reason) and (run.steps or 0) > answers
        # A hand-over's reason is the model's to choose, so it may look like one of ours.
        self.by_tool = any(call.ok and call.observation == run.reason for call in run.calls[-1:])
        self.at_limit = not self.by_tool and (run.reason or "").startswith("step_limit:")

    def frames(self) -> Iterator[Frame]:
        for known, message in enumerate(self.messages[self.first :], self.first + 1):
            if message["role"] == "assistant":
                yield from self.answer(known, message)
            elif message["role"] == "tool":
                yield self.observation(known, text_of(message))
            elif message["role"] != "system":
                yield self.arrival(known, text_of(message))
        yield from self.ending(len(self.messages))

    def arrival(self, known: int, text: str) -> Frame:
        before = self.messages[max(known - 2, 0)]
        if not self.steps:
            title, boxes = "The ticket arrives", [Box("Ticket", text, aside=_sender(self.run))]
            boxes += [said("System prompt", before)] * (before["role"] == "system")
        elif text.startswith(NOT_SENT) and text not in self.run.ticket.body:
            title = "The claim check sends the reply back"
            again = "The check is outside the loop, which now starts again."
            boxes = [said("Not sent", before), Box("Objection", text, aside=again, failed=True)]
        else:
            title, boxes = "The customer writes again", [Box("Message", text)]
        following = [message["role"] for message in self.messages[known : known + 1]]
        starts = following == ["assistant"] if following else self.unanswered or self.at_limit
        return Frame(title, known, boxes, (START,) * starts)

    def answer(self, known: int, message: Message) -> Iterator[Frame]:
        self.asked_for = deque(message.get("tool_calls") or [])
        yield replace(self.ask(known - 1, said("Came back", message), ADD), known=known)
        if not self.asked_for:
            reply = Box("The loop returns", text_of(message))
            yield Frame("No tool call, so this is the reply", known, [reply], (REPLY,))

    def ask(self, sent: int, back: Box, *then: str) -> Frame:
        self.steps += 1
        text = f"All {sent} messages so far, and the tools' schemas."
        request = Box("Sent to the model", text, aside=_cost(self.usage.get(self.steps)))
        return Frame(f"Step {self.steps}: ask the model", sent, [request, back], (ASK, *then), sent)

    def observation(self, known: int, text: str) -> Frame:
        spelt = _spelt(self.asked_for.popleft()) if self.asked_for else "(not stored)"
        call = self.take(spelt, text)
        if not call and text in (REPEATED, _NOT_RUN):
            line, why = (REPEAT, "a repeat") if text == REPEATED else (SKIP, "after a hand-over")
            boxes = [Box("Asked for", "", spelt), Box("The loop's own answer", text, failed=True)]
            return Frame(f"Step {self.steps}: not run, {why}", known, boxes, (line, OBSERVE))
        boxes = _exchange(call or Call(name=spelt, arguments="", observation=text, ok=True))
        return Frame(f"Step {self.steps}: run a tool", known, boxes, (EXECUTE, OBSERVE))

    def take(self, spelt: str, text: str | None) -> Call | None:
        """The gate's record of this call. It has none of a call that the loop answered itself."""
        call = self.calls[0] if self.calls else None
        if call and f"{call.name} {call.arguments}" == spelt and text in (None, call.observation):
            return self.calls.popleft()
        return None

    def ending(self, known: int) -> Iterator[Frame]:
        why = [Box("Reason", self.run.reason or "")]
        if self.asked_for and (call := self.take(_spelt(self.asked_for[0]), None)):
            yield Frame(f"Step {self.steps}: the tool raises", known, _exchange(call), (EXECUTE,))
        elif self.unanswered:
            yield self.ask(known, Box("Nothing usable came back", why[0].text, failed=True))
        elif self.by_tool:
            yield Frame("A tool has handed the ticket over", known, why, (HAND_OVER,))
        elif self.at_limit:
            yield Frame("No steps are left", known, why, (LIMIT,))


def _calls_alone(run: Run) -> Iterator[Frame]:
    if run.calls or run.steps != 0:
        why = "This agent stores none, as with the planner or --agent. Only its tool calls follow."
    else:
        why = "There are none: the run ended before the model was asked, as when the guard fires."
    ticket = Box("Ticket", run.ticket.text, aside=_sender(run))
    yield Frame("The ticket arrives", 0, [ticket, Box("Messages", why)])
    for number, call in enumerate(run.calls, 1):
        yield Frame(f"Call {number}", 0, _exchange(call))


def _exchange(call: Call) -> list[Box]:
    time = "" if call.seconds is None else f"{call.seconds * 1000:.1f} ms"
    back = "Came back" if call.ok else "Came back: the call failed"
    return [
        Box("Sent to the tool", "", f"{call.name} {call.arguments}"),
        Box(back, call.observation, aside=time, failed=not call.ok),
    ]


def _sender(run: Run) -> str:
    return f"From {run.ticket.customer_id}" if run.ticket.customer_id else ""


def _spelt(call: Message) -> str:
    return f"{call['function']['name']} {call['function']['arguments']}"


def _cost(usage: Usage | None) -> str:
    if usage is None:
        return ""
    counts = {"in": usage.prompt_tokens, "cached": usage.cached_tokens, "out": usage.output_tokens}
    tokens = ", ".join(f"{n:,}\xa0{kind}" for kind, n in counts.items() if n is not None)
    if usage.prompt_tokens == usage.output_tokens == 0:
        tokens = "none. When only one action is allowed, code fills it in for the embedded model."
    time = "Replayed from a recording" if usage.replayed else f"Took {usage.seconds:.2f} s"
    return f"Tokens: {tokens}\n" * bool(tokens) + time
