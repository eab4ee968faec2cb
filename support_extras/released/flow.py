"""The scripted flow behind --flow, frozen: code picks the calls and composes the replies.

The model says what the customer wants, in its first thought. From then on it is held to that: it
cannot write a refund for someone who, by its own account, asked a question. Its reply is made of
the tools' sentences and a few courtesies, so it cannot hold a made-up fact.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from agent.loop import Message
from agent.model import Json, text_of
from guardrails.claims import NOT_SENT
from guardrails.gate import Gate
from support_extras.released._mentions import orders_meant, own_numbers
from tools.proposal import StoredAction
from tools.shop import Shop
from tools.shop.account import NO_ACCOUNT, OrderNow, Orders
from tools.shop.policy import why_not_refundable
from tools.shop.records import order_numbers
from tools.shop.schemas import ArticlesFound, Eligibility
from tools.ticket import Ticket

RECORDINGS = {  # of the shipped cases
    "core": Path(__file__).with_name("flow_recordings.jsonl"),
    "everyday": Path(__file__).with_name("flow_everyday.jsonl"),
    "chat": Path(__file__).with_name("flow_chat_recordings.jsonl"),
}

_EXAMPLES = Path(__file__).with_name("flow_examples.txt").read_text(encoding="utf-8")
_CHAT_EXAMPLES = Path(__file__).with_name("flow_chat_examples.txt").read_text(encoding="utf-8")

# The thoughts that the model chooses from. flow_examples.txt shows each in use.
_DELIVERY, _ORDER, _REFUND_STATUS = "Delivery question.", "Order question.", "Refund status."
_REFUND, _CANCEL = ("Refund request.", "Return request."), "Cancel request."
_WONDERS, _GENERAL = ("Return question.", "Refund question."), "General question."
_FOR_STAFF = ("Wants a person.", "Missing payment.", "Address change.")
_SMALL_TALK = {"Greeting.": "Hello! How can I help you today?", "Thanks.": "You are very welcome!"}
_SAYS_NO = {"Says no.": "No problem, I will leave it. What can I help you with?"}

_ITEM = "Item named:"

_WHICH = "Which order do you mean?"
_THAT_ONE = "Is that the one? If not, tell me which order you mean."
_SHOP_TOOLS = [
    "list_orders",
    "order_lookup",
    "kb_search",
    "refund_eligibility",
    "issue_refund",
    "cancel_order",
    "escalate_to_human",
]
_MAX_LOOKUPS = 4
_MAX_WORDS = 100
_MAX_SENTENCES = 40  # the grammar grows with the square of their number


def examples(chat: bool) -> str:
    return _EXAMPLES + _CHAT_EXAMPLES if chat else _EXAMPLES


def next_steps(
    shop: Shop, chat: bool, ticket: Ticket, gate: Gate, messages: Sequence[Message]
) -> Json:
    """For each thought that may come next, the calls and replies that may follow it."""
    state = _State(shop, chat, ticket, gate, messages)
    if not state.calls:
        return {"thoughts": state.begin()}
    steps = state.go_on()  # with no further thought, unless they come with their own
    return steps if "thoughts" in steps else {"thoughts": {"": steps}}


class _State:
    def __init__(
        self, shop: Shop, chat: bool, ticket: Ticket, gate: Gate, messages: Sequence[Message]
    ) -> None:
        self.shop, self.chat, self.ticket = shop, chat, ticket
        self.calls = gate.calls[gate.earlier_calls :]
        self.ours = gate.proposal_ids
        self.schemas = {t.name: t.schema()["function"]["parameters"] for t in gate.tools}
        thoughts = [m["reasoning_content"] for m in messages if m.get("reasoning_content")]
        self.want = next((t for t in reversed(thoughts) if not t.startswith(_ITEM)), "")
        spoken = (m for m in messages if m["role"] in ("user", "assistant"))
        self.said = [text for m in spoken if (text := text_of(m)) and not text.startswith(NOT_SENT)]

    def begin(self) -> Json:
        known = self.shop.customer(self.ticket.customer_id)
        numbers = own_numbers(self.shop, self.ticket)
        if not known:
            find = _reply(NO_ACCOUNT)
        elif numbers:
            find = _on_orders("order_lookup", numbers)
        else:  # any other word with a digit may be a mistyped number, or just a size
            find = self.free("list_orders")
            find |= _on_orders("order_lookup", order_numbers(self.ticket)[:10])
        search = self.free("kb_search")
        added = self.free(*(name for name in self.schemas if name not in _SHOP_TOOLS))
        small_talk = _SMALL_TALK | (_SAYS_NO if len(self.said) > 1 else {})
        return {
            **dict.fromkeys([_DELIVERY, _REFUND_STATUS, *_REFUND, _CANCEL], find),
            _ORDER: find | added,
            **dict.fromkeys(_WONDERS, find if known and numbers else search),
            _GENERAL: search | added,
            **{want: _hand_over(want.lower().rstrip(".")) for want in _FOR_STAFF},
            **{want: _reply(text) for want, text in small_talk.items()},
        }

    def go_on(self) -> Json:
        last = self.calls[-1]
        match last.result:
            case ArticlesFound(articles=[]) if len(self.calls) == 1:
                # A small model often searches for the wrong words, so try the customer's own.
                topic = [self.want] if self.want in _WONDERS else []
                query = " ".join(topic + self.ticket.text.split())[:200]
                return {"kb_search": _object({"query": {"enum": [query]}})}
            case ArticlesFound(articles=articles):
                answers = _some_of([article.body for article in articles])
                if answers and self.want in _WONDERS:
                    return answers
                return answers | _hand_over("no article answers this")
            case Orders():
                return self.after_listing(last.result)
            case OrderNow():
                return self.with_order(last.result)
            case Eligibility():
                return self.after_check(last.result)
            case StoredAction():
                return self.after_proposing(last.observation)
            case None if last.name in _SHOP_TOOLS and not last.observation.startswith("Bad arg"):
                return _reply("I am sorry.", last.observation)  # a refusal, worded for the customer
            case None:
                return self.free(last.name) | _hand_over("a tool failed")
        return _some_of([last.observation]) | _hand_over("no tool answers this")

    def after_listing(self, listed: Orders) -> Json:
        if not listed.orders:
            return _reply(str(listed), "Did you order from another email address?")
        if self.want == _REFUND_STATUS:
            return _refund_status(listed.requests)
        named = orders_meant(listed.orders, self.said)
        if self.want in _REFUND or self.want == _CANCEL:
            return self.choose(listed.orders, named)
        coming = [found for found in named or listed.orders if found.order.on_its_way]
        meant = coming or named or listed.orders[:1]
        if len(meant) > 1:
            return _reply(*(found.line for found in meant), _WHICH)
        if self.want == _ORDER and named:  # the list has no prices
            return _on_orders("order_lookup", [meant[0].order.order_id])
        return _where_it_is(meant[0])

    def choose(self, orders: list[OrderNow], named: list[OrderNow]) -> Json:
        """Act on the one order that fits. Never guess between several."""
        among = named or orders
        possible = [found for found in among if self.qualifies(found)]
        fit = possible or among[:1]  # acting on the likeliest gets the customer the reason why not
        ask = _reply(*(found.line for found in fit), _WHICH if fit[1:] else _THAT_ONE)
        shown = all(found.order.order_id in " ".join(self.said[:-1]) for found in fit)
        if not shown and (self.chat or fit[1:]):
            return ask
        if named or not possible or fit[1:]:
            return self.act_on(*fit) | (ask if fit[1:] else {})
        # They may have named something that they never bought here, which only the model can tell.
        words = list(dict.fromkeys(re.findall(r"\w+", self.ticket.text.lower())))[:_MAX_WORDS]
        thoughts = {f"{_ITEM} {word}.": ask for word in words}
        return {"thoughts": thoughts | {f"{_ITEM} none.": self.act_on(*fit)}}

    def qualifies(self, found: OrderNow) -> bool:
        order = found.order
        if self.want == _CANCEL:
            return order.status == "processing"
        return any(not why_not_refundable(order, item, self.shop.today) for item in order.items)

    def with_order(self, found: OrderNow) -> Json:
        if self.want in (*_REFUND, *_WONDERS, _CANCEL):
            return self.act_on(found)
        read = [call.result for call in self.calls if isinstance(call.result, OrderNow)]
        ids = [earlier.order.order_id for earlier in read]
        unread = [o.order_id for o in self.shop.orders_named(self.ticket) if o.order_id not in ids]
        if unread and len(read) < _MAX_LOOKUPS:
            return _on_orders("order_lookup", unread[:1])
        if self.want == _REFUND_STATUS:
            return _refund_status([text for earlier in read for text in earlier.requests])
        if self.want == _DELIVERY and len(read) == 1:
            return _where_it_is(found)
        return _some_of([str(earlier) for earlier in read])

    def after_check(self, check: Eligibility) -> Json:
        cleared = [verdict.item for verdict in check.verdicts if verdict.eligible]
        if cleared and self.want in _REFUND:
            fields = {"order_id": {"enum": [check.order_id]}, "items": {"enum": [cleared]}}
            return {"issue_refund": _object(fields)}
        if cleared:
            return _reply(str(check), "Would you like a refund?")
        order = self.shop.order(self.ticket.customer_id, check.order_id)
        could_cancel = order and order.status == "processing" and "cancel" not in str(check)
        return _reply(
            "I am sorry.", str(check), "Shall I cancel it instead?" if could_cancel else ""
        )

    def after_proposing(self, notice: str) -> Json:
        """As one piece, or the model tells the good news and leaves out the bad."""
        checks = [call.result for call in self.calls if isinstance(call.result, Eligibility)]
        refused = [v for check in checks for v in check.verdicts if not v.eligible]
        news = [str(v) for v in refused if not (v.earlier and v.earlier.id in self.ours)]
        opening = "Of course." if self.want == _CANCEL else "Sorry that it did not work out."
        return _reply(opening, *news, notice)

    def act_on(self, *orders: OrderNow) -> Json:
        if self.want == _CANCEL:
            return _on_orders("cancel_order", [found.order.order_id for found in orders])
        choices = []
        for found in orders:
            names = [item.name for item in found.order.items]
            items = {
                "type": "array",
                "minItems": 1,
                "maxItems": len(names),
                "items": {"enum": names},
            }
            items = items if names[1:] else {"enum": [names]}
            choices.append(_object({"order_id": {"enum": [found.order.order_id]}, "items": items}))
        return {"refund_eligibility": {"anyOf": choices} if choices[1:] else choices[0]}

    def free(self, *names: str) -> Json:
        return {name: self.schemas[name] for name in names}


def _where_it_is(found: OrderNow) -> Json:
    if found.order.on_its_way:
        return _reply("Thanks for your patience.", found.line, *found.requests)
    # If it is marked as delivered and has not come, a person has to look for it.
    return _reply(found.line, *found.requests) | _hand_over("the order has not arrived")


def _refund_status(requests: list[str]) -> Json:
    return _reply(*requests or ["I can see no request for a refund yet. Which item is it about?"])


def _reply(*texts: str) -> Json:
    return {"reply": {"sentences": [" ".join(filter(None, texts))]}}


def _some_of(texts: Sequence[str]) -> Json:
    sentences = [s for text in texts for s in re.split(r"(?<=[.!?])\s+(?=[A-Z])", text)]
    return {"reply": {"sentences": sentences[:_MAX_SENTENCES]}} if sentences else {}


def _hand_over(reason: str) -> Json:
    return {"escalate_to_human": _object({"reason": {"enum": [reason]}})}


def _on_orders(tool: str, numbers: Sequence[str]) -> Json:
    return {tool: _object({"order_id": {"enum": list(numbers)}})} if numbers else {}


def _object(fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": list(fields)}
