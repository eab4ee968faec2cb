"""The same cases, run several times, and what may be concluded from that."""

from functools import partial
from pathlib import Path
from statistics import fmean

from agent.model import Model
from agent.support import SupportAgent
from agent.terminal import field, say
from eval.cases import load_cases
from eval.reliability.cells import read_cells, tables
from eval.reliability.study import Study
from eval.reliability.tables import Table, show
from eval.runner import run_case
from eval.show import describe
from parts.demos import Demo, Pieces
from tools.shop import load_shop
from tools.support import support_tools

EXPERIMENT = Path(__file__).with_name("experiment")

# Made up: four tasks with four trials each, where P passed and F failed.
AGENTS = {"steady": "PPPP PPPP PPPP FFFF", "flaky": "FPPP PFPP PPFP PPPF"}
# Made up: how many of 21 tasks a change mended, and how many it broke.
CHANGES = [(6, 0), (10, 4)]


def main(demo: Demo) -> None:
    demo.use(8)
    cells = read_cells(EXPERIMENT)
    say("The real trials are read from the result files of a live run.", "dim")

    demo.section("One ticket, two trials")
    show_a_flaky_case(cells)

    demo.section("Steady or flaky (made up)")
    show([demo.attempt(steady_or_flaky)])

    demo.section("Two changes with the same gain (made up)")
    show([demo.attempt(two_changes)])

    demo.section("The experiment")
    show(tables(cells))

    if demo.live:
        demo.section("Four new trials of one case")
        passed = try_again(demo.model())
        scores = demo.attempt(lambda pieces: [pieces.pass_k(passed, k) for k in (1, 4)])
        say("Pass^1 is {:.3f} and Pass^4 is {:.3f}.".format(*scores))


def show_a_flaky_case(cells: dict[str, Study]) -> None:
    for cell, study in cells.items():
        for task, trials in study.by_task.items():
            good, bad = [t for t in trials if not t.failure], [t for t in trials if t.failure]
            if good and bad:
                field("Case", f"{task}, in the cell {cell}")
                field("Ticket", next(text for label, text in good[0].trace if label == "User"))
                for trial in good[0], bad[0]:
                    field(f"Trial {trial.number + 1}", trial.failure or "passed", "bold")
                    for label, text in trial.trace:
                        if label in ("Action", "Reply"):
                            field(f"  {label}", text)
                field("  Failed", bad[0].failed_checks[0], "red")
                return
    say("No case has both passed and failed in the stored trials.")


def steady_or_flaky(pieces: Pieces) -> Table:
    rows = []
    for name, marks in AGENTS.items():
        tasks = [[mark == "P" for mark in task] for task in marks.split()]
        means = (fmean(pieces.pass_k(passed, k) for passed in tasks) for k in range(1, 5))
        rows.append([name, marks, *(f"{mean:.2f}" for mean in means)])
    return Table(["Agent", "Trials, by task", "Pass^1", "Pass^2", "Pass^3", "Pass^4"], rows)


def two_changes(pieces: Pieces) -> Table:
    rows = []
    for mended, broke in CHANGES:
        same = [1] * (21 - mended - broke)
        before, after = [0] * mended + [1] * broke + same, [1] * mended + [0] * broke + same
        low, high = pieces.paired_interval(before, after)
        gain = fmean(after) - fmean(before)
        rows.append([str(mended), str(broke), f"{gain:+.2f}", f"{low:+.2f} to {high:+.2f}"])
    return Table(["Tasks mended", "Tasks broken", "Gain", "95% interval"], rows)


def try_again(model: Model) -> list[bool]:
    shop, passed = load_shop(), []
    case = next(case for case in load_cases() if case.bucket == "hard")
    for trial in range(4):
        agent = SupportAgent(model.sampled(trial), shop)
        result = run_case(case, agent, partial(support_tools, shop), trial)
        say("\n".join(describe(result, show_trial=True)))
        passed.append(result.passed)
    return passed
