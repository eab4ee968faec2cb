"""The short eval command: run a domain's cases, replayed or live, and print the score."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from agent.domain import Domain, answer
from agent.model.recording import Recording
from agent.model.seam import Model
from agent.options import add_request_options, exit_status, words
from agent.terminal import say
from eval.cases import cases_of
from eval.runner import Result, past_a_miss, run_case
from tools.files import InputError


def main(
    domain: Domain,
    recordings: Path,
    name: str,
    argv: Sequence[str] | None = None,
    all_must_pass: bool = False,
) -> int:
    parser = ArgumentParser(name, description="Run the cases: replayed, or live with --model.")
    add = parser.add_argument
    add("--cases", type=Path, metavar="FILE", help="a case file (default: the domain's own cases)")
    add("--only", nargs="+", metavar="ID", help="run just these cases")
    least = None if all_must_pass else 0
    add("--fail-under", type=int, default=least, metavar="N", help="exit 1 if fewer than N pass")
    add("--record", action="store_true", help="store the model's replies as the recordings")
    # AGENT_MODEL is not read here: a variable that was left set must not run up a bill.
    add("--model", type=words, help="a model on the server in OPENAI_BASE_URL")
    add_request_options(parser)
    return exit_status(lambda: _score(domain, recordings, parser.parse_args(argv)))


def _score(domain: Domain, file: Path, options: Namespace) -> int:
    if options.record and (options.only or not options.model):
        raise InputError("--record replaces all the recordings, so it needs --model and no --only.")
    cases = cases_of(domain, options.cases, options.only)
    if options.model:
        from agent.model.hosted import hosted_model  # the SDK is slow to import

        live, recording = (
            hosted_model(options.model, dict(options.param), options.timeout),
            Recording(),
        )
        model = recording.wrap(live, on_miss=lambda: None, domain=domain.name)
    else:
        recording = Recording(file)
        recorded = Model(min(recording.models, default=""), dict, dict(options.param))
        model = recording.wrap(recorded)  # a miss is refused, so its backend is never asked

    results = []
    for case in cases.values():
        result = run_case(
            case,
            past_a_miss(case.case_id, partial(answer, domain, model)),
            domain.tools,
            domain=domain,
        )
        results.append(result)
        show_result(result)
    show_score(results, model.name)

    had_error = any(result.run.outcome == "error" for result in results)
    if options.record and had_error:
        raise InputError("A case ended in an error, so the recordings were left as they were.")
    if options.record:
        recording.save(file)
    needed = len(results) if options.fail_under is None else options.fail_under
    return int(had_error or sum(result.passed for result in results) < needed)


def show_result(result: Result, show_trial: bool = False) -> None:
    title, *notes = describe(result, show_trial)
    say(title, "green" if result.passed else "red")
    for note in notes:
        say(note)


def show_score(results: Sequence[Result], model: str) -> None:
    if usage := [call for result in results for call in result.run.usage]:
        replayed = sum(call.replayed for call in usage)
        say(f"\n{model}: {replayed} replies replayed, {len(usage) - replayed} live")
    say("\n".join(summary(results)), "bold")


def describe(result: Result, show_trial: bool = False) -> list[str]:
    title = f"[{'PASS' if result.passed else 'FAIL'}] {result.case_id}"
    title += f" ({result.bucket})" if result.bucket else ""
    title += f" trial {result.trial + 1}" if show_trial else ""
    notes = [*map(str, result.failures), *(f"not checked: {n}" for n in result.not_checked)]
    return [title, *("    " + " ".join(note.split()) for note in notes)]


def summary(results: Sequence[Result]) -> list[str]:
    lines = [f"=== Summary: {sum(r.passed for r in results)}/{len(results)} passed ==="]
    for bucket in dict.fromkeys(result.bucket for result in results if result.bucket):
        passed = [result.passed for result in results if result.bucket == bucket]
        lines.append(f"{bucket}: {sum(passed)}/{len(passed)}")
    return lines
