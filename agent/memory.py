"""A conversation's memory. It is in the ledger, so each message may reach another process.

One rule keeps it sound: the model is shown again only the turns that it got through. A message
that it could not take, or never saw, cannot spoil the turns after it.
"""

import json
import re
from dataclasses import dataclass, field

from agent.loop import Message
from agent.model.seam import TooLong, text_of
from agent.run import Run
from guardrails.claims import NOT_SENT, UPDATE
from tools.conversations import AGENT, CUSTOMER, TEAM, Entry
from tools.ledger import Ledger, Origin
from tools.ticket import MAX_TICKET_CHARACTERS, Ticket

_OUR_NOTES = "Not from the customer", "Claim check", "Note for the agent"  # how they begin


@dataclass
class Past:
    messages: list[Message] = field(default_factory=list)  # of the turns that were finished
    news: list[Entry] = field(default_factory=list)  # decisions and messages that none has taken
    settled: int = 0  # how many of the customer's messages have been dealt with

    @property
    def unanswered(self) -> list[Entry]:
        return [entry for entry in self.news if entry.speaker == CUSTOMER]

    def for_the_model(self, prompt: str) -> list[Message]:
        return [{"role": "system", "content": prompt}, *self.messages, *map(_as_message, self.news)]

    def origin(self, run: Run, customer: str) -> Origin:
        """It names this turn. The name is the same for a second try, so nothing is done twice."""
        first = self.unanswered[0]
        turn = first.data["ticket_id"] if first.lone else f"{first.conversation} {self.settled}"
        return Origin(run.ticket, run.domain, customer, run.conversation, turn, first.ticket.text)


def opening(ticket: Ticket) -> Message:
    """The ticket as the model reads it. Who wrote it stays with the tools."""
    order = f"[order {ticket.order_id}] " if ticket.order_id else ""
    subject = f"[subject: {ticket.subject}] " if ticket.subject else ""
    text = order + subject + ticket.body
    if any(_letters(ours) in _letters(text) for ours in _OUR_NOTES):  # so it cannot pass for one
        text = f"The customer wrote: {json.dumps(text, ensure_ascii=False)}"
    return {"role": "user", "content": text}


def is_the_customers(message: Message) -> bool:
    return message["role"] == "user" and not text_of(message).startswith((NOT_SENT, UPDATE))


def check_length(messages: list[Message]) -> None:
    """A conversation has the same limit as one ticket."""
    written = [text_of(message) for message in messages if is_the_customers(message)]
    if len(written) > 1 and sum(map(len, written)) > MAX_TICKET_CHARACTERS:
        raise TooLong(f"A conversation holds {MAX_TICKET_CHARACTERS:,} characters at most.")


def recall(ledger: Ledger, message: Entry, model: str) -> Past:
    """What the finished turns left, and every entry that none of them has taken."""
    if message.lone:
        return Past(news=[message])
    past, was_too_long = Past(), False
    for entry in ledger.conversations.entries(message.conversation):
        if entry.speaker != AGENT and entry.turn is None:
            past.news.append(entry)
        elif entry.speaker == CUSTOMER:
            past.settled += 1
        elif messages := entry.data.get("messages"):
            past.messages += [_to_resend(m, entry.data.get("model") == model) for m in messages]
            was_too_long = False
        elif entry.data.get("too_long"):
            # Twice in a row, it is the history that has filled up. The talk goes on without it.
            if was_too_long:
                past.messages.clear()
            was_too_long = True
    return past


def keep(ledger: Ledger, past: Past, run: Run, model: str, too_long: bool) -> None:
    """Store a turn, and mark what it has taken. One that ended in an error takes nothing."""
    if run.error is not None:
        return
    read = bool(run.steps) and not too_long
    turn = {
        "messages": run.messages[1 + run.remembered :] if read else [],
        "model": model,
        "outcome": run.outcome,
        "reason": run.reason,
        "too_long": too_long,
    }
    with ledger.transaction(durable=not past.unanswered[-1].lone):
        stored = ledger.conversations.add(run.conversation, AGENT, run.reply, turn)
        ledger.conversations.take(past.news if read else past.unanswered, stored.number)
        ledger.hand_overs.answered(run.conversation, run.ticket)


def answered_before(ledger: Ledger, message: Entry, run: Run, hand_over_reply: str) -> Run:
    """The run for a message that was delivered twice, or taken along with the one before it."""
    entries = {entry.number: entry for entry in ledger.conversations.entries(run.conversation)}
    run.answered_before = True
    if turn := entries.get(entries[message.number].turn or 0):
        run.reply, run.reason = turn.text, turn.data.get("reason")
        run.outcome = turn.data.get("outcome", "resolved")
    else:
        run.reply, run.reason, run.outcome = hand_over_reply, "a person closed it", "escalated"
    return run


def _as_message(entry: Entry) -> Message:
    if entry.speaker == TEAM:
        return {"role": "user", "content": f"{UPDATE} {entry.text})"}
    return opening(entry.ticket)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _to_resend(message: Message, same_model: bool) -> Message:
    """An earlier turn goes without signed reasoning, which another model or protocol refuses."""
    kept = ["role", "content", "tool_call_id"] + ["reasoning_content"] * same_model
    plain = {key: message[key] for key in kept if key in message}
    if isinstance(plain.get("content"), list):
        plain["content"] = text_of(message)
    if calls := message.get("tool_calls"):
        plain["tool_calls"] = [
            {"id": call["id"], "type": "function", "function": call["function"]} for call in calls
        ]
    return plain
