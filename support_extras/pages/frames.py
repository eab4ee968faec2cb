"""A stored run, cut into frames: one for each thing that happened, with the loop's lines for it.

A run stores no lines. They follow from its messages, since each comes from one place in the loop.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from agent.loop import REPEATED, Message
from agent.memory import opening
from agent.model import Json, text_of
from agent.run import Run, Usage
from guardrails.gate import Call
from support_extras.pages import authors
from support_extras.pages.player import Box, Frame, said, spelt

# Lines of `loop.run`, each by a piece of its text, so that they can move.
START, ASK, ADD = "messages = list(messages)", "= step(", "add(message)"
EXECUTE, REPEAT, SKIP, OBSERVE = "= execute(", "(REPEATED)", '("Not run', 'add({"role": "tool"'
REPLY, HAND_OVER, LIMIT = 'Finished("reply"', 'Finished("hand_over"', 'Finished("step_limit"'
_NOT_RUN = "(Note for the agent: Not run: the conversation was handed over.)"


def frames(run: Run, manifest: Json, source: dict[int, str]) -> list[Frame]:
    found = list(_Reader(run, manifest, source).frames() if run.messages else _calls_alone(run))
    if authors.went_to_a_person(run):
        title = "The message goes to a person"
        if authors.stopped_by_guard(run):
            title = "The guard hands the ticket over"
        why = Box("Reason", run.reason or "", aside="Code decided. The model was not asked.")
        found.append(Frame(title, len(run.messages), [why]))
    outcome = Box("Outcome", run.outcome, aside=run.reason or "", failed=run.outcome == "error")
    whose = "A fixed sentence, written by code." if run.outcome == "escalated" else ""
    boxes = [outcome, Box("Reply", run.reply, aside=whose if run.reply else "None was sent.")]
    boxes += [Box(f"Proposal, {p.status} at the time", p.describe()) for p in run.proposals]
    return [*found, Frame("The run is over", len(run.messages), boxes)]


class _Reader:
    def __init__(self, run: Run, manifest: Json, source: dict[int, str]) -> None:
        self.run, self.messages, self.source = run, run.messages, source
        self.calls = deque(run.calls)
        self.asked_for: deque[Message] = deque()  # the model's calls that have no answer yet
        self.steps = 0
        self.usage, self.filled_in = authors.usage_by_message(run), authors.filled_in(manifest, run)
        self.is_flow = authors.agent_of(manifest, run) == authors.FLOW
        roles = [message["role"] for message in run.messages]
        self.first = roles.index("user") if "user" in roles else 0  # after a prompt or a greeting
        self.unanswered = authors.ends_unanswered(run)
        # A hand-over's reason is the model's to choose, so it may look like one of ours.
        by_tool = any(call.ok and call.observation == run.reason for call in run.calls[-1:])
        looped = not authors.went_to_a_person(run)
        self.by_tool = looped and by_tool
        self.at_limit = looped and not by_tool and (run.reason or "").startswith("step_limit:")

    def frames(self) -> Iterator[Frame]:
        for known, message in enumerate(self.messages[self.first :], self.first + 1):
            if message["role"] == "assistant":
                yield from self.answer(known, message)
            elif message["role"] == "tool":
                yield self.observation(known, text_of(message))
            elif authors.is_retry(self.run, known - 1):
                yield from self.retry(known, message)
            elif message["role"] != "system":
                yield self.arrival(known, message)
        yield from self.ending(len(self.messages))

    def lines(self, *pieces: str) -> tuple[int | None, ...]:
        found = ([n for n, line in self.source.items() if piece in line] for piece in pieces)
        return tuple(numbers[0] if len(numbers) == 1 else None for numbers in found)

    def arrival(self, known: int, message: Message) -> Frame:
        before, text = self.messages[max(known - 2, 0)], text_of(message)
        writer = authors.writer(self.run, message)
        if known - 1 == self.first:
            title, boxes = "The ticket arrives", [Box("Ticket", text, aside=_sender(self.run))]
            if before["role"] == "system":
                boxes.append(said("System prompt", before))
        elif writer == "team":
            title, boxes = "News of a decision joins the list", [Box("Written by code", text)]
        elif writer == "check":
            title = "The claim check sends the reply back"
            again = "The check is outside the loop, which now starts again."
            boxes = [said("Not sent", before), Box("Objection", text, aside=again, failed=True)]
        else:
            title, boxes = "The customer writes again", [Box("Message", text)]
        return Frame(title, known, boxes, self.start(known))

    def start(self, known: int) -> tuple[int | None, ...]:
        """The loop's first line, if it runs after this many messages."""
        if known < len(self.messages):
            runs = self.messages[known]["role"] == "assistant" or authors.is_retry(self.run, known)
        else:
            runs = self.unanswered or self.at_limit
        return self.lines(START) if runs else ()

    def retry(self, known: int, message: Message) -> Iterator[Frame]:
        lost = Box("Nothing usable came back", "It was no call and no reply.", failed=True)
        yield self.ask(known - 1, lost)
        told = Box("Objection", text_of(message), aside="The loop starts again.", failed=True)
        yield Frame("Code tells the model to try again", known, [told], self.start(known))

    def answer(self, known: int, message: Message) -> Iterator[Frame]:
        self.asked_for = deque(message.get("tool_calls") or [])
        by_code = known - 1 in self.filled_in
        if by_code:
            self.steps += 1
            why = Box("The model was not asked", "Code allowed one step only, and filled it in.")
            boxes = [why, said("Chosen by code", message)]
            yield Frame(f"Step {self.steps}: code chose it", known, boxes, self.lines(ASK, ADD))
        elif self.is_flow:
            yield self.flow_step(known, message)
        else:
            yield replace(self.ask(known - 1, said("Came back", message), ADD), known=known)
        if not self.asked_for:
            whose = "Composed from fixed sentences, by code." if self.is_flow or by_code else ""
            reply = Box("The loop returns", text_of(message), aside=whose)
            yield Frame("No tool call, so this is the reply", known, [reply], self.lines(REPLY))

    def flow_step(self, known: int, message: Message) -> Frame:
        frame = self.ask(known - 1, said("Picked from code's options", message), ADD)
        if known - 1 in self.usage:
            title = f"Step {self.steps}: the model picks from code's options"
            return replace(frame, title=title, known=known)
        why = Box("An earlier turn", "That turn's own run says whether the model was asked.")
        boxes = [why, said("The scripted flow's step", message)]
        return Frame(f"Step {self.steps}: the scripted flow goes on", known, boxes, frame.lines)

    def ask(self, sent: int, back: Box, *then: str) -> Frame:
        self.steps += 1
        text = f"All {sent} messages so far, and the tools' schemas."
        boxes = [Box("Sent to the model", text, aside=_cost(self.usage.get(sent))), back]
        return Frame(f"Step {self.steps}: ask the model", sent, boxes, self.lines(ASK, *then), sent)

    def observation(self, known: int, text: str) -> Frame:
        asked = spelt(self.asked_for.popleft()) if self.asked_for else "(not stored)"
        earlier_turn = known <= min(self.usage, default=0)  # whose calls are not in this run
        call = None if earlier_turn else self.take(asked, text)
        if not call and text in (REPEATED, _NOT_RUN):
            line, why = (REPEAT, "a repeat") if text == REPEATED else (SKIP, "after a hand-over")
            title = f"Step {self.steps}: not run, {why}"
            boxes = [Box("Asked for", "", asked), Box("The loop's own answer", text, failed=True)]
            return Frame(title, known, boxes, self.lines(line, OBSERVE))
        boxes = _exchange(call or Call(name=asked, arguments="", observation=text, ok=True))
        return Frame(f"Step {self.steps}: run a tool", known, boxes, self.lines(EXECUTE, OBSERVE))

    def take(self, asked: str, text: str | None) -> Call | None:
        """The gate's record of this call. It has none of a call that the loop answered itself."""
        call = self.calls[0] if self.calls else None
        if call and f"{call.name} {call.arguments}" == asked and text in (None, call.observation):
            return self.calls.popleft()
        return None

    def ending(self, known: int) -> Iterator[Frame]:
        why = [Box("Reason", self.run.reason or "")]
        if self.asked_for and (call := self.take(spelt(self.asked_for[0]), None)):
            title = f"Step {self.steps}: the tool raises"
            yield Frame(title, known, _exchange(call), self.lines(EXECUTE))
        elif self.unanswered:
            yield self.ask(known, Box("Nothing usable came back", why[0].text, failed=True))
        elif self.by_tool:
            yield Frame("A tool has handed the ticket over", known, why, self.lines(HAND_OVER))
        elif self.at_limit:
            yield Frame("No steps are left", known, why, self.lines(LIMIT))
        elif self.run.steps == 0 and self.messages[-1]["role"] != "user":
            # The guard stopped a later turn, whose message never joined the list.
            message = Box("Message", text_of(opening(self.run.ticket)))
            yield Frame("The customer writes again", known, [message])


def _calls_alone(run: Run) -> Iterator[Frame]:
    boxes = [Box("Ticket", run.ticket.text, aside=_sender(run))]
    if run.calls or run.steps != 0:
        why = "This agent stores none, as with the planner or --agent. Only its tool calls follow."
        boxes.append(Box("Messages", why))
    yield Frame("The ticket arrives", 0, boxes)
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


def _cost(usage: Usage | None) -> str:
    if usage is None:
        return ""
    counts = {"in": usage.prompt_tokens, "cached": usage.cached_tokens, "out": usage.output_tokens}
    tokens = ", ".join(f"{n:,}\xa0{kind}" for kind, n in counts.items() if n is not None)
    time = "Replayed from a recording" if usage.replayed else f"Took {usage.seconds:.2f} s"
    return f"Tokens: {tokens}\n{time}" if tokens else time
