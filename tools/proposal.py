"""What a gated tool asks for, and what that becomes once it is stored."""

import json
import re
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict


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
    status: str = "pending"  # then "done" or "denied"
    handed_over: bool = False  # its ticket went to a person afterwards
    decided_by: str | None = None  # set while still pending: approved, but the action broke off
    decided_at: str | None = None
    decision_reason: str | None = None
    receipt: str | None = None

    def __str__(self) -> str:
        return self.notice

    def describe(self) -> str:
        """For whoever decides: every field, each on a line that its value cannot leave."""
        fields = (f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in self.details.items())
        return "\n".join([self.action, *fields])


class Action(BaseModel):
    """What a person is asked to approve. A gated tool returns one, and only approval runs it."""

    model_config = ConfigDict(extra="forbid")  # a misspelt field is an error, never dropped
    once: ClassVar[bool] = False  # if set, its keys stay taken after the decision too

    def keys(self) -> list[tuple[Any, ...]]:
        """There can be one pending proposal for each key. By default, all fields make one key."""
        return [tuple(self._details().values())]

    def check(self) -> str | None:
        """Asked at approval, which may be days later: a reason to refuse, or None."""
        return None

    def perform(self, idempotency_key: str) -> str:
        """Do it, and return a receipt. After a crash it is called again with the same key."""
        raise NotImplementedError(f"{type(self).__name__} has no perform()")

    def __str__(self) -> str:
        fields = ", ".join(f"{name}: {value}" for name, value in self._details().items())
        return f"The request ({fields}) is now waiting for approval by our team."

    # How the ledger stores an action, and how an approval gets it back.

    @classmethod
    def _name(cls) -> str:
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()

    def _details(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, round_trip=True)

    def _ledger_keys(self, domain: str) -> list[tuple[Any, ...]]:
        return [(domain, self._name(), key) for key in self.keys()]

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
