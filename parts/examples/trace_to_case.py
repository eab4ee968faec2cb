"""Drafts a case from a stored run: python -m parts.examples.trace_to_case [TICKET_ID]

The draft expects what happened, right or wrong. Change it to what should have happened.
"""

import json
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from agent.model import Json
from agent.options import exit_status
from agent.run import FORMAT_VERSION, Run
from tools.files import InputError, check_version, reading, validate


def draft_case(run: Run) -> Json:
    return {
        "case_id": run.ticket_id,
        "ticket": run.ticket.model_dump(exclude_defaults=True),
        "expected_trajectory": run.trajectory,
        "expected_outcome": "resolved" if run.outcome == "error" else run.outcome,
        "expected_max_steps": run.steps or 0,
        "policy_checks": [f"Was this reply right? {run.reply}"],
    }


def latest_run(traces: Path, ticket_id: str | None = None) -> Run:
    with reading(traces):
        lines = traces.read_text(encoding="utf-8-sig").split("\n")
        for row in map(json.loads, filter(str.strip, reversed(lines))):
            version = row.get("version") if isinstance(row, dict) else None
            check_version(traces, version, FORMAT_VERSION)
            if ticket_id in (None, row.get("ticket_id")):
                return validate(Run, row, str(traces))
    raise InputError(f"{traces} holds no run of {ticket_id or 'any ticket'}.")


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser("python -m parts.examples.trace_to_case", description=__doc__)
    parser.add_argument("ticket_id", nargs="?", help="default: the latest run")
    parser.add_argument("--state", type=Path, default=Path(".support-agent"), help="as for `run`")
    options = parser.parse_args(argv)

    def show() -> int:
        run = latest_run(options.state / "traces.jsonl", options.ticket_id)
        print(json.dumps([draft_case(run)], indent=2))
        return 0

    return exit_status(show)


if __name__ == "__main__":
    sys.exit(main())
