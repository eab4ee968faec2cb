"""The `support-eval` command: run the cases and print the score."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agent.domain import Domain, answer
from agent.options import exit_status, positive
from agent.run import Run
from eval.cases import Case, cases_of
from eval.runner import Result, past_a_miss, run_case
from guardrails.gate import Gate
from support_extras.commands.domains import add_domain_option, domain_from
from support_extras.commands.options import add_flow_option, add_model_options, installed, optional
from support_extras.evals.plan import plan
from support_extras.evals.replay import Replies, add_replay_options
from support_extras.evals.results import run_trials
from support_extras.evals.show import show_results
from support_extras.evals.suites import SUITES, choose_agent, shop_hash
from tools.files import InputError
from tools.shop import load_shop
from tools.ticket import Ticket

SUB_COMMANDS = {
    # From outside the core. Each module has a `main(argv)`.
    "report": "support_extras.reliability.report",
    "compare": "support_extras.reliability.compare",
    "experiment": "support_extras.reliability.experiment",
    "chat": "support_extras.conversations.cli",
    "tau": "support_extras.tau.cli",
    "gaia": "support_extras.planning.gaia.cli",
}


def parser() -> ArgumentParser:
    about = "Run the cases, from recordings unless told otherwise."
    top = ArgumentParser("support-eval", description=about)
    if more := [name for name, at in SUB_COMMANDS.items() if installed(at.rpartition(".")[0])]:
        top.epilog = f"Sub-commands, each with a --help of its own: {', '.join(more)}"
    add = top.add_argument
    add_domain_option(top)
    add_case_options(top)
    add("--suite", choices=SUITES, default="core", help="which of the shop's cases")
    add_replay_options(top)
    add("--trials", type=positive, default=1, metavar="N", help="run each case N times")
    add("--jobs", type=positive, default=1, metavar="N", help="cases at once (hosted models)")
    add("--out", type=Path, metavar="FILE", help="store the results here, or resume them")
    add("--fail-under", type=int, default=0, metavar="N", help="exit 1 if fewer than N pass")
    add("--agent", metavar="FILE.py:function", help="grade function(ticket, tools)")
    add("--guard", action="store_true", help="put the guard in front of --agent")
    add_model_options(top)
    add_flow_option(top)
    return top


def add_case_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--cases", type=Path, metavar="FILE", help="a case file (default: the domain's own cases)")
    add("--shop", type=Path, metavar="FILE", help="another shop's file")
    add("--only", nargs="+", metavar="ID", help="run just these cases")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words and words[0] in SUB_COMMANDS:
        return exit_status(lambda: optional(SUB_COMMANDS[words[0]])(words[1:]))
    return exit_status(lambda: evaluate(parser().parse_args(words)))


def evaluate(options: Namespace) -> int:
    if options.agent or options.guard or not options.domain:
        return _status(_shop_or_outside(options), options)
    domain = domain_from(options)
    cases = cases_of(domain, options.cases, options.only)
    recordings = options.domain.with_suffix(".recordings.jsonl")
    return _status(_run(options, domain, cases, recordings), options)


def _shop_or_outside(options: Namespace) -> list[Result]:
    if options.guard and not options.agent:
        raise InputError("--guard goes with --agent. The built-in agent always has the guard.")
    if options.agent and options.flow:
        raise InputError("--flow and --agent each name an agent. Leave one out.")
    outside = options.agent and optional("support_extras.reliability.outside", "evaluate")
    if options.domain:
        domain = domain_from(options)
        return list(outside(options, None, cases_of(domain, options.cases, options.only), domain))
    shop = load_shop(options.shop)
    domain, shipped = choose_agent(options, shop, options.suite)
    cases = cases_of(domain, options.cases or SUITES[options.suite], options.only)
    if outside:
        return list(outside(options, shop, cases, domain))
    return _run(options, domain, cases, shipped, shop_hash=shop_hash(shop))


def _run(
    options: Namespace, domain: Domain, cases: dict[str, Case], recordings: Path, **more: Any
) -> list[Result]:
    replies = Replies(options, recordings, domain.name)

    def run_one(name: str, trial: int) -> Result:
        def agent(ticket: Ticket, gate: Gate) -> Run:
            return answer(domain, replies.for_trial(name, trial), ticket, gate)

        return run_case(cases[name], past_a_miss(name, agent), domain.tools, trial, domain=domain)

    model, jobs = replies.model, options.jobs
    if model.embedded:
        model, jobs = model.sampled(0) if options.trials > 1 else model, 1
    source = "recordings" if replies.replays else "live"
    manifest = plan(model, domain, cases, source=source, trials=options.trials, jobs=jobs, **more)
    with replies.kept():
        return show_results(run_trials(run_one, manifest, options.out), manifest)


def _status(results: list[Result], options: Namespace) -> int:
    too_few = sum(result.passed for result in results) < options.fail_under
    return int(too_few or any(result.run.outcome == "error" for result in results))
