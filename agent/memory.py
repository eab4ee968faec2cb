"""A conversation's memory. It is in the ledger, so each message may reach another process.

Every message goes through `take_turn`, a lone ticket too: it may turn out to be the first of many.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from hashlib import sha256
from secrets import token_hex
from typing import Any, NamedTuple

from pydantic import BaseModel

from agent.loop import Message
from agent.model.seam import SetupError, text_of
from agent.run import Answer, Run, finish
from agent.turn import opening
from guardrails.claims import NOT_SENT
from guardrails.gate import Call, Gate, storable
from tools.contracts import ToolError, find_tool
from tools.conversations import AGENT, BEGUN, CUSTOMER, TEAM, Entry
from tools.files import InputError
from tools.ticket import MAX_TICKET_CHARACTERS, Ticket

UPDATE = "(Not from the customer. Our team has told them:"  # how news of a decision begins

Speaker = Callable[[Ticket, Gate, Sequence[Message]], Answer]  # an agent that takes a history


class _Past(NamedTuple):
    stored: list[Message]  # of the turns that were finished
    news: list[Message]  # what has come in since
    taken: list[int]  # the entries that this turn deals with

    @property
    def messages(self) -> list[Message]:
        return self.stored + self.news


def new_id() -> str:
    return f"c_{token_hex(8)}"


def take_turn(agent: Speaker, ticket: Ticket, gate: Gate, history: Sequence[Message] = ()) -> Run:
    """Store the message, give the agent all that came before, and store what it did.

    The conversation is `gate.conversation`, or the one that `history` is of, or a new one.
    """
    lone = not (gate.conversation or history)
    number = _receive(ticket, gate, history, lone)
    with nullcontext() if lone else gate.ledger.one_turn_at_a_time(gate.kept_as):
        past = _Past([], [], [number]) if lone else _recall(gate, number, history)
        gate.earlier_calls = len(gate.calls)
        try:
            answer = agent(ticket, gate, past.messages)
        except SetupError as error:
            failed = error.run or Answer(error=str(error), messages=past.messages)
            error.run = _keep(finish(gate, failed), ticket, gate, past)
            raise
        return _keep(finish(gate, answer), ticket, gate, past)


def _receive(ticket: Ticket, gate: Gate, history: Sequence[Message], lone: bool) -> int:
    conversations, customer = gate.ledger.conversations, gate.ticket.customer_id
    with gate.ledger.transaction(durable=not lone):
        known = None
        if history and not gate.conversation:
            # Strangers may well begin alike, so one of them never joins a talk that has gone on.
            known = conversations.with_history(_hash(gate, history), bool(customer))
        gate.kept_as = gate.conversation or known or new_id()
        conversations.open(gate.kept_as, gate.domain, customer)
        if history and not known:
            _adopt(history, gate)
        so_far = "" if lone else conversations.words(gate.kept_as)
        if so_far and len(f"{so_far}\n\n{ticket.body}") > MAX_TICKET_CHARACTERS:
            raise InputError(f"A conversation holds {MAX_TICKET_CHARACTERS:,} characters at most.")
        return conversations.add(gate.kept_as, CUSTOMER, ticket.text, ticket.model_dump())


def _adopt(history: Sequence[Message], gate: Gate) -> None:
    """A history that this ledger has never seen starts a conversation."""
    asked: dict[Any, Any] = {}
    calls = []
    for message in history:
        text = storable(text_of(message))
        asked |= {call["id"]: call["function"] for call in message.get("tool_calls") or []}
        if function := asked.get(message.get("tool_call_id")):
            call = {"name": function["name"], "arguments": str(function["arguments"])}
            calls.append(call | {"observation": text, "ok": True})
        elif message["role"] == "assistant" and not message.get("tool_calls"):
            gate.ledger.conversations.add(gate.kept_as, AGENT, text)
        elif is_the_customers(message):
            gate.ledger.conversations.add(gate.kept_as, CUSTOMER, text)
    turn = {"messages": _without_prompt(history), "calls": calls}
    gate.ledger.conversations.add(gate.kept_as, AGENT, "", turn, _hash(gate, history))


def _recall(gate: Gate, number: int, history: Sequence[Message]) -> _Past:
    """Bring the gate up to date, and gather the messages so far."""
    ledger, entries = gate.ledger, gate.ledger.conversations.entries(gate.kept_as)
    turns = [entry.data for entry in entries if entry.speaker == AGENT]
    calls = [call for turn in turns for call in turn.get("calls", [])]
    ids = [proposal.id for proposal in ledger.proposals_in(gate.kept_as)]
    if gate.calls:  # this gate has served before, and a tool's error was that turn's
        gate.error = None
    gate.remember([_restored(call, gate) for call in calls[len(gate.calls) :]], ids)
    gate.handed_over = ledger.with_a_person(gate.kept_as)
    gate.occasion = f"{gate.kept_as} {len(turns)}"

    taken = {entry for turn in turns for entry in turn.get("taken", [])}
    new = [entry for entry in entries if entry.number not in taken]
    decisions = [entry for entry in new if entry.speaker == TEAM]
    # Turns go one at a time, so one that began and left no record was killed.
    begun = {entry.data["entry"] for entry in entries if entry.speaker == BEGUN}
    killed = [entry for entry in new if entry.number in begun]
    [now] = [entry for entry in new if entry.number == number]
    gate.unanswered = [Ticket(**entry.data) for entry in killed if entry.text != now.text]
    with ledger.transaction(durable=False):
        ledger.conversations.add(gate.kept_as, BEGUN, "", {"entry": number})

    stored = list(history) or [message for turn in turns for message in turn.get("messages", [])]
    told = [] if gate.as_released else decisions
    news = [*_loose_ends(stored), *map(_update, told), *map(opening, gate.unanswered)]
    return _Past(stored, news, [entry.number for entry in [*decisions, *killed, now]])


def _loose_ends(messages: list[Message]) -> list[Message]:
    """An error may have left a call with no result, and servers refuse such a history."""
    waiting: list[str] = []
    for message in messages:
        if message["role"] == "tool":
            waiting = [id_ for id_ in waiting if id_ != message.get("tool_call_id")]
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or []]
    return [{"role": "tool", "tool_call_id": id_, "content": "It failed."} for id_ in waiting]


def _update(entry: Entry) -> Message:
    return {"role": "user", "content": f"{UPDATE} {entry.text})"}


def _restored(stored: dict[str, Any], gate: Gate) -> Call:
    """With its result as an object again, for a domain's check that reads it."""
    call = Call.model_validate(stored | {"result": None})
    with suppress(
        ToolError, ValueError, AttributeError
    ):  # the tool may have changed since; its words remain
        tool, result = find_tool(gate.tools, call.name), stored.get("result")
        if isinstance(result, dict) and tool.needs_approval:
            call.result = gate.ledger.get(result["id"])
        elif result is not None:
            is_text = isinstance(result, str) and tool.result is str
            call.result = result if is_text else tool.result.model_validate_json(json.dumps(result))
            tool.recall(call.result)
    return call


def _keep(run: Run, ticket: Ticket, gate: Gate, past: _Past) -> Run:
    asked = len(_without_prompt(run.messages)) > len(_without_prompt(past.messages))
    if not asked and (gate.occasion or not gate.as_released):  # the trace shows what was stopped
        run.messages = [*past.messages, opening(ticket)]
    new = _without_prompt(run.messages)[len(_without_prompt(past.stored)) :]
    calls = [_storable(call) for call in gate.calls[gate.earlier_calls :]]
    turn = {"messages": new, "calls": calls, "taken": past.taken}
    with gate.ledger.transaction(durable=bool(gate.occasion)):
        history = _hash(gate, run.messages)
        gate.ledger.conversations.add(gate.kept_as, AGENT, storable(run.reply), turn, history)
    run.conversation, run.new_messages = gate.kept_as, len(new)
    return run


def _storable(call: Call) -> dict[str, object]:
    result: object = call.result
    if isinstance(result, BaseModel):
        try:
            result = result.model_dump(mode="json", by_alias=True)
        except ValueError:  # a result need not be one that JSON can hold
            result = None
    return call.model_dump() | {"result": result}


def is_the_customers(message: Message) -> bool:
    return message["role"] == "user" and not text_of(message).startswith((NOT_SENT, UPDATE))


def _without_prompt(messages: Sequence[Message]) -> list[Message]:
    """The prompt is not stored, so a conversation gets the domain's latest."""
    return [message for message in messages if message["role"] != "system"]


def _hash(gate: Gate, messages: Sequence[Message]) -> str:
    whose = [gate.domain, gate.ticket.customer_id.lower(), _without_prompt(messages)]
    return sha256(json.dumps(whose, sort_keys=True, default=str).encode()).hexdigest()
