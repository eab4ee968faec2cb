"""Printing results as they come, and then the score."""

from collections.abc import Iterator, Sequence

from agent.terminal import busy, say, show_steps
from eval.runner import Result


def show_results(coming: Iterator[Result], model: str, cases: int, trials: int = 1) -> list[Result]:
    results: list[Result] = []
    while True:
        with busy(f"{len(results)} of {cases * trials} done"):
            result = next(coming, None)
        if result is None:
            break
        # Of a case that fails again and again, the first failure's steps will do.
        shown = any(r.case_id == result.case_id and not r.passed for r in results)
        show_result(result, show_trial=trials > 1, with_steps=not shown)
        results.append(result)
    if usage := [call for result in results for call in result.run.usage]:
        replayed = sum(call.replayed for call in usage)
        say(f"\n{model}: {replayed} replies replayed, {len(usage) - replayed} live")
    say("\n".join(summary(results)), "bold")
    return results


def show_result(result: Result, show_trial: bool = False, with_steps: bool = False) -> None:
    title, *notes = describe(result, show_trial)
    say(title, "green" if result.passed else "red")
    for note in notes:
        say(note)
    if with_steps and not result.passed:
        say()
        show_steps(result.run)
        say()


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
