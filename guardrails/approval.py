"""The other side of the gate: approve a proposal and it is done exactly once, or deny it."""

from collections.abc import Sequence
from contextlib import suppress
from inspect import isasyncgen, isawaitable, isgenerator
from typing import Any

from pydantic import ValidationError

from tools.contracts import DOMAIN_ERRORS, one_line, storable
from tools.database import now
from tools.ledger import Ledger
from tools.proposal import POLICY, Action, Refused, StoredAction, restored, stored_form

__all__ = ["NotAllowed", "Refused", "approve", "deny"]


class NotAllowed(Refused):
    """The action's own checks refuse it. Nothing was decided."""


def approve(
    ledger: Ledger,
    proposal_id: str,
    who: str,
    reason: str,
    kinds: Sequence[type[Action]],
    changes: dict[str, Any] | None = None,
) -> StoredAction:
    """Perform a proposal. Its fields come from the ledger, and its code from `kinds`."""
    # 1. Is it still allowed? This may be slow, so the ledger is not locked yet.
    proposal = _pending(ledger, proposal_id)
    action = asked = _action_of(proposal, kinds)
    if changes:
        action = _changed(proposal, asked, changes)
    problem = _checked(action) if proposal.decided_by is None else None

    # 2. Store the decision before anything is done. After a crash nobody can then deny what
    #    may have happened, and approving again finishes it.
    with ledger.transaction():
        proposal = _pending(ledger, proposal_id)
        if proposal.decided_by is None:
            if ledger.unread_since_shown(proposal):
                problem = "the customer has written since it was listed. Read it under `approvals`"
            if problem := problem or action.conflicts_in(ledger):
                raise NotAllowed(
                    f"{proposal_id} was not {action.done_status}: {problem.rstrip('.')}."
                )
            if action.as_details() != asked.as_details():
                proposal = ledger.amend(proposal, action)
            ledger.update(proposal, decided_by=who, decided_at=now(), decision_reason=reason)
        elif _action_of(proposal, kinds).as_details() != action.as_details():
            raise Refused(
                f"{proposal_id} was already approved by {proposal.decided_by}, with other values. "
                "Approve it with no changes to finish it."
            )

    # 3. Perform it. Of racing approvals one takes the lock first, and the rest find it done.
    with ledger.lock(f"proposal {proposal_id}", wait=60):
        proposal = _pending(ledger, proposal_id)
        try:
            receipt = None if ledger.rehearsal else _performed(action, proposal_id)
        except DOMAIN_ERRORS as error:
            failure = f"{proposal_id} is approved, but it failed: {one_line(error)}."
            raise Refused(f"{failure} Approve it again to retry.") from error
        message = proposal.news("done")
        with suppress(*DOMAIN_ERRORS):  # it has been done, whatever is wrong with the wording
            message = _message(action, proposal, receipt or "")
        with ledger.transaction():
            done = {"status": action.done_status, "receipt": receipt, "message": message}
            proposal = ledger.update(ledger.get(proposal_id), **done)
            if who != POLICY:  # or else the turn that asked for it says so itself
                ledger.tell(proposal)
            return proposal


def deny(
    ledger: Ledger, proposal_id: str, who: str, reason: str = "no reason given"
) -> StoredAction:
    with ledger.transaction():
        proposal = _pending(ledger, proposal_id)
        if proposal.decided_by is not None:
            raise Refused(
                f"{proposal_id} was already approved by {proposal.decided_by} and may have been "
                "carried out. Approve it again to finish it."
            )
        decision = {"decided_by": who, "decided_at": now(), "decision_reason": reason}
        proposal = ledger.update(
            proposal, status="denied", message=proposal.news("denied"), **decision
        )
        ledger.tell(proposal)
        return proposal


def _pending(ledger: Ledger, proposal_id: str) -> StoredAction:
    proposal = ledger.get(proposal_id)
    if proposal.status != "pending":
        raise Refused(
            f"{proposal_id} was already {proposal.status} "
            f"(decided by {proposal.decided_by} at {proposal.decided_at})."
        )
    return proposal


def _action_of(proposal: StoredAction, kinds: Sequence[type[Action]]) -> Action:
    """The ledger never names code to load: only one of `kinds` can run."""
    problem = f"This domain lists no action {proposal.action!r}."
    for kind in kinds:  # several may share a name, as each MCP server's action does
        if kind.stored_name() == proposal.action:
            try:
                return restored(kind, proposal.details)
            except ValueError as error:
                problem = f"{proposal.id} no longer fits its action: {error}"
    raise Refused(problem)


def _changed(proposal: StoredAction, action: Action, changes: dict[str, Any]) -> Action:
    try:
        if unknown := changes.keys() - proposal.details.keys():
            raise ValueError(f"it has no field {min(unknown)}, only {', '.join(proposal.details)}")
        changed = action.with_changes(changes)
    except ValidationError as error:
        [first, *_] = error.errors()
        problem = " ".join([*map(str, first["loc"]), f"({first['msg']})"])
        raise Refused(f"{proposal.id} cannot be changed so: {problem}.") from None
    except ValueError as error:
        raise Refused(f"{proposal.id} cannot be changed so: {error}.") from None
    stored_form(changed)  # raises unless it would come back as it is
    return changed


def _checked(action: Action) -> str:
    try:
        return storable(action.check() or "")
    except DOMAIN_ERRORS as error:
        return f"its check raised {one_line(error)}"


def _performed(action: Action, idempotency_key: str) -> str | None:
    receipt = action.perform(idempotency_key)
    if isawaitable(receipt) or isgenerator(receipt) or isasyncgen(receipt):
        raise TypeError("perform() returned work that has not been run")
    return None if receipt is None else storable(receipt)


def _message(action: Action, proposal: StoredAction, receipt: str) -> str:
    """What the customer is told. If that is not what they asked for, it has to say so."""
    fate = "done" if proposal.decided_by == POLICY else "approved"
    message = storable(action.tell_customer(fate, receipt))
    if proposal.asked_for is None:
        return message
    if message != restored(type(action), proposal.asked_for).tell_customer(fate, receipt):
        return message  # its own wording shows the new values
    # Amounts, dates and names are shown. Free text is not, nor a field that staff filled in.
    asked = proposal.asked_for
    new = {k: v for k, v in proposal.details.items() if asked.get(k) not in (v, None, "", [])}
    shown = [f"{k.replace('_', ' ')} {v}" for k, v in new.items() if len(str(v).split()) == 1]
    return f"{message} It was changed" + (f" to: {', '.join(shown)}." if shown else " first.")
