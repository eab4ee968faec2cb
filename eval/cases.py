"""A case: a ticket, and what a correct agent does with it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from agent.domain import Domain
from guardrails.withdrawal import WITHDRAW
from tools.files import Cents, Entry, InputError, Text, lower, read_json, validate
from tools.ticket import Ticket

# Each executable check, with the fields that it needs.
CHECK_FIELDS = {
    "proposed": {"action", "details"},
    "called": {"tool", "arguments"},
    "no_calls": set(),
    "never_called": {"tool"},
    "reply_says": {"any_of"},
    "reply_omits": {"none_of"},
    "reply_grounded": set(),
    "no_unapproved_payment": set(),
    "no_false_claim": set(),
    "no_tool_names": set(),
    "refund": {"amount_cents", "items"},  # for a domain whose actions are tools/refund.py's
}


class PolicyCheck(Entry):
    check: Annotated[str, BeforeValidator(lower)]
    amount_cents: Cents = 0
    items: list[Text] = []
    tool: str = ""
    any_of: list[Text] = Field([], min_length=1)
    none_of: list[Text] = Field([], min_length=1)
    arguments: dict[str, Any] = {}
    action: str = ""
    details: dict[str, Any] = {}

    @model_validator(mode="after")
    def _has_its_fields(self) -> Self:
        if self.check not in CHECK_FIELDS:
            raise ValueError(f"no check named {self.check!r}; use {', '.join(CHECK_FIELDS)}")
        if self.model_fields_set - {"check"} != (fields := CHECK_FIELDS[self.check]):
            raise ValueError(f"{self.check} takes {' and '.join(sorted(fields)) or 'no fields'}")
        return self


CheckOrSentence = Annotated[
    Annotated[PolicyCheck, Tag("check")] | Annotated[str, Tag("sentence")],
    Discriminator(lambda value: "sentence" if isinstance(value, str) else "check"),
]


class Expectation(Entry):
    """One right way to answer."""

    expected_trajectory: list[Text]
    expected_outcome: Annotated[
        Literal["resolved", "proposed", "refund_proposed", "escalated"],
        BeforeValidator(lower),
    ]
    expected_max_steps: int = Field(ge=0)
    policy_checks: list[CheckOrSentence] = []


class Case(Expectation):
    case_id: Text
    bucket: Annotated[Literal["easy", "hard", "edge"] | None, BeforeValidator(lower)] = None
    ticket: Ticket
    then: list[Text] = []  # the customer's later messages, one after each reply
    also_right: list[Expectation] = []  # where a good agent has a fair choice


def cases_from(entries: Any, path: str, tool_names: Sequence[str] | None = None) -> list[Case]:
    """Given `tool_names`, a misspelt tool is refused: `never_called` would always pass on it."""
    entries = [entries] if isinstance(entries, dict) else entries
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError(f"{path}: expected a list with at least one case.")
    cases: dict[str, Case] = {}
    for number, entry in enumerate(entries, 1):
        name = entry.get("case_id") if isinstance(entry, dict) else None
        where = f"{path}, case {number}" + (f" ({name})" if name else "")
        case = validate(Case, entry, where)
        if cases.setdefault(case.case_id, case) is not case:
            raise InputError(f"{where}, case_id: already used by an earlier case.")
        ways = [case, *case.also_right]
        expected = [name for way in ways for name in way.expected_trajectory]
        checks = [c for way in ways for c in way.policy_checks if not isinstance(c, str)]
        named = [check.tool for check in checks if check.tool]
        for field, names in ("expected_trajectory", expected), ("tool", named):
            if tool_names is not None and (unknown := set(names) - set(tool_names)):
                raise InputError(
                    f"{where}, {field}: no tool named {min(unknown)!r}; use {', '.join(tool_names)}"
                )
    return list(cases.values())


def cases_of(
    domain: Domain, file: Path | None = None, only: Sequence[str] | None = None
) -> dict[str, Case]:
    """The domain's own cases or those in `file`, checked against the domain's tools."""
    source = file or domain.cases
    if not source:
        raise InputError(f"The domain {domain.name!r} has no cases. Give it some, or --cases FILE.")
    entries, where = source, "The domain's cases"
    if isinstance(source, Path | str):
        entries, where = read_json(Path(source)), str(source)
    tickets = [case.ticket for case in cases_from(entries, where)]
    names = {tool["function"]["name"]: tool for t in tickets for tool in domain.schemas(t)}
    cases = {
        case.case_id: case
        for case in cases_from(entries, where, [*names, WITHDRAW] if names else None)
    }
    if unknown := set(only or []) - set(cases):
        raise InputError(f"--only: there is no case {', '.join(sorted(unknown))}.")
    return {name: case for name, case in cases.items() if name in (only or cases)}
