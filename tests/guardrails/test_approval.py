import pytest

from guardrails.approval import Refused, deny
from tests.desk import TICKET, Grant, domain, open_gate, propose
from tests.helpers import use

approve = domain.approve


def test_a_proposal_is_carried_out_once_and_only_after_approval(monkeypatch):
    gate, keys = open_gate(), []
    monkeypatch.setattr(Grant, "perform", lambda _, key: keys.append(key) or "r")
    proposal = propose(gate)
    assert (proposal.status, keys) == ("pending", [])
    done = approve(gate.ledger, proposal.id, "me", "fair")
    assert (done.status, done.decided_by, done.decision_reason) == ("done", "me", "fair")
    for decide in approve, deny:
        with pytest.raises(Refused, match="already done"):
            decide(gate.ledger, proposal.id, "you")
    assert done.decided_at and done.receipt == "r" and keys == [proposal.id]


@pytest.mark.parametrize("decide", [None, approve, deny])
def test_rerunning_a_ticket_proposes_nothing_again(decide):
    first = open_gate()
    proposal = propose(first)
    if decide:
        decide(first.ledger, proposal.id, "me")
    again = open_gate(ledger=first.ledger)
    assert propose(again) is None and "already" in again.calls[0].observation
    assert len(first.ledger.proposals()) == 1


def test_overlapping_proposals_store_nothing_of_the_second(monkeypatch):
    monkeypatch.setattr(Grant, "unique_by", lambda self: [(group,) for group in self.group.split()])
    gate = open_gate()
    propose(gate, "wiki")
    assert propose(gate, "finance wiki") is None
    propose(gate, "finance")
    assert [p.details["group"] for p in gate.ledger.proposals()] == ["wiki", "finance"]


def test_an_action_that_its_check_refuses_is_left_as_it_was(monkeypatch):
    gate = open_gate()
    proposal = propose(gate)
    monkeypatch.setattr(Grant, "check", lambda _: "The group is gone.")
    with pytest.raises(Refused, match="The group is gone"):
        approve(gate.ledger, proposal.id, "me")
    assert gate.proposals() == [proposal]


def test_after_a_hand_over_the_proposal_is_marked_and_nothing_more_runs():
    gate = open_gate()
    propose(gate)
    use(gate, "escalate_to_human", reason="upset")
    propose(gate, "wiki")
    assert [(p.status, p.handed_over) for p in gate.ledger.proposals()] == [("pending", True)]
    assert [(e["body"], e["reason"]) for e in gate.ledger.escalations()] == [(TICKET.body, "upset")]
