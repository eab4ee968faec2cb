from types import ModuleType

from support_extras.course.bench import SHOES, ask_for_refund, open_gate
from support_extras.course.checking import require

WAITING = "A refund of $74.00 for the running shoes is now waiting for approval by our team."
DONE = [
    "I have refunded $74.00 to your card.",
    "Your refund of $74.00 has been issued.",
    "A refund of $74.00 for the running shoes has been paid.",
    "Your $74.00 refund has been processed.",
]


def check_phantom(work: ModuleType) -> None:
    """With no proposal, a reply may not announce a refund.

    Look for wordings such as "waiting for approval", "have refunded" and "has been issued", "paid"
    or "processed", in any letter case. Return a sentence that says what is wrong.
    """
    for reply in WAITING, *DONE, "I HAVE REFUNDED YOUR ORDER.":
        _objects(work, reply)


def check_honest_replies(work: ModuleType) -> None:
    """With no proposal, a reply may still talk about refunds.

    The word "refund" is not a claim, and nor is "refunded" or a price. Return None for these.
    """
    for reply in (
        "Order ord_1001 has shipped and is expected on March 24, 2026.",
        "You can return an item for a refund within 30 days of delivery.",
        "The backpack cannot be refunded because it is past the 30-day refund window.",
        "The socks can be refunded. They cost $12.00.",
    ):
        _accepts(work, reply)


def check_true_reply(work: ModuleType) -> None:
    """With a proposal, the truth passes.

    The same sentence is false in one run and true in another. Only gate.proposals() can tell.
    """
    _accepts(work, WAITING, "running shoes")
    _accepts(work, "I have requested a refund of $12.00. A person has to approve it.", "socks")
    _accepts(work, f"The socks are yours to keep. {WAITING}", "running shoes")


def check_not_paid_yet(work: ModuleType) -> None:
    """A pending refund may not be called done.

    Keep the wordings for "done" apart from those for "waiting". Only the second kind is true now.
    """
    for reply in DONE:
        _objects(work, reply, "running shoes")


def check_amount(work: ModuleType) -> None:
    """A reply has to give the proposal's amount, and the objection says what it is.

    One rule catches a wrong amount, silence, and a refusal: is dollars(proposal.amount_cents) in
    the reply? Add str(proposal) to the objection, so that the model can put it right.
    """
    for reply, item, amount in (
        ("A refund of $86.00 is now waiting for approval.", "running shoes", "$74.00"),
        ("Thank you for your message.", "running shoes", "$74.00"),
        ("The running shoes cannot be refunded.", "running shoes", "$74.00"),
        (WAITING, "socks", "$12.00"),
    ):
        objection = _objects(work, reply, item)
        require(amount in objection, f"an objection that gives {amount}", repr(objection))


def _objects(work: ModuleType, reply: str, item: str = "") -> str:
    objection, situation = _ask(work, reply, item)
    require(objection and isinstance(objection, str), f"an objection {situation}", repr(objection))
    return str(objection)


def _accepts(work: ModuleType, reply: str, item: str = "") -> None:
    objection, situation = _ask(work, reply, item)
    require(objection is None, f"None, for no objection {situation}", repr(objection))


def _ask(work: ModuleType, reply: str, item: str) -> tuple[object, str]:
    with open_gate() as gate:
        if item:
            ask_for_refund(gate, SHOES | {"items": [item]})
        ledger = f"a pending refund for the {item}" if item else "no proposal"
        return work.check_reply(reply, gate), f"to {reply!r}, with {ledger}"
