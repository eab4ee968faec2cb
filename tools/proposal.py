"""An action is a change that the agent asks for. Stored in the ledger, it is a proposal.

    a tool returns an Action -> the gate stores it -> it is approved -> perform() runs

Only the action's fields are stored, as JSON. Its code is found again by the class's name.
"""

import inspect
import json
import re
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import to_jsonable_python

from tools.files import InputError

POLICY = "policy"  # in place of a name, in `decided_by`
_FATES = {
    "done": "has been carried out",
    "approved": "was approved by our team, and has been carried out",
    "denied": "was declined by our team",
    "withdrawn": "was withdrawn",
}


class Refused(Exception):
    """A person's decision was not carried out. The message says why."""


class StoredAction(BaseModel):
    """A proposal: an action in the ledger, with what has been decided about it."""

    model_config = ConfigDict(extra="allow")  # for an action's `top_level_fields`

    id: str
    ticket_id: str
    conversation: str = ""
    domain: str = ""
    asked_by: str = ""  # the customer
    cause: str = ""  # a hash of the message that led to it
    action: str  # the class's name, in snake case
    details: dict[str, Any] = {}  # the action's fields
    asked_for: dict[str, Any] | None = None  # what `details` was, if the approver changed it
    notice: str = ""  # what the model was told
    wording: str = ""  # what it is, for the customer
    status: str = "pending"  # then "done", "denied" or "withdrawn"
    handed_over: bool = False  # its ticket went to a person afterwards
    decided_by: str | None = None  # set while still pending: approved, but perform() broke off
    decided_at: str | None = None
    decision_reason: str | None = None
    receipt: str | None = None
    message: str | None = None  # once it is decided, what to tell the customer
    message_if: dict[str, str] = {}  # the same ahead of time: a denial runs no domain's code

    @model_validator(mode="after")
    def _with_every_field(self) -> Self:
        for name, value in (self.model_extra or {}).items():  # format 1 had no `details`
            self.details.setdefault(name, value)
        return self

    def __str__(self) -> str:
        return self.notice

    @property
    def performed(self) -> bool:
        return self.status not in ("pending", "denied", "withdrawn")

    def in_words(self) -> str:
        name = self.action.replace("_", " ")
        lists_fields = not self.message_if and self.wording.startswith(f"{name}, ")  # format 3's
        return self.wording if self.wording and not lists_fields else name

    def news(self, fate: str) -> str:
        return self.message_if.get(fate) or f"Your request ({self.in_words()}) {_FATES[fate]}."

    def describe(self) -> str:
        """For whoever decides: every field, each on a line that its value cannot leave."""
        lines = [self.action]
        if self.in_words() != self.action.replace("_", " "):
            lines[0] += f", {_quoted(self.in_words())}"
        for name, value in self.details.items():
            was = (self.asked_for or {}).get(name, value)
            note = f" (they asked for {_quoted(was)})" if was != value else ""
            lines.append(f"{name}: {_quoted(value)}{note}")
        return "\n".join(lines)


class Action(BaseModel):
    """Subclass this, give it fields, and write `perform`. All the rest is optional."""

    model_config = ConfigDict(extra="forbid")  # a misspelt field is an error, never dropped
    once: ClassVar[bool] = False  # if set, its keys stay taken after the decision too
    outcome_name: ClassVar[str] = "proposed"  # of the run that asks for it
    done_status: ClassVar[str] = "done"  # its status once it has been performed
    top_level_fields: ClassVar[tuple[str, ...]] = ()  # also stored beside `details`

    # --- Doing it ---

    def perform(self, idempotency_key: str) -> str:
        """Do it, and return a receipt. After a crash it is called again with the same key."""
        raise NotImplementedError(f"{type(self).__name__} has no perform()")

    def approved_by_policy(self) -> bool:
        """Whether it needs no person. If so, it is approved and performed at once."""
        return False

    def check(self) -> str | None:
        """Asked at approval, which may be days later: a reason to refuse, or None."""
        return None

    def conflicts_in(self, ledger: Any) -> str | None:
        """Why an earlier approval rules this one out. Nobody else can decide meanwhile."""
        return None

    def with_changes(self, changes: dict[str, Any]) -> Self:
        """The action with an approver's values. Override this if other fields follow from them."""
        return self.model_validate_json(json.dumps(self.as_details() | changes, default=str))

    # --- Asking for it only once ---

    def unique_by(self) -> list[tuple[Any, ...]]:
        """There can be one pending proposal for each key. By default, all fields make one key."""
        return [tuple(self.as_details().values())]

    def ledger_keys(self, domain: str) -> list[tuple[Any, ...]]:
        """Each kind of action has its own keys. Override this for two kinds to share them."""
        return [(domain, self.stored_name(), key) for key in self.unique_by()]

    def held_while(self) -> str:
        """The statuses in which its keys stay taken."""
        return f"pending {self.done_status} denied" if self.once else "pending"

    # --- What the customer hears. No field is shown unless you show it: some are for staff. ---

    def in_words(self) -> str:
        """Names it in the sentences below: "Your request (…) was withdrawn"."""
        return self.stored_name().replace("_", " ")

    def __str__(self) -> str:
        """What the model is told when it has to wait for a person."""
        return f"Your request ({self.in_words()}) is now waiting for approval by our team."

    def tell_customer(self, fate: str, receipt: str) -> str:
        """`fate` is "approved", "denied", "withdrawn", or "done" if policy approved it."""
        return f"Your request ({self.in_words()}) {_FATES[fate]}."

    # --- Into the ledger, and back ---

    @classmethod
    def stored_name(cls) -> str:
        """ResetMfa is stored as "reset_mfa"."""
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()

    def as_details(self) -> dict[str, Any]:
        """Its fields, as JSON holds them."""
        return _in_order(self.model_dump(mode="json", by_alias=True, round_trip=True), self)


def stored_form(action: Action) -> dict[str, Any]:
    """What a proposal holds of its action. It has to come back as it is now, or it is refused."""
    details = action.as_details()
    try:
        again = dict(restored(type(action), details))
        for name, value in action:
            if value != again.get(name):
                raise ValueError(f"its field {name} changes when it is stored and read back")
    except ValueError as error:
        raise InputError(
            f"{type(action).__name__} cannot be proposed, since what ran would not be what the "
            f"approver saw: {error}. Give it plain fields, and compute them in the tool."
        ) from None
    return {name: details[name] for name in action.top_level_fields} | {
        "action": action.stored_name(),
        "details": details,
        "wording": action.in_words(),
        "message_if": {fate: action.tell_customer(fate, "") for fate in ("denied", "withdrawn")},
    }


def restored(kind: type[Action], details: dict[str, Any]) -> Action:
    """Validators run again here, and must not change what the approver saw."""
    action = kind.model_validate_json(json.dumps(details))
    shown, now = _in_order(details, action), action.as_details()
    for name in shown.keys() & now.keys():
        if shown[name] != now[name]:
            raise ValueError(f"its field {name} changes each time that it is read")
    return action


def refuse_unless_plain(kind: type[Action]) -> None:
    """Calling an async function or a generator runs none of it, and would be taken for done."""
    lazy = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
    for name in "perform", "check", "approved_by_policy":
        if any(is_lazy(getattr(kind, name)) for is_lazy in lazy):
            raise InputError(
                f"{kind.__name__}.{name} is async or a generator, so approval would not run it. "
                "Make it a plain method, which may call asyncio.run."
            )
    if callable(getattr(kind, "keys", None)):  # ignoring it would let a thing be asked for twice
        raise InputError(f"{kind.__name__}.keys() is never called. Name it unique_by().")


def _in_order(details: dict[str, Any], action: Action) -> dict[str, Any]:
    return dict(_sets_sorted(details, action.model_dump(by_alias=True, round_trip=True)))


def _sets_sorted(dumped: Any, original: Any) -> Any:
    """A set's order differs from process to process, and a key or an id must not."""
    if isinstance(original, set | frozenset) and isinstance(dumped, list):
        return sorted(dumped, key=json.dumps)
    if isinstance(original, dict) and isinstance(dumped, dict):
        named = {str(to_jsonable_python(key)): item for key, item in original.items()}
        return {key: _sets_sorted(item, named.get(key)) for key, item in dumped.items()}
    if isinstance(original, list | tuple) and isinstance(dumped, list):
        same_length = len(original) == len(dumped)
        return list(map(_sets_sorted, dumped, original)) if same_length else dumped
    return dumped


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
