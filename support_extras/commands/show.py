"""`support-agent show`: a stored run, as it looked while it ran, and where its time went."""

import json
from argparse import Namespace
from contextlib import closing, suppress
from itertools import zip_longest
from pathlib import Path

from agent.loop import Message
from agent.model import Json, text_of
from agent.run import Run
from agent.terminal import field, show_message, show_proposal, show_run, warn
from guardrails.claims import NOT_SENT
from support_extras.commands._traces import rows
from support_extras.commands.desk import open_ledger
from support_extras.commands.widgets import show_ticket
from support_extras.pages.steps import page
from tools.files import InputError, validate
from tools.storing import replace_text

_MISSHAPEN = (LookupError, TypeError, AttributeError)


def main(options: Namespace) -> int:
    path = options.file or options.state / "traces.jsonl"
    row, manifest = _find(path, options.id, options.nth)
    run = validate(Run, row.get("run", row), str(path))
    if html := options.html:
        _write_page(html, path, run, row if "run" in row else {}, manifest)
    if options.json:
        print(json.dumps(run.model_dump()))
    if options.json or html:
        return 0
    show_ticket(run.ticket)
    try:
        _show_steps(run)
    except _MISSHAPEN:
        raise InputError("This run's messages are not in the Chat Completions format.") from None
    show_run(run)
    if not options.file and (options.state / "ledger.sqlite").exists():
        with closing(open_ledger(options.state)) as ledger, suppress(InputError):
            run.proposals = [ledger.get(proposal.id) for proposal in run.proposals]  # as of now
    for proposal in run.proposals:
        show_proposal(proposal)
    times = [f"{run.seconds:.2f} s in all, from {run.started_at}"] if run.seconds else []
    if run.usage:
        times.append("model: " + ", ".join(f"{call.seconds:.2f} s" for call in run.usage))
    times += [f"{c.name}: {c.seconds * 1000:.1f} ms" for c in run.calls if c.seconds is not None]
    if times:
        field("Time", "\n".join(times), "dim")
    return 0


def _find(path: Path, id: str | None, nth: int | None) -> tuple[Json, Json]:
    """The line that holds the run, and the file's manifest if it has one."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    found, manifest, count, hint = Json(), Json(), 0, ""
    for _, row in rows(path):
        manifest = row.get("manifest", manifest)
        run = row.get("run", row)  # an eval's result holds its run
        ids = (None, row.get("case_id"), run.get("ticket_id")) if isinstance(run, dict) else ()
        if id in ids and "ticket" in run:
            found, count = row, count + 1
            if count == nth:
                break
        elif "key" in row and "reply" in row:
            hint = " A recording or a log has replies but no messages: replay it with --out FILE."
    if count < (nth or 1):
        only = f"only {count} run{'s' * (count > 1)}" if count else "no run"
        raise InputError(f"{path} holds {only} of {id or 'any ticket'}.{hint}")
    return found, manifest


def _write_page(out: Path, source: Path, run: Run, result: Json, manifest: Json) -> None:
    if out.exists() and out.samefile(source):
        raise InputError(f"--html would overwrite {source}, which holds the run.")
    if out.suffix.lower() not in (".html", ".htm"):  # so no slip replaces a ledger or a result
        raise InputError(f"--html: expected a name that ends in .html, got {out}.")
    try:
        html = page(run, result, manifest)
    except _MISSHAPEN as error:
        raise InputError(f"{source}: this run is not in the format we store: {error!r}") from None
    replace_text(out, html)
    warn(f"Wrote {out}. Open it in a browser.")


def _show_steps(run: Run) -> None:
    messages = [message for message in run.messages if message["role"] != "system"][1:]
    for message, after in zip_longest(messages, messages[1:]):
        if _from_customer(message):
            field("You", text_of(message))
            continue
        show_message(message)
        if after and _from_customer(after):  # so this was sent: an earlier reply of a chat
            field("Reply", text_of(message), "bold")
    # An outside agent stores no messages, but the gate saw its calls.
    for call in [] if run.messages else run.calls:
        field("Action", f"{call.name} {call.arguments}", "cyan")
        field("Observation", call.observation)


def _from_customer(message: Message) -> bool:
    return message["role"] == "user" and not text_of(message).startswith(NOT_SENT)
