"""`support-eval compare`: is B better than A, or was it luckier?"""

import json
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from agent.model import Json
from support_extras.pages import write_page
from support_extras.reliability import costs
from support_extras.reliability.comparison_page import page
from support_extras.reliability.load import load
from support_extras.reliability.report import price_note, report
from support_extras.reliability.stats import FEWEST_CHANGES, could_be_noise, paired_interval
from support_extras.reliability.study import Study
from support_extras.reliability.tables import (
    Paired,
    Table,
    as_text,
    difference_cells,
    show,
    some_of,
)
from tools.files import InputError


def main(argv: Sequence[str]) -> int:
    parser = ArgumentParser(
        "support-eval compare", description="Compare two runs of the same tasks, task by task."
    )
    add = parser.add_argument
    add("a", type=Path, metavar="A", help="results of support-eval --out, or of tau-bench")
    add("b", type=Path, metavar="B", help="the same for the other run; differences are B - A")
    add("--json", action="store_true", help="print one JSON object")
    add("--html", type=Path, metavar="OUT", help="also write a page with both runs' traces")
    add("--seed", type=int, default=0, metavar="N", help="of the bootstrap (default: 0)")
    costs.add_prices(parser)
    options = parser.parse_args(argv)
    a, b = load(options.a), load(options.b)
    figures = compare(a, b, options.prices, options.seed)
    if options.html:
        names = {"A": str(options.a), "B": str(options.b)}
        write_page(options.html, _as_page(names, {"A": a, "B": b}, figures))
    if options.json:
        print(json.dumps(figures))
    else:
        show([Table([], [], [f"A: {options.a}", f"B: {options.b}"]), *tables(figures)])
    return 0


def compare(a: Study, b: Study, prices: Sequence[float] = costs.PRICES, seed: int = 0) -> Json:
    require_same_tasks(a, b)
    pass_k = {str(k): difference(a, b, k, seed) for k in range(1, min(a.most_k, b.most_k) + 1)}
    before, after = a.scores(1), b.scores(1)
    flipped = [task for task in before if before[task] != after[task]]
    flipped.sort(key=lambda task: after[task] - before[task])
    return {
        "tasks": len(before),
        "pass_k": pass_k,
        "verdict": _verdict(pass_k) + _other_customer(a, b),
        "flipped": [
            {
                "task": task,
                "better": "b" if after[task] > before[task] else "a",
                "a": {"passed": sum(a.passed[task]), "trials": len(a.passed[task])},
                "b": {"passed": sum(b.passed[task]), "trials": len(b.passed[task])},
            }
            for task in flipped
        ],
        "manifest_differences": {
            key: {"a": a.manifest.get(key), "b": b.manifest.get(key)}
            for key in a.manifest | b.manifest
            if a.manifest.get(key) != b.manifest.get(key)
        },
        "a": report(a, prices),
        "b": report(b, prices),
    }


def require_same_tasks(a: Study, b: Study) -> None:
    one, other = a.by_task, b.by_task
    hashes = {task: (a.planned[task], b.planned[task]) for task in one if task in other}
    changed = [task for task, pair in hashes.items() if all(pair) and pair[0] != pair[1]]
    problems = {
        "Run only in A": [task for task in one if task not in other],
        "Run only in B": [task for task in other if task not in one],
        "Under the same id but changed": changed,
    }
    if found := [f"{what}: {some_of(tasks)}." for what, tasks in problems.items() if tasks]:
        raise InputError(f"The runs' tasks differ, so they cannot be paired. {' '.join(found)}")


def difference(a: Study, b: Study, k: int, seed: int = 0) -> Json:
    """B - A at one k. Tasks are sorted, so that the order in a file does not move the interval."""
    before, after = ([score for _, score in sorted(s.scores(k).items())] for s in (a, b))
    # Rounded, so that what is left of 1/3 + 2/3 - 1 never counts as above or below zero.
    low, high, gap = (
        round(value, 12) + 0.0
        for value in (*paired_interval(before, after, seed), fmean(after) - fmean(before))
    )
    changed = sum(x != y for x, y in zip(before, after, strict=True))
    return {
        "a": fmean(before),
        "b": fmean(after),
        "difference": gap,
        "low": low,
        "high": high,
        "tasks_changed": changed,
        "could_be_noise": could_be_noise(low, high, changed),
    }


def tables(figures: Json) -> list[Table]:
    a, b = figures["a"], figures["b"]
    counts = "{passed} of {trials} trials passed; errors: {errors}."

    def of_each(key: str, form: str = "{}") -> list[str]:
        return [f"{n}: {form.format(note)}" for n, run in (("A", a), ("B", b)) for note in run[key]]

    return [
        Table(
            [f"Tasks: {figures['tasks']}", "A", "B", "B - A", "95% interval", ""],
            [
                [f"Pass^{k}", f"{gap['a']:.3f}", f"{gap['b']:.3f}", *difference_cells(gap)]
                for k, gap in figures["pass_k"].items()
            ],
            [f"A: {counts.format(**a)} B: {counts.format(**b)}", *of_each("notes")],
        ),
        Table([], [], [figures["verdict"]]),
        Table(
            ["Flipped", "A", "B", "Better"],
            [
                [flip["task"], *("{passed} of {trials}".format(**flip[run]) for run in "ab")]
                + [flip["better"].upper()]
                for flip in figures["flipped"]
            ],
            [] if figures["flipped"] else ["No task flipped."],
        ),
        Table(
            ["Per trial", "A", "B"],
            costs.rows_of(a, b),
            [price_note(a), *of_each("timing_notes", "timings: {}.")],
        ),
        Table(
            ["Manifests differ in", "A", "B"],
            [
                [key, as_text(values["a"]), as_text(values["b"])]
                for key, values in figures["manifest_differences"].items()
            ],
            [] if figures["manifest_differences"] else ["The manifests are the same."],
        ),
    ]


def _as_page(names: dict[str, str], runs: dict[str, Study], figures: Json) -> str:
    """The page draws the differences, the verdict and the flipped tasks in its own way."""
    scores, _, _, *others = tables(figures)
    alone = Table(scores.columns[:3], [row[:3] for row in scores.rows], scores.notes)
    paired = [Paired("B - A", int(k), gap) for k, gap in figures["pass_k"].items()]
    verdict, gain = figures["verdict"], "A gain is B minus A."
    return page("Two runs compared", runs, verdict, paired, [alone, *others], names, gain)


def _other_customer(a: Study, b: Study) -> str:
    if all(a.manifest.get(key) == b.manifest.get(key) for key in ("customer_model", "user_model")):
        return ""
    return " The runs have different simulated customers, which alone can move a score."


def _verdict(pass_k: Json) -> str:
    found: dict[str, list[str]] = {}
    for k, gap in pass_k.items():
        if gap["low"] <= 0 <= gap["high"]:
            words = "the difference could be noise: its interval includes zero"
        elif gap["could_be_noise"]:
            words = f"the difference could be noise: fewer than {FEWEST_CHANGES} tasks differ"
        else:
            words = (
                f"{'B' if gap['difference'] > 0 else 'A'} is better by more than chance explains"
            )
        found.setdefault(words, []).append(k)
    return " ".join(f"At k = {', '.join(ks)}, {words}." for words, ks in found.items())
