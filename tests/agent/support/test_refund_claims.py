from pathlib import Path

import pytest

from agent.support.claims import false_claim
from support_extras.released.claims import check_reply
from tests.helpers import use
from tests.shop import SHOP, open_gate, propose
from tools.shop import Shop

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
        "No worries, I've refunded the shoes.",
        "Since they did not fit I have refunded you.",
        "You've been refunded.",
        "There is no stock so I have refunded you.",
        "I've sent $74 to your card.",
        "The amount of $74.00 has been credited to your account.",
        "I have refunded you, let me know if you need more.",
        "I'll refund you now, let me know if that is all.",
        "Once it is approved, you will receive a refund of $74.",
        "Your refund request has been sent to our team for approval.",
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
        "I have sent your $129 jacket.",
        "Your $129 jacket will be sent tomorrow.",
        "Nothing has been refunded.",
        "I have issued no refund.",
        "We will not refund final sale items.",
        "There can be no refund because the order was sent in January.",
        "Once we receive the item, we will refund you.",
        "You can return an item for a refund within 30 days of delivery.",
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
        "While the socks can't be refunded, a refund of $74 for the running shoes is pending.",
        "I've issued a refund of $74.00, pending approval.",
        "A refund of $74 is pending. A refund of $12 for the socks is not possible.",
        "Your refund of $74 needs approval. The socks are not refundable.",
        "We cannot pay the $74 refund until a person approves it.",
        "A refund of $74 from your $86 order is pending.",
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


def test_replies_as_a_hosted_model_writes_them():
    paid, denied = (PENDING.model_copy(update={"status": s}) for s in ("paid", "denied"))
    ledgers = {"nothing": ([], []), "proposed": ([PENDING], []), "pending": ([], [PENDING])}
    ledgers |= {"paid": ([], [paid]), "denied": ([], [denied])}
    text = Path(__file__).with_name("replies.txt").read_text(encoding="utf-8")
    judged = []
    for section in text.split("\n\n")[1:]:
        heading, *replies = section.splitlines()
        holds, truth = heading.strip("[]").split()
        for reply in replies:
            problem = false_claim(reply.replace(r"\n", "\n"), *ledgers[holds])
            judged.append((reply, (problem is None) == (truth == "true")))
    assert len(judged) > 200 and [reply for reply, right in judged if not right] == []


def test_one_paid_refund_does_not_excuse_calling_another_paid():
    socks = PENDING.model_copy(update={"status": "paid", "items": ["socks"], "amount_cents": 1200})
    assert "nothing has been paid" in false_claim("I have refunded $74.", [PENDING], [socks])
    true = "A refund of $12 was already paid. A refund of $74 is pending."
    assert false_claim(true, [PENDING], [socks]) is None


def test_the_help_articles_claim_nothing():
    assert [a.title for a in SHOP.articles if false_claim(a.body, [])] == []


@pytest.mark.parametrize(
    "names",
    [
        ["lamp", "lamp shade"],
        ["lamp shade", "lamp"],
        ["mug", "saucer", "tea pot", "tea towel", "sugar bowl", "tray"],
        ["No. 2 pencil", "eraser"],
        ["$25 gift card", "C++ book", "salt, pepper and oil"],
    ],
)
def test_the_tools_own_sentences_are_never_false(names):
    items = [{"name": n, "price_cents": 123_456, "final_sale": n == names[-1]} for n in names]
    order = {"order_id": "o", "customer_id": "cust_002", "status": "delivered", "items": items}
    orders = [order | {"delivery_date": SHOP.today}]
    gate = open_gate(shop=Shop(today=SHOP.today, customers=SHOP.customers, orders=orders))
    verdicts = use(gate, "refund_eligibility", order_id="o", items=names)
    assert check_reply(verdicts, gate) is None
    proposal = use(gate, "issue_refund", order_id="o", items=names[:-1])
    assert check_reply(f"{verdicts} {proposal}", gate) is None
    assert check_reply(verdicts, gate)
