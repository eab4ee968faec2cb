"""The eval's command line: run a domain's cases, replayed or live, and print the score."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from agent.commands.domains import add_domain_option, domain_from
from agent.commands.options import add_model_options, exit_status
from agent.domain import Domain
from eval.cases import cases_of
from eval.replay import Replies, add_replay_options
from eval.runner import Result, run_case
from eval.score import show_results


def parser(
    name: str,
    own_domain: Callable[[Namespace], Domain],
    own_recordings: Callable[[Namespace], Path],
) -> ArgumentParser:
    """The two functions give what to use when there is no `--domain`."""
    top = ArgumentParser(name, description="Run the cases, from recordings unless told otherwise.")
    top.set_defaults(own_domain=own_domain, own_recordings=own_recordings, evaluate=evaluate)
    add = top.add_argument
    add_domain_option(top)
    add("--cases", type=Path, metavar="FILE", help="a case file (default: the domain's own cases)")
    add("--only", nargs="+", metavar="ID", help="run just these cases")
    add("--fail-under", type=int, default=0, metavar="N", help="exit 1 if fewer than N pass")
    add_replay_options(top)
    add_model_options(top)
    return top


def main(top: ArgumentParser, argv: Sequence[str] | None = None) -> int:
    options = top.parse_args(argv)
    return exit_status(lambda: status(options.evaluate(options), options.fail_under))


def evaluate(options: Namespace) -> list[Result]:
    domain = domain_from(options)
    cases = cases_of(domain, options.cases, options.only)
    replies = Replies(options, recordings_from(options), domain.name)
    results = (run_case(case, domain, replies.for_trial(name)) for name, case in cases.items())
    return show_results(map(replies.keep, results), replies.model.name, len(cases))


def recordings_from(options: Namespace, suffix: str = ".recordings.jsonl") -> Path:
    """The file to use without `--recordings`. A domain's is beside its code."""
    own = options.own_recordings
    return Path(options.domain.with_suffix(suffix) if options.domain else own(options))


def status(results: Sequence[Result], fail_under: int | None) -> int:
    """With `fail_under` None, every trial has to pass."""
    needed = len(results) if fail_under is None else fail_under
    too_few = sum(result.passed for result in results) < needed
    return int(too_few or any(result.run.outcome == "error" for result in results))
