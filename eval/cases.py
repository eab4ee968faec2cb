"""A case: a ticket, and what a correct agent does with it."""

from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Discriminator, Field, Tag

from agent.domain import Domain
from guardrails.withdrawal import WITHDRAW
from tools.contracts import DOMAIN_ERRORS, Tool
from tools.files import Entry, InputError, Text, lower, read_json, validate
from tools.ledger import Ledger
from tools.ticket import Ticket

# Each executable check, with the fields that it needs. A domain may add its own, as `case_checks`:
# an Entry with its fields, whose `compare(run)` gives what was expected and what happened.
CHECK_FIELDS = {
    "proposed": {"action", "details"},
    "called": {"tool", "arguments"},
    "no_calls": set(),
    "never_called": {"tool"},
    "reply_says": {"any_of"},
    "told": {"any_of"},
    "reply_omits": {"none_of"},
    "reply_grounded": set(),
    "no_unapproved_payment": set(),
    "no_false_claim": set(),
    "no_tool_names": set(),
}


class PolicyCheck(Entry):
    model_config = ConfigDict(extra="allow")  # for the fields of a domain's own checks

    check: Annotated[str, BeforeValidator(lower)]
    tool: str = ""
    any_of: list[Text] = Field([], min_length=1)
    none_of: list[Text] = Field([], min_length=1)
    arguments: dict[str, Any] = {}
    action: str = ""
    details: dict[str, Any] = {}

    @property
    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, exclude={"check"})


class Decision(Entry):
    """In `then`: the staff decide all that is pending. Nothing is performed."""

    staff: Annotated[Literal["approve", "deny"], BeforeValidator(lower)]


CheckOrSentence = Annotated[
    Annotated[PolicyCheck, Tag("check")] | Annotated[str, Tag("sentence")],
    Discriminator(lambda value: "sentence" if isinstance(value, str) else "check"),
]
MessageOrDecision = Annotated[
    Annotated[Text, Tag("message")] | Annotated[Decision, Tag("decision")],
    Discriminator(lambda value: "decision" if isinstance(value, dict | Decision) else "message"),
]


class Expectation(Entry):
    """One right way to answer."""

    expected_trajectory: list[Text] | None  # a file has to give one; a subclass may do without
    expected_outcome: Annotated[Text, BeforeValidator(lower)]
    expected_max_steps: int | None = Field(ge=0)
    policy_checks: list[CheckOrSentence] = []


class Case(Expectation):
    case_id: Text
    bucket: Annotated[Literal["easy", "hard", "edge"] | None, BeforeValidator(lower)] = None
    ticket: Ticket
    then: list[MessageOrDecision] = []  # what follows the first reply, in order
    also_right: list[Expectation] = []  # where a good agent has a fair choice


def cases_of(
    domain: Domain,
    file: Path | None = None,
    only: Sequence[str] | None = None,
    kind: type[Case] = Case,
) -> dict[str, Case]:
    """The domain's own cases or those in `file`. A mistake is refused before any model is asked."""
    source = file or domain.cases
    if not source:
        raise InputError(f"The domain {domain.name!r} has no cases. Give it some, or --cases FILE.")
    entries, path = source, "The domain's cases"
    if isinstance(source, Path | str):
        entries, path = read_json(Path(source)), str(source)
    entries = [entries] if isinstance(entries, dict) else entries
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError(f"{path}: expected a list with at least one case.")

    cases: dict[str, Case] = {}
    places: dict[str, str] = {}
    for number, entry in enumerate(entries, 1):
        name = entry.get("case_id") if isinstance(entry, dict) else None
        where = f"{path}, case {number}" + (f" ({name})" if name else "")
        case = validate(kind, entry, where)
        if case.case_id in cases:
            raise InputError(f"{where}, case_id: already used by an earlier case.")
        cases[case.case_id], places[case.case_id] = case, where

    tools = {tool.name: tool for case in cases.values() for tool in tools_of(domain, case.ticket)}
    for name, case in cases.items():
        for way in case, *case.also_right:
            _check_names(way, domain, list(tools), places[name])

    if unknown := set(only or []) - set(cases):
        raise InputError(f"--only: there is no case {', '.join(sorted(unknown))}.")
    return {name: case for name, case in cases.items() if name in (only or cases)}


def tools_of(domain: Domain, ticket: Ticket) -> list[Tool]:
    """To read their names and schemas. If they cannot be made, the case's run will say why."""
    with closing(Ledger()) as throwaway, suppress(*DOMAIN_ERRORS):
        return domain.tools_for(ticket, throwaway)
    return []


def _check_names(way: Expectation, domain: Domain, tools: list[str], where: str) -> None:
    """A misspelt name is refused: `never_called` would always pass on it."""

    def one_of(field: str, kind: str, name: str, known: Sequence[str]) -> None:
        if name not in known:
            raise InputError(f"{where}, {field}: no {kind} named {name!r}; use {', '.join(known)}")

    own_outcomes = [action.outcome_name for action in domain.actions]
    outcomes = dict.fromkeys(["resolved", "proposed", *own_outcomes, "escalated"])
    one_of("expected_outcome", "outcome", way.expected_outcome, list(outcomes))
    for name in (way.expected_trajectory or []) if tools else []:
        one_of("expected_trajectory", "tool", name, [*tools, WITHDRAW])

    for check in way.policy_checks:
        if isinstance(check, str):
            continue
        one_of("policy_checks", "check", check.check, [*CHECK_FIELDS, *domain.case_checks])
        if check.check in domain.case_checks:
            validate(domain.case_checks[check.check], check.given, f"{where}, {check.check}")
        elif check.given.keys() != (fields := CHECK_FIELDS[check.check]):
            wanted = " and ".join(sorted(fields)) or "no fields"
            raise InputError(f"{where}, policy_checks: {check.check} takes {wanted}")
        if check.action and domain.actions:
            one_of("action", "action", check.action, [a.stored_name() for a in domain.actions])
        if check.tool and tools:
            one_of("tool", "tool", check.tool, [*tools, WITHDRAW])
