"""`support-eval experiment`: reasoning passed back or dropped, with and without decision state."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from itertools import product
from math import inf
from pathlib import Path
from time import monotonic
from zlib import crc32

from agent.commands.options import add_model_options, model_from, positive
from agent.support.commands import add_shop_option, shop_from
from agent.terminal import warn
from eval.built_in import SUITES
from eval.cases import Case, cases_of
from eval.runner import Result, run_case
from eval.score import describe
from support_extras.evals.plan import plan, shop_hash
from support_extras.evals.results import run_trials
from support_extras.evals.trials import sampled
from support_extras.pages import check_destination, write_page
from support_extras.reliability.cells import CELLS, as_page, read_cells, tables
from support_extras.reliability.harness import bare, drop_reasoning, with_state
from support_extras.reliability.tables import show
from tools.files import InputError


def main(argv: Sequence[str]) -> int:
    parser = ArgumentParser(
        "support-eval experiment",
        description="Run the shop's cases live in four cells: with decision state or bare, "
        "and with the model's reasoning kept or dropped. The same command again resumes.",
    )
    add = parser.add_argument
    add("--out", type=Path, default=Path("experiment"), metavar="DIR", help="one file a cell")
    add("--trials", type=positive, default=4, metavar="N", help="trials a cell (default: 4)")
    add("--cell", choices=CELLS, help="run just this cell")
    add("--minutes", type=positive, default=inf, metavar="N", help="pause after about this long")
    add("--show", action="store_true", help="run nothing, and print the table so far")
    add("--html", type=Path, metavar="OUT", help="also write a page with every cell's traces")
    add("--cases", type=Path, default=SUITES["core"].cases, metavar="FILE", help="other cases")
    add("--only", nargs="+", metavar="ID", help="run just these cases")
    add_shop_option(parser)
    add_model_options(parser)
    options = parser.parse_args(argv)
    if options.html:
        check_destination(options.html)  # now, and not after hours of trials
    status = 0 if options.show else run(options)
    if not (cells := read_cells(options.out)):
        raise InputError(f"{options.out} holds no experiment. Check --out.")
    if options.html:
        write_page(options.html, as_page(str(options.out), cells))
    show(tables(cells))
    return status


def run(options: Namespace) -> int:
    domain, model = shop_from(options), model_from(options)
    cases: dict[str, Case] = cases_of(domain, options.cases, options.only)

    def results_of(cell: str) -> Iterator[Result]:
        harness, reasoning = cell.split("-")
        chosen = drop_reasoning(model) if reasoning == "dropped" else model
        chosen = with_state(chosen) if harness == "state" else bare(chosen)

        def run_one(name: str, trial: int) -> Result:
            seed = crc32(f"{name} {trial}".encode()) // 2  # the same in every cell
            result = run_case(cases[name], domain, sampled(chosen, seed), trial)
            warn(f"{cell}: {describe(result, show_trial=True)[0]}")
            return result

        manifest = plan(
            sampled(model, 0),
            domain,
            cases,
            shop_hash=shop_hash(options.shop),
            settings={"harness": harness, "reasoning": reasoning},
            trials=options.trials,
        )
        return run_trials(run_one, manifest, options.out / f"{cell}.jsonl")

    # One trial of each cell before the next of any, so that a run cut short is still balanced.
    # Each stream gives its stored results first, and runs a case only when asked for more.
    streams = [results_of(cell) for cell in CELLS if options.cell in (None, cell)]
    deadline, had_error = monotonic() + 60 * options.minutes, False
    for _trial, stream, _case in product(range(options.trials), streams, cases):
        if monotonic() > deadline:
            warn("Paused. The same command again goes on from here.")
            break
        had_error |= next(stream).run.outcome == "error"
    else:
        warn(f"Finished. The results are in {options.out}.")
    return int(had_error)
