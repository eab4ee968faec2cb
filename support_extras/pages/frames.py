"""A run of our loop, cut into frames: one for each thing that happened, with the lines for it.

A run stores no lines. They follow from its messages, since each comes from one place in the loop.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from agent.loop import Message, is_repeat
from agent.model import text_of
from agent.run import Run, Usage
from guardrails.gate import Call
from support_extras.pages import authors
from support_extras.pages.player import Box, Frame, said, spelt

# Lines of `loop.run`, each by a piece of its text, so that they can move.
START, ASK, ADD = "messages = list(messages)", "= step(", "add(message)"
EXECUTE, REPEAT, SKIP, OBSERVE = "= execute(", "(REPEATED)", '("Not run', 'add({"role": "tool"'
REPLY, HAND_OVER, LIMIT = 'Finished("reply"', 'Finished("hand_over"', 'Finished("step_limit"'
_NOT_RUN = "Not run: the conversation was handed over."


class Reader:
    def __init__(self, run: Run, source: dict[int, str]) -> None:
        self.run, self.messages, self.source = run, run.messages, source
        self.attempts, self.usage = authors.attempts(run), authors.usage_by_place(run)
        self.filled_in = authors.filled_in(run)
        self.own_from = min(authors.own_attempts(run), default=len(run.messages))
        self.calls = deque(run.calls)
        self.asked_for: deque[Message] = deque()  # the model's calls that have no answer yet
        self.calls_made: dict[str, bool] = {}  # as the loop keeps it
        self.steps = 0
        # A hand-over's reason is the model's to choose, so it may look like one of ours.
        self.by_tool = any(call.ok and call.observation == run.reason for call in run.calls[-1:])
        self.at_limit = not self.by_tool and (run.reason or "").startswith("step_limit:")

    def frames(self) -> Iterator[Frame]:
        for place, message in enumerate(self.messages):
            if message["role"] == "assistant":
                yield from self.answer(place, message)
            elif message["role"] == "tool":
                yield self.observation(place, text_of(message))
            elif place in self.attempts:
                yield self.ask(place, _lost("It was no call and no reply."))
                told = [Box("Objection", text_of(message), failed=True)]
                yield Frame("Code tells the model to try again", place + 1, told, self.start(place))
            elif message["role"] == "user":
                yield self.arrival(place, message)
        yield from self.ending(len(self.messages))

    def lines(self, *pieces: str) -> tuple[int | None, ...]:
        found = ([n for n, line in self.source.items() if piece in line] for piece in pieces)
        return tuple(numbers[0] if len(numbers) == 1 else None for numbers in found)

    def start(self, place: int) -> tuple[int | None, ...]:
        """The loop's first line, if it runs after this message."""
        self.calls_made = {}
        objects = authors.writer(self.messages[place]) == "check"
        return self.lines(START) if objects or place + 1 in self.attempts else ()

    def arrival(self, place: int, message: Message) -> Frame:
        text, writer, before = text_of(message), authors.writer(message), self.messages[:place]
        if all(earlier["role"] != "user" for earlier in before):
            title = "The ticket arrives"
            boxes = [ticket_box(self.run, text), *(said("System prompt", m) for m in before[:1])]
        elif writer == "team":
            title, boxes = "News of a decision joins the list", [Box("Written by code", text)]
        elif writer == "check":
            title = "The claim check sends the reply back"
            again = "The check is outside the loop, which now starts again."
            boxes = [said("Not sent", before[-1]), Box("Objection", text, aside=again, failed=True)]
        else:
            title, boxes = "The customer writes again", [Box("Message", text)]
        return Frame(title, place + 1, boxes, self.start(place))

    def answer(self, place: int, message: Message) -> Iterator[Frame]:
        self.asked_for = deque(message.get("tool_calls") or [])
        frame = replace(self.ask(place, said("Came back", message), ADD), known=place + 1)
        if place in self.filled_in:
            why = Box("The model was not asked", "Code allowed one step only, and filled it in.")
            boxes = [why, said("Chosen by code", message)]
            frame = replace(frame, title=f"Step {self.steps}: code chose it", boxes=boxes, sent=0)
        yield frame
        if not self.asked_for:
            reply = [Box("The loop returns", text_of(message))]
            yield Frame("No tool call, so this is the reply", place + 1, reply, self.lines(REPLY))

    def ask(self, sent: int, back: Box, *then: str) -> Frame:
        self.steps += 1
        text = f"All {sent} messages so far, and the tools' schemas."
        boxes = [Box("Sent to the model", text, aside=_cost(self.usage.get(sent))), back]
        return Frame(f"Step {self.steps}: ask the model", sent, boxes, self.lines(ASK, *then), sent)

    def observation(self, place: int, text: str) -> Frame:
        function = self.asked_for.popleft()["function"]
        call = Call(name=function["name"], arguments=function["arguments"], observation=text)
        skipped = _NOT_RUN in text and not self.calls
        if skipped or is_repeat(call.name, call.arguments, self.calls_made):
            line, why = (SKIP, "after a hand-over") if skipped else (REPEAT, "a repeat")
            asked = Box("Asked for", "", spelt({"function": function}))
            boxes = [asked, Box("The loop's own answer", text, failed=True)]
            title = f"Step {self.steps}: not run, {why}"
            return Frame(title, place + 1, boxes, self.lines(line, OBSERVE))
        call.ok = True  # only this turn's calls have the gate's record
        if place > self.own_from and self.calls and self.calls[0].observation == text:
            call = self.calls.popleft()
        title = f"Step {self.steps}: run a tool"
        return Frame(title, place + 1, exchange(call), self.lines(EXECUTE, OBSERVE))

    def ending(self, known: int) -> Iterator[Frame]:
        reason = self.run.reason or ""
        why = [Box("Reason", reason)]
        if self.asked_for and self.calls:
            boxes = exchange(self.calls[0].model_copy(update={"observation": reason}))
            yield Frame(f"Step {self.steps}: the tool raises", known, boxes, self.lines(EXECUTE))
        elif known in self.attempts:
            yield self.ask(known, _lost(reason))
        elif self.run.outcome != "escalated":
            return
        elif not self.run.steps or authors.writer(self.messages[-1]) in ("customer", "team"):
            decided = "The guard decided, or a limit, or a person has the conversation already."
            why = [Box("Reason", reason, aside=decided)]
            yield Frame("Handed over before the model is asked", known, why)
        elif self.by_tool:
            yield Frame("A tool has handed the ticket over", known, why, self.lines(HAND_OVER))
        elif self.at_limit:
            yield Frame("No steps are left", known, why, self.lines(LIMIT))


def ticket_box(run: Run, text: str) -> Box:
    return Box("Ticket", text, aside=run.ticket.customer_id and f"From {run.ticket.customer_id}")


def exchange(call: Call) -> list[Box]:
    time = "" if call.seconds is None else f"{call.seconds * 1000:.1f} ms"
    back = "Came back" if call.ok else "Came back: the call failed"
    return [
        Box("Sent to the tool", "", f"{call.name} {call.arguments}"),
        Box(back, call.observation, aside=time, failed=not call.ok),
    ]


def _lost(why: str) -> Box:
    return Box("Nothing usable came back", why, failed=True)


def _cost(usage: Usage | None) -> str:
    if usage is None:
        return ""
    counts = {"in": usage.prompt_tokens, "cached": usage.cached_tokens, "out": usage.output_tokens}
    tokens = ", ".join(f"{n:,}\xa0{kind}" for kind, n in counts.items() if n is not None)
    time = "Replayed from a recording" if usage.replayed else f"Took {usage.seconds:.2f} s"
    return f"Tokens: {tokens}\n{time}" if tokens else time
