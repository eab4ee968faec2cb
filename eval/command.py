"""The eval's command line: run a domain's cases, replayed or live, and print the score."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from agent.commands.domains import add_domain_option, domain_from
from agent.commands.options import add_model_options, exit_status, positive
from agent.domain import Domain
from eval.cases import Case, cases_of
from eval.replay import Replies, add_replay_options
from eval.runner import Result, run_case
from eval.score import show_results


class Suite(NamedTuple):
    """All that one eval runs."""

    domain: Domain
    cases: dict[str, Case]
    replies: Replies

    def run_one(self, name: str, trial: int) -> Result:
        result = run_case(self.cases[name], self.domain, self.replies.for_trial(name, trial), trial)
        return self.replies.keep(result)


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
    add("--trials", type=positive, default=1, metavar="N", help="run each case N times")
    add("--fail-under", type=int, default=0, metavar="N", help="exit 1 if fewer than N pass")
    add_replay_options(top)
    add_model_options(top)
    return top


def main(top: ArgumentParser, argv: Sequence[str] | None = None) -> int:
    options = top.parse_args(argv)
    return exit_status(lambda: status(options.evaluate(options), options.fail_under))


def evaluate(options: Namespace) -> list[Result]:
    suite = suite_from(options)

    def results() -> Iterator[Result]:
        for trial in range(options.trials):
            for name in suite.cases:
                yield suite.run_one(name, trial)

    return show_results(results(), suite.replies.model.name, len(suite.cases), options.trials)


def suite_from(options: Namespace) -> Suite:
    domain = domain_from(options)
    cases = cases_of(domain, options.cases, options.only)
    return Suite(domain, cases, Replies(options, recordings_from(options), domain.name))


def recordings_from(options: Namespace, suffix: str = ".recordings.jsonl") -> Path:
    """The file to use without `--recordings`. A domain's is beside its code."""
    own = options.own_recordings
    return Path(options.domain.with_suffix(suffix) if options.domain else own(options))


def status(results: Sequence[Result], fail_under: int | None) -> int:
    """With `fail_under` None, every trial has to pass."""
    needed = len(results) if fail_under is None else fail_under
    too_few = sum(result.passed for result in results) < needed
    return int(too_few or any(result.run.outcome == "error" for result in results))
