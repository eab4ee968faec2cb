"""An action that policy approves takes the same way as any other, with nobody watching."""

import pytest

from guardrails.approval import Refused, deny
from tests.agent.fees import Desk, Waiver, after_a_call, down, killed, performed
from tests.helpers import call, calls, says, scripted
from tools.ledger import Ledger

each_way = pytest.mark.parametrize("talk", ["c1", None])


def test_it_is_stored_approved_and_performed_at_once():
    desk = Desk()
    run = desk.send("waive 5")
    [done] = run.proposals
    assert (done.status, done.decided_by, performed) == ("done", "policy", [(done.id, 5)])
    assert run.calls[0].observation == "Your request (waiver) has been carried out."
    assert [m["from"] for m in desk.ledger.conversations.said("c1")] == ["customer", "agent"]


@pytest.mark.parametrize("dollars", [75, 13])
def test_it_waits_for_a_person_if_policy_or_its_own_check_says_no(dollars):
    run = Desk().send(f"waive {dollars}")
    assert (run.proposals[0].status, run.proposals[0].decided_by, performed) == (
        "pending",
        None,
        [],
    )
    assert "waiting for approval" in run.calls[0].observation


def test_a_rehearsal_marks_it_done_and_performs_nothing():
    run = Desk(Ledger(rehearsal=True)).send("waive 5")
    assert (run.proposals[0].status, performed) == ("done", [])


@each_way
@pytest.mark.parametrize("failure", [killed, down])
def test_a_second_try_is_told_that_it_was_done(talk, failure):
    desk = Desk()
    desk.send("waive 5", talk, model=after_a_call(failure), ticket_id="m1")
    assert desk.waiting() == [["waive 5"]]
    run = desk.send("waive 5", talk, ticket_id="m1")
    assert "has been carried out" in run.calls[0].observation
    assert len(performed) == 1 and not desk.waiting()


@each_way
def test_a_second_try_that_asks_in_other_words_waits_for_a_person(talk):
    desk, reworded = Desk(), scripted(calls(call("waive_fee", {"dollars": 6})), says("Noted."))
    desk.send("waive 5", talk, model=after_a_call(killed), ticket_id="m1")
    desk.send("waive 5", talk, model=reworded.backend, ticket_id="m1")
    assert desk.statuses() == ["done", "pending"] and len(performed) == 1


@each_way
def test_a_later_message_may_ask_again_even_under_its_threads_id(talk):
    desk = Desk()
    for text in "waive 5", "waive 6":
        desk.send(text, talk, ticket_id="thread")
    assert desk.statuses() == ["done", "done"]


def test_one_turn_may_ask_for_two():
    desk = Desk()
    desk.send("waive 5", model=killed)
    desk.send("waive 6")
    assert desk.statuses() == ["done", "done"]


def test_if_it_fails_a_person_has_the_ticket_and_can_finish_it(monkeypatch):
    desk = Desk()
    with monkeypatch.context() as outage:
        outage.setattr(Waiver, "perform", lambda *_: 1 / 0)
        run = desk.send("waive 5")
    [proposal] = run.proposals
    assert (run.outcome, run.reply) == ("escalated", desk.domain.hand_over_reply)
    desk.send("Hello?")
    [ticket] = desk.ledger.escalations()
    assert proposal.id in ticket["reason"] and "ZeroDivisionError" in ticket["reason"]
    done = desk.approve(proposal)
    assert performed == [(proposal.id, 5)]
    assert desk.ledger.conversations.said("c1")[-1] == {"from": "team", "text": done.message}


@each_way
def test_killed_while_performing_it_is_left_for_a_person_and_never_called_done(talk, monkeypatch):
    desk = Desk()
    with monkeypatch.context() as outage:
        outage.setattr(Waiver, "perform", lambda _, key: killed(key))
        desk.send("waive 5", talk)
    run = desk.send("Hello?" if talk else "waive 5", talk)
    assert "not yet known whether it was carried out" in run.calls[0].observation
    [proposal] = desk.ledger.proposals()
    assert (proposal.status, proposal.decided_by, performed) == ("pending", "policy", [])
    with pytest.raises(Refused, match="may have been carried out"):
        deny(desk.ledger, proposal.id, "kim")
    assert desk.approve(proposal).status == "done"


@each_way
def test_killed_while_performing_it_stays_in_front_of_a_person_whatever_is_said(talk, monkeypatch):
    desk = Desk()
    with monkeypatch.context() as outage:
        outage.setattr(Waiver, "perform", lambda _, key: killed(key))
        desk.send("waive 5", talk)
    assert desk.waiting() == [["waive 5"]]
    run = desk.send("Hello?" if talk else "waive 5", talk, model=scripted(says("Hi.")).backend)
    [ticket], [proposal] = desk.ledger.escalations(), desk.ledger.proposals()
    assert run.outcome == "escalated" and proposal.id in ticket["reason"]
