"""The ledger: every message, proposal, decision and hand-over. Outcomes are read from here.

"Exactly once" rests on the database, not on careful Python: a primary key lets a thing be
proposed once, and every change is a transaction that takes the write lock before it reads.

A request can come twice in two ways. Any ticket may ask for what is already asked for, and then
the action's *keys* are taken. Or one turn is tried again after a crash, and then its *id* is.

This file holds the proposals. See also `conversations.py` and `escalations.py`.
"""

import sqlite3
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from tools.contracts import ToolError
from tools.conversations import TEAM, Conversations
from tools.database import Database, as_json, digest, now
from tools.escalations import Escalations
from tools.files import InputError
from tools.proposal import POLICY, Action, Refused, StoredAction, stored_form
from tools.storing import shut_out_others
from tools.ticket import Ticket

STATE = Path(".support-agent")  # the commands' folder for the ledger and the traces


class Origin(NamedTuple):
    """Where a request comes from: enough to know it again if its turn is tried twice."""

    ticket: Ticket
    domain: str = ""
    customer: str = ""
    conversation: str = ""
    occasion: str = ""  # the same for each try at one turn; a later turn may ask anew
    words: str = ""  # of that turn's first message

    @property
    def cause(self) -> str:
        """Senders may use a ticket's id for a whole thread, so this takes in its words too."""
        return digest([self.domain, self.customer, self.occasion, self.words])[:16]


class Ledger:
    def __init__(self, path: Path | None = None, rehearsal: bool = False) -> None:
        """With no path, a throwaway ledger in memory. In a `rehearsal`, nothing is performed."""
        self._db, self.rehearsal = Database(path), rehearsal
        self.transaction, self.lock, self._sql = self._db.transaction, self._db.lock, self._db.sql
        self.conversations = Conversations(self._db)
        self.hand_overs = Escalations(self._db, self.conversations)

    def close(self) -> None:
        self._db.close()

    # --- Changing proposals ---

    def propose(self, action: Action, origin: Origin) -> StoredAction:
        """Store an action. To ask twice for the same thing raises a ToolError."""
        fields = stored_form(action)
        fields.update(notice=str(action), ticket_id=origin.ticket.ticket_id)
        fields.update(domain=origin.domain, asked_by=origin.customer, cause=origin.cause)
        keys = action.ledger_keys(origin.domain)  # while it holds one, nobody can ask for the same
        new_id = self._id_for(action, keys, origin)
        proposal = StoredAction(id=new_id, conversation=origin.conversation, **fields)
        try:
            with self.transaction():
                self._take_keys(new_id, keys, action.held_while())
                self._sql("INSERT INTO proposals VALUES (?, ?)", new_id, proposal.model_dump_json())
        except sqlite3.IntegrityError:
            earlier = next(filter(None, map(self.holder, keys)), None) or self.get(new_id)
            raise ToolError(_already(earlier, origin)) from None
        return proposal

    def update(self, proposal: StoredAction, **changes: Any) -> StoredAction:
        """Call this inside the transaction that read the proposal."""
        changed = proposal.model_copy(update=changes)
        store = "UPDATE proposals SET proposal = ? WHERE id = ?"
        self._sql(store, changed.model_dump_json(), changed.id)
        if changed.status != proposal.status:
            free = "DELETE FROM keys WHERE proposal_id = ? AND NOT instr(held_while, ?)"
            self._sql(free, changed.id, changed.status)
        return changed

    def amend(self, proposal: StoredAction, action: Action) -> StoredAction:
        """Put other values in place of those asked for. Call this inside a transaction too."""
        self._sql("DELETE FROM keys WHERE proposal_id = ?", proposal.id)
        try:
            self._take_keys(proposal.id, action.ledger_keys(proposal.domain), action.held_while())
        except sqlite3.IntegrityError:
            raise Refused(f"{proposal.id} was not changed: that is already requested.") from None
        return self.update(proposal, asked_for=proposal.details, **stored_form(action))

    def tell(self, proposal: StoredAction) -> None:
        """A decision's message joins the conversation, where the next turn finds it."""
        if proposal.conversation and proposal.message:
            self.conversations.add(
                proposal.conversation, TEAM, proposal.message, {"proposal": proposal.id}
            )

    def withdraw(self, proposal_id: str, who: str, reason: str) -> StoredAction:
        """Unless it has been decided. Gives the proposal as it is afterwards."""
        with self.transaction():
            proposal = self.get(proposal_id)
            if proposal.decided_by is not None:
                return proposal
            decision = {"decided_by": who, "decided_at": now(), "decision_reason": reason}
            message = proposal.news("withdrawn")
            return self.update(proposal, status="withdrawn", message=message, **decision)

    def _id_for(self, action: Action, keys: list[tuple[Any, ...]], origin: Origin) -> str:
        """The id is the idempotency key. It follows from what is asked for, so a ticket that is
        run again meets its own proposal, and even a rebuilt ledger sends the same key.
        """
        occasion = origin.occasion or origin.ticket.ticket_id
        asked = keys if action.once and keys else [occasion, keys or action.as_details()]
        new_id = "p_" + digest(asked)[:12]
        # If a different request already has that id, this one takes the next in a fixed series.
        while any(_another_request(p, origin) for p in self._where("id = ?", new_id)):
            new_id = "p_" + digest(new_id)[:12]
        return new_id

    def _take_keys(self, proposal_id: str, keys: list[tuple[Any, ...]], held_while: str) -> None:
        for key in dict.fromkeys(map(as_json, keys)):
            self._sql("INSERT INTO keys VALUES (?, ?, ?)", key, proposal_id, held_while)

    # --- Reading them ---

    def get(self, proposal_id: str) -> StoredAction:
        for proposal in self._where("id = ?", proposal_id):
            return proposal
        raise InputError(f"There is no proposal {proposal_id!r} in this ledger.")

    def proposals(self) -> list[StoredAction]:
        return self._where("true")

    def proposals_in(self, conversation: str) -> list[StoredAction]:
        return self._where("json_extract(proposal, '$.conversation') = ?", conversation)

    def proposals_by(self, customer: str, domain: str, conversation: str) -> list[StoredAction]:
        """All that one customer has asked for. A stranger is known only by the conversation."""
        if not customer:
            return self.proposals_in(conversation)
        theirs = self._where("json_extract(proposal, '$.asked_by') = ?", customer)
        return [proposal for proposal in theirs if proposal.domain == domain]

    def proposals_with(self, field: str, value: str) -> list[StoredAction]:
        """Those whose action has this value in one of its `top_level_fields`, in any case."""
        return self._where("lower(json_extract(proposal, ?)) = lower(?)", f"$.{field}", value)

    def proposals_for(self, origin: Origin) -> list[StoredAction]:
        """What any try at this very turn has asked for."""
        caused = self._where("json_extract(proposal, '$.cause') = ?", origin.cause)
        return [proposal for proposal in caused if not _another_request(proposal, origin)]

    def holder(self, key: tuple[Any, ...]) -> StoredAction | None:
        """The proposal that has taken a key, if one has."""
        held = "id IN (SELECT proposal_id FROM keys WHERE key = ?)"
        return next(iter(self._where(held, as_json(key))), None)

    def holders(self, *start: str) -> list[StoredAction]:
        """Those that have taken a key which starts with these values."""
        prefix = as_json(start).removesuffix("]") + ","
        held = "id IN (SELECT proposal_id FROM keys WHERE key > ? AND key < ?)"
        return self._where(held, prefix, prefix + "~")

    def _where(self, condition: str, *values: str) -> list[StoredAction]:
        query = f"SELECT proposal FROM proposals WHERE {condition} ORDER BY +rowid"
        return [StoredAction.model_validate_json(row) for (row,) in self._sql(query, *values)]

    def unread_since_shown(self, proposal: StoredAction) -> bool:
        """Has its customer written since it was listed, with no model to act on a take-back?"""
        later = self.conversations.unseen("approvals", proposal.id, proposal.conversation)
        return any(e.turn is None or self.hand_overs.with_a_person(e.conversation) for e in later)

    # --- Handing over ---

    def escalate(self, ticket: Ticket, conversation: str, reason: str, failed: bool) -> None:
        """Hand a ticket over. What it proposed stays pending, marked for whoever decides."""
        with self.transaction():
            self.hand_overs.add(conversation, ticket, reason, failed)
            for proposal in self.proposals_in(conversation):
                self.update(proposal, handed_over=True)

    def escalations(self, closed: bool = False) -> list[dict[str, Any]]:
        """The tickets that wait for a person, each with `said`, its whole conversation."""
        return self.hand_overs.closed() if closed else self.hand_overs.waiting()


def open_ledger(state: Path = STATE) -> Ledger:
    """The ledger in a folder. It holds customers' words, so other users cannot read it."""
    if state.is_file():
        raise InputError(f"--state names a folder, but {state} is a file.")
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    if state.name == STATE.name:
        shut_out_others(state)
    for name in "ledger.sqlite", "traces.jsonl":  # older ones were open to any local user
        shut_out_others(state / name)
    return Ledger(state / "ledger.sqlite")


def _another_request(earlier: StoredAction, origin: Origin) -> bool:
    """Whether the proposal that has an id is not this very request, met again."""
    if earlier.asked_by not in ("", origin.customer):
        return True
    if earlier.status == "withdrawn":  # they may ask again, but a ticket delivered twice may not
        twice = earlier.cause == origin.cause and earlier.conversation != origin.conversation
        return not twice or origin.ticket.id_is_its_words
    if earlier.status == "pending" or not origin.ticket.id_is_its_words:
        return False
    # With no id of its own, a ticket is known only by its words. They ask anew once a person has
    # decided. Where policy decided, nobody would see a repeat, so a retry gets a day.
    age = datetime.now(UTC) - datetime.fromisoformat(earlier.decided_at or now())
    return earlier.decided_by != POLICY or age > timedelta(days=1)


def _already(earlier: StoredAction, origin: Origin) -> str:
    """What has become of a request is told only to the customer who made it."""
    theirs = origin.customer and earlier.asked_by == origin.customer
    if not theirs and earlier.conversation != origin.conversation:
        return "This was already requested, so it cannot be asked for again."
    if earlier.status == "pending" and earlier.decided_by:
        unsure = "it is not yet known whether it was carried out"
        return f"Your request ({earlier.in_words()}) was already approved, but {unsure}."
    if earlier.status == "pending":
        return f"Your request ({earlier.in_words()}) was already made, and is still waiting."
    news = earlier.news("denied" if earlier.status == "denied" else "approved")
    news = earlier.message if earlier.message_if and earlier.message else news
    return f"This was already requested, so nothing new was asked for. {news}"
