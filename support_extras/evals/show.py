"""Printing results as they come, and then the score."""

from collections.abc import Iterator

from agent.model import Model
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
    scripted = (
        manifest.agent != "loop"
        and manifest.domain == "shop"
        and not manifest.settings.get("agent")
    )
    embedded = Model(manifest.model, dict).embedded
    show_score(
        results,
        f"{manifest.model}, in a scripted flow" if scripted and embedded else manifest.model,
    )
    return results
