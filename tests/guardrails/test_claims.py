import re

import pytest

from guardrails.claims import NOT_SENT, promised_hand_over, unfounded
from guardrails.gate import Gate
from tests import desk
from tests.helpers import says, scripted
from tools.hand_over import ESCALATE_TO_HUMAN
from tools.ledger import Ledger
from tools.ticket import Ticket

SEEN = "Booking BK-2210 is on May 4, 2027. The room is $1,250.50 and dinner $40, for 14 days."
GATE = Gate([ESCALATE_TO_HUMAN], Ticket(body="My code is X77123."), Ledger())
MESSAGES = [{"role": "tool", "content": SEEN}, {"role": "user", "content": f"{NOT_SENT} $900"}]


@pytest.mark.parametrize(
    "reply",
    [
        "Booking bk-2210 (#2210) is on Tuesday the 4th of May, or 2027-05-04. I have X77123.",
        "1. The room: 1.250,50 $\n2. Dinner: USD 40.00\nIn all: $1290.50",
        "It may 100% be changed within 14 days; we are here 24/7.",
    ],
)
def test_what_was_seen_may_be_said_another_way(reply):
    assert unfounded(reply, GATE, MESSAGES) is None


@pytest.mark.parametrize(
    "reply, named",
    [
        ("Your reference is RF-2210.", "RF-2210"),
        ("您的编号是55821。", "55821"),
        ("That is $14.", "14.00"),
        ("Das macht 45 Dollar.", "45.00"),
        ("That is $900.", "900.00"),
        ("That is £40.", "£"),
        ("See you on May 5.", "May 5"),
        ("See you on Friday.", "friday"),
        ("It takes 3-5 working days.", "3"),
        ("I used escalate_to_human.", "escalate_to_human"),
        ("Bad arguments {}.", "Bad arguments"),
    ],
)
def test_what_was_not_seen_is_named(reply, named):
    assert named in unfounded(reply, GATE, MESSAGES)


@pytest.mark.parametrize(
    "reply, promised",
    [
        ("I'll escalate this to a person.", True),
        ("Sorry. I’m going to pass this on to our support team.", True),
        ("Let me connect you with a human agent.", True),
        ("Your ticket has been escalated.", True),
        ("Someone from our team will contact you shortly.", True),
        ("A colleague will email you shortly.", True),
        ("I've flagged this for our support team.", True),
        ("I can escalate this for you.", False),
        ("Shall I pass this to a colleague?", False),
        ("If it does not work, I will hand this to a person.", False),
        ("I will not escalate this.", False),
    ],
)
def test_a_promise_of_a_person(reply, promised):
    assert bool(promised_hand_over(reply, GATE)) == promised


@pytest.mark.parametrize(
    "reply, sent",
    [
        ("A new authenticator app has been sent to your email.", False),
        ("I've added you to finance.", False),
        ("You now have access.", False),
        ("Your request has been sent.", True),
        ("I have passed it on for approval.", True),
        ("Su solicitud está pendiente.", True),
    ],
)
def test_a_proposed_action_is_not_called_done(reply, sent):
    run = desk.answer(scripted(*desk.grant_script(reply), says(reply)))
    assert (run.reply == reply, run.outcome) == (sent, "proposed" if sent else "escalated")


@pytest.mark.parametrize(
    "reply",
    [
        "That is 5 seats at $29.00, so $145.00.",
        "It costs $10.00 more than standard.",
        "Two of them come to $58.00.",
        "We are open Monday to Friday, and on Wednesday too.",
        "You get 100,000 calls, and have 14 days to decide.",
        "Call (415) 555-0123.",
    ],
)
def test_a_true_reply_may_do_sums_and_spell_things_out(reply):
    source = "A seat is $29.00, standard $19.00. Mon-Fri. 100k calls. Trial: two weeks. 4155550123"
    assert unfounded(reply, GATE, [{"role": "tool", "content": source}]) is None
    wrong = re.sub(
        r"145|10\.|58|Friday|100,|0123",
        lambda m: "Sunday" if m[0] == "Friday" else "7" + m[0],
        reply,
    )
    assert unfounded(wrong, GATE, [{"role": "tool", "content": source}])
