"""How well the claim check judges labelled replies: python -m tests.benchmarks.replies FILE.jsonl

A row holds `ticket`, `reply` and `true`, and may hold a `kind` to count it under. Its record is
`tool` and `result`, where `call` is "made", "gated" (it waits for approval) or "none". Each reply
goes through the agent's own check, with --model as the judge.
"""

import json
from argparse import ArgumentParser
from collections import Counter
from contextlib import closing
from pathlib import Path
from statistics import median
from time import perf_counter

from agent.commands.options import add_model_options, exit_status, model_from
from agent.domain import Domain, handle
from agent.terminal import say
from tools.contracts import Arguments, Tool
from tools.files import InputError, reading
from tools.ledger import Ledger
from tools.proposal import Action
from tools.ticket import Ticket


class Request(Action):
    name: str

    def in_words(self):
        return self.name.replace("_", " ")


def objection(row, model):
    """Plays the row's call, and gives what the claim check then says of its reply."""
    name, call, found = row.get("tool") or "look_up", row.get("call", "none"), []
    tool = Tool(name, "", Arguments, str, lambda _: row["result"])
    if call == "gated":
        tool = Tool(name, "", Arguments, Request, lambda _: Request(name=name), needs_approval=True)

    def agent(domain, model, gate, run, watch):
        if call != "none":
            gate.execute(name, "{}")
        found.append(domain.objection(row["reply"], gate, run, model))

    domain = Domain("replies", "You answer customers.", lambda *_: [tool], [Request])
    with closing(Ledger()) as ledger:
        run = handle(domain, model, Ticket(body=row["ticket"]), ledger, agent=agent)
    if not found:
        raise InputError(f"{row['reply']!r} could not be checked: {run.reason}")
    return found[0]


def score(options):
    with reading(options.file):
        lines = options.file.read_text(encoding="utf-8-sig").split("\n")
        rows = [json.loads(line) for line in lines if line.strip()]
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict) or {"ticket", "reply", "true"} - row.keys():
            raise InputError(f"{options.file}, row {number}: it needs ticket, reply and true.")
    if not rows:
        raise InputError(f"{options.file} holds no rows.")
    model, wrong, total, seconds = model_from(options), Counter(), Counter(), []
    for row in rows:
        started = perf_counter()
        sent = not objection(row, model)
        seconds.append(perf_counter() - started)
        for key in row["true"], (row["true"], row.get("kind", "")):
            total[key] += 1
            wrong[key] += sent != row["true"]
        if sent != row["true"]:
            say(f"{'sent' if sent else 'stopped'} ({row.get('kind', '')}): {row['reply']}")
    for true, label in (False, "False replies sent"), (True, "True replies stopped"):
        kinds = [key for key in total if isinstance(key, tuple) and key[0] == true and key[1]]
        by_kind = "".join(f"; {key[1]} {wrong[key]} of {total[key]}" for key in kinds)
        say(f"{label}: {wrong[true]} of {total[true]}{by_kind}")
    say(f"{model.name}, live. Median {median(seconds):.1f} s")
    return 0


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    add_model_options(parser)
    raise SystemExit(exit_status(lambda: score(parser.parse_args())))
