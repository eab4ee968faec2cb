"""The human's side of the gate: approve a proposal and it is done exactly once, or deny it."""

from collections.abc import Sequence
from inspect import isasyncgen, isawaitable, isgenerator

from guardrails.gate import one_line, storable
from tools.files import InputError
from tools.ledger import Ledger, now
from tools.proposal import Action, StoredAction, as_action, why_not_as_shown


class Refused(Exception):
    """The decision was not carried out. The message says why."""


def restored(proposal: StoredAction, domain: str, actions: Sequence[type[Action]]) -> Action:
    """The stored fields, with the code of one of `actions`. The ledger names no code to load."""
    if proposal.domain not in ("", domain):
        raise Refused(
            f"{proposal.id} belongs to the domain {proposal.domain!r}, not {domain!r}. "
            "Only that domain can approve it."
        )
    try:
        if action := as_action(proposal, actions):
            if problem := why_not_as_shown(action, proposal):
                raise Refused(f"{proposal.id} was not {proposal.done}: {problem}.")
            return action
    except ValueError as error:
        raise Refused(f"{proposal.id} no longer fits its action's fields: {error}") from None
    raise Refused(f"The domain {domain!r} lists no action {proposal.action!r}.")


def carry_out(
    ledger: Ledger, proposal_id: str, who: str, reason: str, action: Action
) -> StoredAction:
    # The action's code may be slow, so none of it runs while the ledger is locked.
    problem = _checked(action) if _pending(ledger, proposal_id).decided_by is None else None
    # The decision is stored before anything is done, so after a crash in between nobody can
    # deny what may have happened, and approving again finishes it.
    with ledger.transaction():
        proposal = _pending(ledger, proposal_id)
        if proposal.decided_by is None:
            if problem := problem or ledger.conflict(action):
                raise Refused(f"{proposal_id} was not {proposal.done}: {problem.rstrip('.')}.")
            ledger.update(proposal, decided_by=who, decided_at=now(), decision_reason=reason)
    with ledger.performing(proposal_id):
        _pending(ledger, proposal_id)  # of racing approvals, one gets past this line
        try:
            receipt = action.perform(proposal_id)
            if isawaitable(receipt) or isgenerator(receipt) or isasyncgen(receipt):
                raise TypeError("perform() returned work that has not been run")
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise Refused(
                f"{proposal_id} is approved, but it failed: {one_line(error)}. "
                "Approve it again to retry."
            ) from error
        receipt = receipt if receipt is None else storable(receipt)
        with ledger.transaction():
            return ledger.update(ledger.get(proposal_id), status=proposal.done, receipt=receipt)


def deny(
    ledger: Ledger, proposal_id: str, who: str, reason: str = "no reason given"
) -> StoredAction:
    with ledger.transaction():
        proposal = _pending(ledger, proposal_id)
        if proposal.decided_by is not None:
            raise Refused(
                f"{proposal_id} was already approved by {proposal.decided_by} and may have been "
                f"{proposal.done}. Approve it again to finish it."
            )
        return ledger.update(
            proposal, status="denied", decided_by=who, decided_at=now(), decision_reason=reason
        )


def _checked(action: Action) -> str | None:
    try:
        return storable(action.check() or "")
    except (InputError, Refused, KeyboardInterrupt):  # the first two name their cause already
        raise
    except BaseException as error:
        return f"its check raised {one_line(error)}"


def _pending(ledger: Ledger, proposal_id: str) -> StoredAction:
    proposal = ledger.get(proposal_id)
    if proposal.status != "pending":
        raise Refused(
            f"{proposal_id} was already {proposal.status} "
            f"(decided by {proposal.decided_by} at {proposal.decided_at})."
        )
    return proposal
