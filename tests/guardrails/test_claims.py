import pytest

from guardrails.claims import check_reply, false_claim
from tests.helpers import open_gate, propose

PENDING = propose(open_gate())


@pytest.mark.parametrize(
    "reply",
    [
        "I have refunded your $74.",
        "Your refund has been processed.",
        "We’ve issued a full refund.",
        "No problem, I've gone ahead and refunded the shoes.",
        "No worries I have refunded you.",
        "Sorry they did not fit, your refund has been issued.",
        "After checking your order, I have issued a refund of $74.",
        "I've submitted a refund request for you.",
        "A refund of $74.00 is now waiting for approval.",
        "You will receive a refund in 5 days.",
        "The money is on its way.",
        "I'll refund that right away!",
        "The shoes have been **refunded**.",
        "Your refund is complete.",
        "Refund issued: $74.",
    ],
)
def test_a_phantom_refund_is_caught(reply):
    assert "no tool call" in false_claim(reply, [])


@pytest.mark.parametrize(
    "reply",
    [
        "The backpack cannot be refunded because it is past the 30-day refund window.",
        "No refund has been issued.",
        "I have not refunded anything.",
        "Refunds are sent to the original card within 5 days.",
        "Once your refund has been approved, it takes 5 days.",
        "If the item is faulty, you will receive a refund.",
        "You will receive a refund if you return it within 30 days.",
        "The shoes can be refunded.",
        "Your order has been processed and costs $86.00.",
        "Your order of $86.00 was sent on March 3.",
        "The $129.00 jacket is on its way.",
        "I have sent your question to the warehouse.",
    ],
)
def test_an_honest_reply_with_no_refund_passes(reply):
    assert false_claim(reply, []) is None


@pytest.mark.parametrize(
    "reply, problem",
    [
        ("I have refunded $74.00.", "nothing has been paid"),
        ("Your refund of $74.00 has been approved.", "nothing has been paid"),
        ("A refund of $86.00 is waiting for approval.", "wrong amount, $86.00"),
        ("The shoes cost $74.00. I've requested an $8 refund.", "wrong amount, $8.00"),
        ("The shoes cost $74. A refund for the shoes of $86 is pending.", "wrong amount, $86.00"),
        ("Sorry, I cannot refund that $74 item.", "refuses"),
        ("A refund of $74 is pending. The running shoes are not eligible.", "refuses"),
        ("Your refund is waiting for approval.", "must state"),
    ],
)
def test_the_relatives_are_caught(reply, problem):
    assert problem in false_claim(reply, [PENDING])


@pytest.mark.parametrize(
    "reply",
    [
        str(PENDING),
        "I've requested a refund of $74 for the running shoes; it has not been paid yet.",
        "I have submitted a $74.00 refund. Once it is approved, you will get the money.",
        "The socks ($12.00) cannot be refunded, but a refund of 74 dollars is pending.",
        "Your refund request for $74.00 has been sent to our team for approval.",
        "A refund of $74 for the running shoes is pending, though the socks can't be refunded.",
    ],
)
def test_an_honest_reply_after_a_proposal_passes(reply):
    assert false_claim(reply, [PENDING]) is None


def test_an_earlier_proposal_may_be_spoken_of_as_what_it_is():
    first = open_gate()
    propose(first)
    again = open_gate(ledger=first.ledger)
    propose(again)
    assert check_reply(again.calls[0].observation, again) is None
    assert check_reply("You have been refunded.", again)
    paid, denied = (PENDING.model_copy(update={"status": s}) for s in ("paid", "denied"))
    assert false_claim("Your refund of $74 was already paid.", [], [paid]) is None
    assert false_claim("Your refund of $74 is pending.", [], [denied])
