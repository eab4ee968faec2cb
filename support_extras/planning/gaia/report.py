"""Accuracy, steps and tool calls by level, and the failures by class."""

from collections import Counter
from collections.abc import Sequence
from statistics import mean

from agent.terminal import say
from eval.runner import Result
from support_extras.commands.widgets import table


def accuracy(results: Sequence[Result]) -> str:
    scored = [result.passed for result in results if not result.not_checked]
    return f"{sum(scored)}/{len(scored)}" if scored else "unscored"


def report(results: Sequence[Result]) -> None:
    levels = sorted({str(result.bucket) for result in results})
    groups = {level: [r for r in results if r.bucket == level] for level in levels}
    rows = [
        [
            name,
            accuracy(group),
            f"{mean(r.run.steps or 0 for r in group):.1f}",
            f"{mean(len(r.run.trajectory) for r in group):.1f}",
            f"{mean(len(r.run.usage) for r in group):.1f}",
        ]
        for name, group in (groups | {"all": list(results)}).items()
    ]
    table(["", "correct", "mean steps", "mean tool calls", "mean model calls"], rows)
    faults = Counter(failure.check for result in results for failure in result.failures)
    say(f"Failures: {', '.join(f'{name} {n}' for name, n in sorted(faults.items())) or 'none'}")
