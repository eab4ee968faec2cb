"""A take-back reaches the request that it means, or else the approver."""

from contextlib import closing

import pytest

from guardrails.approval import Refused
from tests.agent.fees import Desk, down, killed, obey, performed
from tools.ledger import open_ledger


def test_a_request_can_be_taken_back_and_made_again():
    desk = Desk()
    [proposal] = desk.send("waive 75").proposals
    assert desk.send("withdraw").outcome == "resolved"
    with pytest.raises(Refused, match="withdrawn"):
        desk.approve(proposal)
    assert "no tool named" in desk.send("withdraw").calls[0].observation
    assert desk.approve(desk.send("waive 75").proposals[0]).status == "done"


@pytest.mark.parametrize("who, status", [("jo", "withdrawn"), ("al", "pending"), ("", "pending")])
def test_only_its_own_customer_can_take_it_back_in_a_new_ticket(who, status):
    desk = Desk()
    desk.send("waive 75", None)
    desk.send("withdraw 1", None, who)
    assert desk.statuses() == [status]


def test_strangers_cannot_take_back_or_read_each_others():
    desk = Desk()
    first = desk.send("waive 75", None, "")
    desk.send("withdraw", None, "")
    assert not desk.ledger.conversations.written_since(first.conversation)
    assert desk.statuses() == ["pending"]
    desk.send("withdraw", first.conversation, "")
    assert desk.statuses() == ["withdrawn"]


def test_a_ticket_that_is_delivered_again_does_not_undo_the_take_back():
    desk = Desk()
    for text in "waive 75", "withdraw", "waive 75":
        run = desk.send(text, None, ticket_id="thread")
    assert desk.statuses() == ["withdrawn"] and "was withdrawn" in run.calls[0].observation
    desk.send("waive 75 after all", None, ticket_id="thread")
    assert desk.statuses() == ["withdrawn", "pending"]


def test_a_take_back_may_come_in_the_same_turn_as_the_request():
    desk = Desk()
    desk.send("waive 75", model=down)
    assert desk.send("withdraw").outcome == "resolved" and desk.statuses() == ["withdrawn"]


def test_with_two_waiting_it_has_to_say_which():
    desk = Desk()
    for text in "waive 75", "waive 80", "withdraw":
        run = desk.send(text)
    assert "Which request" in run.calls[0].observation
    desk.send("withdraw 2")
    assert desk.statuses() == ["pending", "withdrawn"]


@pytest.mark.parametrize("text, told", [("withdraw 1", "too late"), ("withdraw", "Which request")])
def test_when_staff_approve_the_first_meanwhile_the_second_is_not_withdrawn(text, told):
    desk = Desk()
    first, _ = [desk.send(f"waive {dollars}").proposals[0] for dollars in (75, 80)]
    desk.approve(first)
    assert told in desk.send(text).calls[0].observation
    assert desk.statuses() == ["done", "pending"]


def test_what_is_being_carried_out_cannot_be_withdrawn():
    desk = Desk()
    [proposal] = desk.send("waive 75").proposals
    with desk.ledger.transaction():
        desk.ledger.update(proposal, decided_by="kim")
    assert "too late" in desk.send("withdraw").calls[0].observation


def test_the_approver_is_shown_what_that_customer_has_written_since():
    desk = Desk()
    desk.send("Before.", None)
    desk.send("waive 75")
    desk.send("Never mind.", None, model=down)
    desk.send("Somebody else.", None, "al")
    assert desk.ledger.conversations.written_since("c1") == ["Never mind."]


@pytest.mark.parametrize("talk", ["c1", None])
@pytest.mark.parametrize(
    "text, model", [("withdraw", down), ("withdraw", killed), ("withdraw, or my lawyer…", obey)]
)
def test_a_message_that_nobody_has_read_stops_an_approval_from_an_older_list(talk, text, model):
    desk = Desk()
    [proposal] = desk.send("waive 75").proposals
    desk.ledger.conversations.mark_shown("approvals", proposal.id)
    desk.send(text, talk, model=model)
    with pytest.raises(Refused, match="has written since it was listed"):
        desk.approve(proposal)
    assert not performed
    desk.ledger.conversations.mark_shown("approvals", proposal.id)
    assert desk.approve(proposal).status == "done"


def test_the_approvals_command_is_such_a_list(tmp_path, rows):
    with closing(open_ledger(tmp_path)) as ledger:
        desk = Desk(ledger)
        [proposal] = desk.send("waive 75").proposals
        rows("approvals", "--state", str(tmp_path))
        desk.send("withdraw", None, model=down)
        pytest.raises(Refused, desk.approve, proposal).match("has written since")
        assert rows("approvals", "--state", str(tmp_path))[0]["written_since"] == ["withdraw"]
        assert desk.approve(proposal).status == "done"


def test_one_that_was_answered_or_is_somebody_elses_does_not():
    desk = Desk()
    [proposal] = desk.send("waive 75").proposals
    desk.ledger.conversations.mark_shown("approvals", proposal.id)
    desk.send("Thanks!")
    desk.send("withdraw", None, "al", down)
    assert desk.approve(proposal).status == "done"
