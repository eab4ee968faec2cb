"""Every stored message is answered, or is in front of a person."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event
from time import sleep

import pytest

from guardrails.approval import Refused, deny
from tests.agent.fees import (
    Desk,
    after_a_call,
    domain_with,
    down,
    killed,
    obey,
    performed,
    read_by_the_model,
)
from tests.helpers import start
from tools.files import InputError
from tools.ledger import Ledger


@pytest.fixture(params=["on disk", "in memory"])
def desk(request, ledger):
    return Desk(ledger if request.param == "on disk" else Ledger())


def test_messages_that_come_during_a_turn_are_answered_once_and_in_order(desk):
    go_on, texts, sent = Event(), ["Hello.", "waive 75", "withdraw"], []

    def slow(request):
        assert go_on.wait(20)
        return obey(request)

    with ThreadPoolExecutor() as pool:
        for text in texts:
            sent.append(pool.submit(desk.send, text, model=slow))
            while len(desk.ledger.conversations.unanswered()) < len(sent):
                sleep(0.005)
        assert desk.waiting() == [texts]  # even while they wait for the lock
        go_on.set()
    answered = [task.result() for task in sent if not task.result().answered_before]
    assert max(map(read_by_the_model, answered), key=len) == texts
    assert desk.statuses() == ["withdrawn"] and not desk.waiting()


def test_messages_at_once_take_turns(desk):
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(desk.send, [f"waive 75 ({n})" for n in range(6)]))
    assert {run.reply for run in runs} == {"Noted."} and len(desk.ledger.proposals()) == 1
    stored = [m["text"] for m in desk.ledger.conversations.said("c1") if m["from"] == "customer"]
    assert max(map(read_by_the_model, runs), key=len) == stored and len(stored) == 6


KILLED = """
import os
from tests.agent.fees import *
Desk(Ledger("ledger.sqlite")).send("waive 75", model=after_a_call(lambda _: os._exit(9)))
"""


def test_a_kill_in_mid_turn_loses_no_words_and_proposes_nothing_twice(ledger):
    process, desk = start("-c", KILLED), Desk(ledger)
    assert process.communicate() == ("", "") and process.returncode == 9
    assert desk.waiting() == [["waive 75"]]
    run = desk.send("Hello?")
    assert read_by_the_model(run) == ["waive 75", "Hello?"]
    assert run.reply == "Noted." and len(ledger.proposals()) == 1 and not desk.waiting()


def test_a_threat_on_which_the_guard_raised_is_guarded_with_the_next_message():
    desk = Desk(domain=domain_with(guard=lambda ticket: 1 / 0))
    assert desk.send("My lawyer will call.").outcome == "error"
    desk.domain = domain_with()
    assert desk.send("Hello?").reason == "a threat"
    assert [ticket["reason"] for ticket in desk.ledger.escalations()] == ["a threat"]


def test_a_message_that_is_delivered_twice_is_answered_once():
    desk = Desk()
    first = desk.send("waive 5", ticket_id="m1")
    desk.send("Thanks.", ticket_id="m2")
    again = desk.send("waive 5", ticket_id="m1", model=killed)
    assert (again.answered_before, again.reply, len(performed)) == (True, first.reply, 1)


def test_one_that_a_person_has_closed_is_not_answered_after_all():
    desk = Desk()
    desk.send("waive 5", ticket_id="m1", model=killed)
    [closed] = desk.close("m1")
    assert closed["closed_by"] == "kim" and desk.ledger.escalations(closed=True) == [closed]
    assert desk.send("waive 5", ticket_id="m1").answered_before and not performed


def test_after_a_person_closed_a_killed_turn_the_same_request_is_a_new_one():
    desk = Desk()
    desk.send("waive 75", model=after_a_call(killed))
    deny(desk.ledger, desk.ledger.proposals()[0].id, "kim")
    desk.close("c1")
    assert desk.send("waive 75").outcome == "proposed"


@pytest.mark.parametrize("talk", ["c1", None])
@pytest.mark.parametrize("a_colleague_closed_it", [False, True])
def test_a_message_that_came_after_the_list_is_not_closed_unseen(talk, a_colleague_closed_it):
    desk = Desk()
    talk = desk.send("person", talk, ticket_id="t1").conversation
    desk.waiting()
    if a_colleague_closed_it:
        desk.close("t1")
    desk.send("My lawyer will call.", talk, ticket_id="t1")
    with pytest.raises(Refused, match="has written since"):
        desk.close("t1")
    assert desk.waiting() == [["person", "My lawyer will call."]]
    desk.close("t1")
    assert not desk.waiting()


def test_nor_is_a_new_ticket_with_the_same_id():
    desk = Desk()
    desk.send("person", None, ticket_id="t1")
    desk.waiting()
    desk.send("My lawyer will call.", None, ticket_id="t1")
    with pytest.raises(Refused, match="has written since"):
        desk.close("t1")


@pytest.mark.parametrize("senders", [("jo", "al"), ("", "")])
def test_two_customers_tickets_with_one_id_are_closed_one_at_a_time(senders):
    desk = Desk()
    first = desk.send("person one", None, senders[0], ticket_id="1")
    desk.send("person two", None, senders[1], ticket_id="1")
    with pytest.raises(InputError, match=first.conversation):
        desk.close("1")
    desk.close(first.conversation)
    assert desk.waiting() == [["person two"]]


def test_a_second_hand_over_leaves_the_first_on_record():
    desk = Desk()
    desk.send("My lawyer will call.")
    desk.close("c1")
    desk.send("person")
    desk.ledger.hand_overs.close("c1", "lee")
    closed = [(t["reason"], t["closed_by"]) for t in desk.ledger.escalations(closed=True)]
    assert closed == [("a threat", "kim"), ("Asked for a person.", "lee")]


def test_an_answer_to_one_ticket_closes_no_other():
    desk = Desk()
    desk.send("One.", None, ticket_id="1", model=down)
    desk.send("Two.", None, ticket_id="1", model=killed)
    desk.send("Three.", None, ticket_id="1")
    assert desk.waiting() == [["One."], ["Two."]]
