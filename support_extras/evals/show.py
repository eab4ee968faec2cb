"""Printing results as they come, and then the score."""

from collections.abc import Iterator

from eval.runner import Result
from eval.score import show_result, show_score
from support_extras.commands.widgets import busy
from support_extras.evals.results import Manifest


def show_results(coming: Iterator[Result], manifest: Manifest) -> list[Result]:
    results: list[Result] = []
    while True:
        with busy(f"{len(results)} of {len(manifest.cases) * manifest.trials} done"):
            result = next(coming, None)
        if result is None:
            break
        results.append(result)
        show_result(result, show_trial=manifest.trials > 1)
    show_score(results, manifest.model)
    return results
