"""What luck does to a score, and whether a gain of one case is more than luck."""

from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean

from agent.terminal import field, say
from eval.runner import run_case
from support_extras.commands.widgets import busy
from support_extras.course.bench import CASES, SHOP, TOOLS
from support_extras.course.demos import Demo, Pieces
from support_extras.reliability.cells import read_cells, tables
from support_extras.reliability.harness import harness
from support_extras.reliability.stats import could_be_noise
from support_extras.reliability.tables import Table, show

EXPERIMENT = Path(__file__).with_name("experiment")

# Four tasks with four trials each, where P passed and F failed.
AGENTS = {"steady": "PPPP PPPP PPPP FFFF", "flaky": "FPPP PFPP PPFP PPPF"}
# How many of 21 tasks a change mended, and how many it broke.
CHANGES = [(6, 0), (10, 4)]


def main(demo: Demo) -> None:
    demo.use()
    model = demo.model()

    demo.section("One agent, five runs (scripted)")
    luck = Random(0)
    for run in range(1, 6):
        marks = "".join("P" if luck.random() < 0.8 else "F" for _ in range(21))
        say(f"Run {run}   {marks}   {marks.count('P')}/21")

    demo.section("Steady or flaky (scripted)")
    show([demo.attempt(steady_or_flaky)])

    demo.section("Two changes with the same gain (scripted)")
    invented = [made_up(mended, broke) for mended, broke in CHANGES]
    show([demo.attempt(partial(compared, invented))])

    demo.section(f"Decision state on {model.name}, one trial a case")
    with busy("Running every case without and with decision state"):
        bare, state = (
            [
                run_case(case, harness(model, SHOP, use_state), TOOLS).passed
                for case in CASES.values()
            ]
            for use_state in (False, True)
        )
    show([demo.attempt(partial(compared, [(bare, state)]))])
    for label, change in ("Mended", (False, True)), ("Broken", (True, False)):
        flipped = [
            name for name, *pair in zip(CASES, bare, state, strict=True) if (*pair,) == change
        ]
        field(label, " ".join(flipped) or "none")

    demo.section("The experiment")
    if cells := read_cells(EXPERIMENT):
        show(tables(cells))
    else:
        say("No trial of it is stored, so there is no table.")
    say("To run it yourself: support-eval experiment")


def steady_or_flaky(pieces: Pieces) -> Table:
    rows = []
    for name, marks in AGENTS.items():
        tasks = [[mark == "P" for mark in task] for task in marks.split()]
        means = (fmean(pieces.pass_k(passed, k) for passed in tasks) for k in range(1, 5))
        rows.append([name, marks, *(f"{mean:.2f}" for mean in means)])
    return Table(["Agent", "Trials, by task", "Pass^1", "Pass^2", "Pass^3", "Pass^4"], rows)


def made_up(mended: int, broke: int) -> tuple[list[bool], list[bool]]:
    same = [True] * (21 - mended - broke)
    return [False] * mended + [True] * broke + same, [True] * mended + [False] * broke + same


def compared(changes: list[tuple[list[bool], list[bool]]], pieces: Pieces) -> Table:
    """A row for each change, given as each task's result before it and after."""
    rows = []
    for before, after in changes:
        gains = [y - x for x, y in zip(before, after, strict=True)]
        low, high = pieces.paired_interval(before, after)
        noise = could_be_noise(low, high, len(gains) - gains.count(0))
        rows.append(
            [f"{sum(passed)}/{len(passed)}" for passed in (before, after)]
            + [str(gains.count(1)), str(gains.count(-1)), f"{fmean(gains):+.2f}"]
            + [f"{low:+.2f} to {high:+.2f}", "could be noise" if noise else "beyond noise"]
        )
    return Table(["Before", "After", "Mended", "Broken", "Gain", "95% interval", ""], rows)
