"""What a gated tool asks for, and what that becomes once it is stored."""

import inspect
import json
import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from tools.fields import as_held, sets_sorted
from tools.files import InputError


class StoredAction(BaseModel):
    """A proposal: an action in the ledger, with what has been decided about it."""

    model_config = ConfigDict(extra="allow")
    outcome: ClassVar[str] = "proposed"  # of the run that stored it
    done: ClassVar[str] = "done"  # its status once it has been carried out

    id: str
    ticket_id: str
    domain: str = ""
    action: str
    details: dict[str, Any]  # the action's fields
    notice: str = ""  # what the model was told
    status: str = "pending"  # then "done", "denied" or "withdrawn"
    handed_over: bool = False  # its ticket went to a person afterwards
    decided_by: str | None = None  # set while still pending: approved, but the action broke off
    decided_at: str | None = None
    decision_reason: str | None = None
    receipt: str | None = None
    conversation: str = ""
    wording: str = ""  # what it is, for the customer
    message: str | None = None  # once it is decided, what to tell the customer

    def __str__(self) -> str:
        return self.notice

    def in_words(self) -> str:
        return self.wording or self.action.replace("_", " ")

    def news(self, status: str) -> str:
        """A decision's reason and receipt are for the staff, and so are left out."""
        fate = {"denied": "was declined by our team", "withdrawn": "was withdrawn"}
        done = "was approved by our team, and has been carried out"
        return f"Your request ({self.in_words()}) {fate.get(status, done)}."

    def describe(self) -> str:
        """For whoever decides: every field, each on a line that its value cannot leave."""
        fields = (f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in self.details.items())
        return "\n".join([self.action, *fields])


class _ReleasedKeys:
    """`unique_by` was called `keys`, and `dict(action)` takes what has `keys` for a mapping.

    So an action has none, unless its own class defines one, which may call `super().keys()`.
    """

    def __get__(self, action: "Action | None", kind: type["Action"]) -> Callable[..., Any]:
        if action is None:
            return Action.unique_by
        if kind.keys is Action.unique_by:
            raise AttributeError("keys() is now unique_by().")
        return action.unique_by


class Action(BaseModel):
    """What a person is asked to approve. A gated tool returns one, and only approval runs it."""

    model_config = ConfigDict(extra="forbid")  # a misspelt field is an error, never dropped
    once: ClassVar[bool] = False  # if set, its keys stay taken after the decision too

    def unique_by(self) -> list[tuple[Any, ...]]:
        """There can be one pending proposal for each key. By default, all fields make one key."""
        return [tuple(self._details().values())]

    keys: ClassVar[Any] = _ReleasedKeys()

    def check(self) -> str | None:
        """Asked at approval, which may be days later: a reason to refuse, or None."""
        return None

    def perform(self, idempotency_key: str) -> str:
        """Do it, and return a receipt. After a crash it is called again with the same key."""
        raise NotImplementedError(f"{type(self).__name__} has no perform()")

    def __str__(self) -> str:
        return f"The request ({self._fields_in_words()}) is now waiting for approval by our team."

    def in_words(self) -> str:
        """Names it in the message about the decision: "Your request (…) was approved"."""
        name = self._name().replace("_", " ")
        own_notice = type(self).__str__ is not Action.__str__  # which may be there to hide a field
        return name if own_notice or not self._details() else f"{name}, {self._fields_in_words()}"

    def _fields_in_words(self) -> str:
        return ", ".join(f"{name}: {value}" for name, value in self._details().items())

    # How the ledger stores an action, and how an approval gets it back.

    @classmethod
    def _name(cls) -> str:
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()

    def _details(self) -> dict[str, Any]:
        return self._in_order(self.model_dump(mode="json", by_alias=True, round_trip=True))

    def _in_order(self, details: dict[str, Any]) -> dict[str, Any]:
        return dict(sets_sorted(details, self.model_dump(by_alias=True, round_trip=True)))

    def _keys(self) -> list[tuple[Any, ...]]:
        return list(self.keys() if callable(getattr(self, "keys", None)) else self.unique_by())

    def _ledger_keys(self, domain: str) -> list[tuple[Any, ...]]:
        return [(domain, self._name(), key) for key in self._keys()]

    def _held_while(self) -> str:
        return "pending done denied" if self.once else "pending"

    def _conflict(self, ledger: Any) -> str | None:
        """Why other approvals rule this one out. Asked while nobody else can decide anything."""
        return None

    def _stored(self, **record: Any) -> StoredAction:
        own = {"action": self._name(), "details": self._details(), "notice": str(self)}
        return StoredAction.model_validate(own | record)

    @classmethod
    def _restored(cls, proposal: StoredAction) -> Self | None:
        if proposal.action != cls._name():
            return None
        return cls.model_validate_json(json.dumps(proposal.details))


def as_action(proposal: StoredAction, kinds: Sequence[type[Action]]) -> Action | None:
    """The stored fields, as whichever of these classes stored them."""
    for kind in kinds:
        if action := kind._restored(proposal):
            return action
    return None


def why_not_as_shown(action: Action, proposal: StoredAction) -> str | None:
    """Reading an action back runs its validators again, and they may change what was shown."""
    shown, now = action._in_order(proposal.details), action._details()
    changed = [name for name in shown if name in now and now[name] != shown[name]]
    return (
        f"its field {changed[0]} changes each time that it is read" if changed else _hidden(action)
    )


def hold_to_its_word(action: Action, stored: StoredAction) -> None:
    """Refuse an action that approval would not get back as it is now, before anyone is asked."""
    if problem := _hidden(action) or _lost(action, stored):
        raise InputError(
            f"{type(action).__name__} cannot be proposed, since what ran would not be what the "
            f"approver saw: {problem}. Give it plain fields, and compute them in the tool."
        )


def refuse_unless_plain(kind: type[Action]) -> None:
    """Calling an async function or a generator runs none of it, and would be taken for done."""
    lazy = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
    for name in "perform", "check":
        if any(is_lazy(getattr(kind, name)) for is_lazy in lazy):
            raise InputError(
                f"{kind.__name__}.{name} is async or a generator, so approval would not run it. "
                "Make it a plain method, which may call asyncio.run."
            )


def _lost(action: Action, stored: StoredAction) -> str | None:
    try:
        again = type(action)._restored(type(stored).model_validate_json(stored.model_dump_json()))
    except ValueError as error:
        return f"it cannot be read back: {' '.join(str(error).split())[:300]}"
    assert again  # it was stored under this very class's name
    back = _fields(again)
    for name, value in _fields(action).items():
        if as_held(value) != as_held(back.get(name)):
            return f"its field {name} changes when it is stored and read back"
    return why_not_as_shown(again, stored)


def _hidden(action: Action) -> str | None:
    for name, value in _fields(action).items():
        try:
            as_held(value)
        except ValueError as error:
            return f"its field {name} cannot be shown: {error}"
    return None


def _fields(action: Action) -> dict[str, Any]:
    return dict(iter(action))  # not dict(action), which a subclass's `keys` would break
