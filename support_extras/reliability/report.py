"""`support-eval report`: how often a run passed, how it failed and what it cost."""

import json
from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from agent.model import Json
from support_extras.pages import write_page
from support_extras.reliability import costs
from support_extras.reliability.failures import ERROR, class_of
from support_extras.reliability.load import load
from support_extras.reliability.page import page
from support_extras.reliability.stats import interval, pass_k
from support_extras.reliability.study import Study
from support_extras.reliability.tables import Table, as_text, show, some_of, with_interval


def main(argv: Sequence[str]) -> int:
    parser = ArgumentParser(
        "support-eval report", description="Pass^k, failures by class, cost and time of one run."
    )
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="results of support-eval --out, or of tau-bench")
    add("--json", action="store_true", help="print one JSON object")
    add("--html", type=Path, metavar="OUT", help="also write a page that holds every trace")
    costs.add_prices(parser)
    options = parser.parse_args(argv)
    study = load(options.file)
    figures = report(study, options.prices)
    if options.html:
        write_page(options.html, page(options.file.resolve().name, study, figures, tables(figures)))
    if options.json:
        print(json.dumps(figures))
    else:
        show(tables(figures))
    return 0


def report(study: Study, prices: Sequence[float] = costs.PRICES) -> Json:
    groups, tally = defaultdict(list), Counter[tuple[int, int]]()
    for task, trials in study.by_task.items():
        groups[trials[0].bucket].append(task)
        tally[len(trials), sum(study.passed[task])] += 1
    failures = Counter(filter(None, map(class_of, study.trials)))
    return {
        **curve(study, list(study.by_task)),
        "trials": len(study.trials),
        "passed": len(study.trials) - failures.total(),
        "errors": failures[ERROR],
        "groups": {name: curve(study, tasks) for name, tasks in groups.items() if name},
        "times_passed": {
            str(n): [tally[n, passes] for passes in range(n + 1)]
            for n in sorted({n for n, _ in tally})
        },
        "failures": dict(failures.most_common()),
        "per_trial": costs.per_trial(study.trials, prices),
        "prices": dict(zip(("cached", "uncached", "output"), prices, strict=True)),
        "notes": _notes(study),
        "timing_notes": study.timing_notes,
        "manifest": study.manifest,
    }


def curve(study: Study, tasks: list[str]) -> Json:
    figures: Json = {"tasks": len(tasks), "pass_k": {}, "intervals": {}}
    for k in range(1, study.most_k + 1):
        scores = [pass_k(study.passed[task], k) for task in tasks]
        low, high = interval(scores)
        figures["pass_k"][str(k)] = fmean(scores)
        figures["intervals"][str(k)] = {"low": low, "high": high}
    return figures


def tables(figures: Json) -> list[Table]:
    groups = [("all", figures), *figures["groups"].items()]
    groups = groups[1:] if [g["tasks"] for _, g in groups[1:]] == [figures["tasks"]] else groups
    counts = "tasks: {tasks}, trials: {trials}, passed: {passed}, errors: {errors}"
    return [
        Table(
            ["Reliability", *(f"{name} ({group['tasks']})" for name, group in groups)],
            [
                [
                    f"Pass^{k}",
                    *(with_interval(g["pass_k"][k], g["intervals"][k]) for _, g in groups),
                ]
                for k in figures["pass_k"]
            ],
            [f"With 95% intervals. In all, {counts.format(**figures)}.", *figures["notes"]],
        ),
        Table(
            ["Times passed", "Tasks"],
            [
                [f"{passes} of {n}", str(count)]
                for n, tally in figures["times_passed"].items()
                for passes, count in enumerate(tally)
            ],
        ),
        Table(
            ["Failure class", "Trials"],
            [[name, str(count)] for name, count in figures["failures"].items()] or [["none", "0"]],
        ),
        Table(
            ["Per trial", ""],
            costs.rows_of(figures),
            [price_note(figures), *(f"Timings: {note}." for note in figures["timing_notes"])],
        ),
        Table(
            ["Manifest", ""],
            [[k, as_text(v)] for k, v in figures["manifest"].items() if v not in (None, "", {})],
        ),
    ]


def price_note(figures: Json) -> str:
    formula = " + ".join(f"{price:g} x {kind}" for kind, price in figures["prices"].items())
    return f"Means, unless named. Cost is ({formula}) / 1e6."


def _notes(study: Study) -> list[str]:
    """Whatever makes the score mean less than it seems to."""
    counts = {task: len(trials) for task, trials in study.by_task.items()}
    most, fewest, notes = max(counts.values()), study.most_k, []
    if partly := list(dict.fromkeys(t.case_id for t in study.trials if t.not_checked)):
        notes.append(
            f"What was not checked fails no trial. The tasks with such a check: {some_of(partly)}."
        )
    if fewest < most:
        short = some_of([task for task, count in counts.items() if count == fewest])
        notes.append(
            f"Trials are uneven, {fewest} to {most} a task, so k stops at {fewest}. "
            f"The tasks with {fewest}: {short}."
        )
    elif most < study.planned_trials:
        notes.append(f"Only {most} of {study.planned_trials} planned trials were run.")
    if unrun := [task for task in study.planned if task not in counts]:
        notes.append(f"Left out, since never run: {len(unrun)} of the tasks ({some_of(unrun)}).")
    if study.ungraded:
        notes.append(f"Left out, since their answers are withheld: {study.ungraded} of the tasks.")
    if broken := list(dict.fromkeys(t.case_id for t in study.trials if class_of(t) == ERROR)):
        notes.append(f"Errors count as failures. The tasks with one: {some_of(broken)}.")
    if repeats := len(study.trials) - len({(t.case_id, t.trial) for t in study.trials}):
        notes.append(f"{repeats} trials repeat a trial's number. Copies would flatter Pass^k.")
    return notes
