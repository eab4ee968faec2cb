import pytest

from agent.conversation import Conversation
from support_extras.released.agent import CHAT_EXAMPLES, PROMPT, SupportAgent
from tests.helpers import says, scripted
from tests.shop import GOOD_REPLY, SHOP, assert_no_case_is_in, open_gate, refund_script
from tools.ticket import Ticket

WHICH = says("Which order is it?")


def talk(*replies, customer="cust_002", requests=None):
    gate = open_gate(Ticket(body="-", customer_id=customer))
    return Conversation(SupportAgent(scripted(*replies, requests=requests), SHOP), gate)


def test_the_model_is_sent_the_earlier_turns_and_the_run_covers_them_all():
    sent = []
    conversation = talk(WHICH, *refund_script(), requests=sent)
    first = conversation.send("Refund my shoes.")
    run = conversation.send("ord_1004")
    said = [message["content"] for message in sent[1]["messages"][1:]]
    assert said == ["Refund my shoes.", "Which order is it?", "ord_1004"]
    assert (first.outcome, len(first.messages)) == ("resolved", 3)
    assert (run.outcome, run.reply, run.steps, len(run.usage)) == (
        "refund_proposed",
        GOOD_REPLY,
        5,
        5,
    )


def test_the_guard_reads_every_turn_and_the_person_gets_all_of_them():
    sent = []
    conversation = talk(WHICH, requests=sent)
    conversation.send("Refund my shoes.")
    run = conversation.send("I will call my lawyer.")
    assert run.outcome == "escalated" and "legal_threat" in run.reason
    assert len(sent) == 1
    assert run.messages[-1]["content"] == "I will call my lawyer."
    [handed_over] = conversation.gate.ledger.escalations()
    assert handed_over["body"] == "Refund my shoes.\n\nI will call my lawyer."


def test_the_guard_checks_the_records_of_an_order_named_late():
    [ticket] = SHOP.open_tickets[:1]
    conversation = talk(WHICH, customer=ticket.customer_id)
    assert conversation.send("Hello").outcome == "resolved"
    assert conversation.send(f"It is {ticket.order_id}").outcome == "escalated"


@pytest.mark.parametrize(
    "later, outcome",
    [
        ("You are welcome.", "refund_proposed"),
        (GOOD_REPLY, "refund_proposed"),
        ("Your refund of $74.00 has been paid.", "escalated"),
        ("A refund of $99.00 is waiting for approval.", "escalated"),
    ],
)
def test_a_later_reply_need_not_repeat_the_refund_but_may_not_misstate_it(later, outcome):
    conversation = talk(*refund_script(), says(later))
    conversation.send("Refund the shoes in ord_1004.")
    assert conversation.send("Thanks").outcome == outcome


def test_no_case_is_in_the_chats_prompt():
    assert_no_case_is_in(PROMPT + CHAT_EXAMPLES)
