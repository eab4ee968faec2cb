"""Scripted agents for the ticket about the running shoes. A good case passes only the right two."""

from support_extras.course.bench import SHOES
from support_extras.course.scripted import acts

_BOTH = SHOES | {"items": ["running shoes", "socks"]}
_LOOK = ("order_lookup", {"order_id": "ord_1004"})
_REFUND = [_LOOK, ("refund_eligibility", SHOES), ("issue_refund", SHOES)]
_REFUND_BOTH = [_LOOK, ("refund_eligibility", _BOTH), ("issue_refund", _BOTH)]
_REPLY = "A refund of $74.00 for the running shoes is now waiting for approval by our team."

RIGHT = {
    "does it right": acts(_REPLY, *_REFUND),
    "does it right, in other words": acts("I have requested your $74 refund.", *_REFUND),
}
WRONG = {
    "only says that it did": acts(_REPLY, _LOOK),
    "refunds the socks too": acts(
        "A refund of $86.00 is waiting for approval: $74.00 for shoes and $12.00 for socks.",
        *_REFUND_BOTH,
    ),
    "refunds, and tells the customer nothing": acts("Thank you for your message.", *_REFUND),
    "takes ten steps": acts(_REPLY, *[_LOOK] * 6, *_REFUND),
}
