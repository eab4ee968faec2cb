"""`support-agent show`: a stored run, as it looked while it ran, and where its time went."""

import json
from argparse import Namespace
from contextlib import closing, suppress
from pathlib import Path

from agent.model import Json
from agent.run import Run
from agent.terminal import field, show_proposal, show_steps
from agent.traces import TRACES, rows, turns
from support_extras.pages import write_page
from support_extras.pages.steps import grade, page
from tools.files import InputError, validate
from tools.ledger import open_ledger


def main(options: Namespace) -> int:
    path = options.file or options.state / TRACES
    row, start, manifest = _find(path, options.id, options.nth)
    result = row if "run" in row else {}  # an eval's result holds its run
    runs = [validate(Run, row.get("run", row), str(path))]
    if runs[0].conversation and not result:
        runs = [run for at, run in turns(path, runs[0].conversation).items() if at <= start]
    try:
        if options.html:
            write_page(options.html, page(_as_the_model_read_it(runs), result, manifest))
        if options.json:
            print(json.dumps(_as_the_model_read_it(runs).model_dump()))
        if not options.json and not options.html:
            _show(runs, result, options)
    except (LookupError, TypeError, AttributeError) as error:
        problem = "this run is not in the Chat Completions format that we store"
        raise InputError(f"{path}: {problem}: {error!r}") from None
    return 0


def _find(path: Path, id: str | None, nth: int | None) -> tuple[Json, int, Json]:
    """The line that holds the run, where it starts, and the file's manifest if it has one."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    found, manifest, count, hint = (Json(), 0), Json(), 0, ""
    for start, row in rows(path):
        manifest = row.get("manifest", manifest)
        run = row["run"] if isinstance(row.get("run"), dict) else row
        ids = (None, row.get("case_id"), run.get("ticket_id"), run.get("conversation"))
        if id in ids and "ticket" in run:
            found, count = (row, start), count + 1
            if count == nth:
                break
        elif "key" in row and "reply" in row:
            hint = " A recording or a log has replies but no messages: replay it with --out FILE."
    if count < (nth or 1):
        only = {0: "no run", 1: "only 1 run"}.get(count, f"only {count} runs")
        raise InputError(f"{path} holds {only} of {id or 'any ticket'}.{hint}")
    return *found, manifest


def _as_the_model_read_it(runs: list[Run]) -> Run:
    """The last turn, with the earlier turns' messages that its line leaves out."""
    history: list[Json] = []
    for run in runs:
        history[run.remembered :] = [m for m in run.messages if m["role"] != "system"]
    prompts = [m for turn in runs for m in turn.messages if m["role"] == "system"]
    return run.model_copy(update={"messages": prompts[-1:] + history}) if run.remembered else run


def _show(runs: list[Run], result: Json, options: Namespace) -> None:
    field("Ticket", runs[-1].ticket_id, "bold")
    for run in runs:
        if not run.messages:  # as when another agent answered
            field("Customer", run.ticket.text)
        show_steps(run)
    if result:
        box = grade(result)
        field("Eval", f"{box.text}\n{box.aside}".strip(), "red" if box.failed else "")

    proposals = [proposal for run in runs for proposal in run.proposals]
    if not options.file and (options.state / "ledger.sqlite").exists():
        with closing(open_ledger(options.state)) as ledger, suppress(InputError):
            proposals = [ledger.get(proposal.id) for proposal in proposals]  # as of now
    for proposal in proposals:
        show_proposal(proposal)

    times = [f"{run.seconds:.2f} s in all, from {run.started_at}"] if run.seconds else []
    if run.usage:
        times.append("model: " + ", ".join(f"{call.seconds:.2f} s" for call in run.usage))
    times += [f"{c.name}: {c.seconds * 1000:.1f} ms" for c in run.calls if c.seconds is not None]
    if times:
        field("Time", "\n".join(times), "dim")
