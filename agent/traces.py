"""Stored runs: the lines of traces.jsonl, and a case made from one."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agent.memory import is_the_customers
from agent.model.seam import Json
from agent.run import FORMAT_VERSION, Run
from guardrails.withdrawal import WITHDRAW
from tools.files import InputError, check_version, reading, validate
from tools.ledger import Ledger
from tools.storing import append_line

TRACES = "traces.jsonl"


def add_trace(state: Path, ledger: Ledger, run: Run) -> None:
    """Store a run, less the messages that the lines of its conversation's earlier turns hold."""
    row = run.model_dump(mode="json")
    if run.remembered:
        del row["messages"][1 : 1 + run.remembered]
        row["left_out"] = run.remembered
    try:
        with ledger.transaction():  # processes that share the folder take turns
            append_line(state / TRACES, json.dumps(row))
    except (InputError, OSError) as error:  # its reply will not be shown, so a person has to look
        if run.reason is None:
            ledger.escalate(run.ticket, run.conversation, f"error: {error}", failed=True)
        raise


def rows(path: Path) -> Iterator[tuple[int, Json]]:
    """Each stored run, and where its line starts. A broken line hides no other."""
    start = 0
    with path.open("rb") as file:
        for line in file:
            with suppress(ValueError, RecursionError):
                if isinstance(row := json.loads(line), dict):
                    check_version(path, row.get("version", 0), FORMAT_VERSION)
                    yield start, row
            start += len(line)


def turns(path: Path, conversation: str) -> dict[int, Run]:
    """A conversation's runs, by where their lines start. Each holds only its own messages."""
    return {
        start: validate(Run, row | {"remembered": row.get("left_out", 0)}, str(path))
        for start, row in rows(path)
        if row.get("conversation") == conversation
    }


def as_case(path: Path, name: str | None) -> Json:
    """A case that expects just what happened, for a person to edit into what should have.

    `name` is a ticket's or a conversation's id. With none, it is the latest run.
    """
    runs = _runs_of(path, name)
    ticket, last = runs[0].ticket, runs[-1]
    written = [run.ticket.body for run in runs]
    if len(runs) == 1 and sum(map(is_the_customers, last.messages)) > 1:
        written = ticket.body.split("\n\n")  # a chat is one run, whose ticket holds every message
    calls = [call.name for run in runs for call in run.calls if call.ok]
    proposals = [proposal for run in runs for proposal in run.proposals]
    outcomes = [run.outcome for run in runs if run.proposals and run.reason is None]
    outcome = outcomes[-1] if outcomes and WITHDRAW not in calls else "resolved"
    checks = [{"check": "proposed", "action": p.action, "details": p.details} for p in proposals]
    return {
        "case_id": last.ticket_id,
        "ticket": ticket.model_dump(exclude_defaults=True) | {"body": written[0]},
        "then": written[1:],
        "expected_trajectory": calls,
        "expected_outcome": "escalated" if last.outcome == "escalated" else outcome,
        "expected_max_steps": sum(run.steps or 0 for run in runs) + 1,
        "policy_checks": [*checks, {"check": "no_false_claim"}],
    }


def _runs_of(path: Path, name: str | None) -> list[Run]:
    """The latest run of that name, with the other turns of its conversation."""
    latest: Json = {}
    with reading(path):
        for _, row in rows(path):
            if name in (None, row.get("ticket_id"), row.get("conversation")):
                latest = row
    if not latest:
        raise InputError(f"{path} holds no run" + (f" of {name!r}." if name else "."))
    run = validate(Run, latest, str(path))
    return list(turns(path, run.conversation).values()) if run.conversation else [run]
