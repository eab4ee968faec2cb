"""Step limits learnt from an earlier run, in place of the fixed ones."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path

from eval.runner import Result
from support_extras.evals.results import read_results
from support_extras.planning.gaia.tasks import MAX_STEPS
from tools.files import InputError

HEADROOM = 1.25  # a few tasks are unlikely to hold the longest that can be solved


def learnt_limits(results: Sequence[Result]) -> dict[int, int]:
    """For each level, a quarter more than its longest correct answer. With none, it stays."""
    limits = {}
    for level, fixed in MAX_STEPS.items():
        steps = [r.run.steps or 1 for r in results if r.passed and r.bucket == f"level {level}"]
        limits[level] = ceil(max(steps) * HEADROOM) if steps else fixed
    return limits


def earlier_run(folder: Path, agent: str) -> list[Result]:
    manifest, results = read_results(folder if folder.is_file() else folder / "results.jsonl")
    if manifest.settings.get("suite") != "gaia" or manifest.settings.get("agent") != agent:
        raise InputError(f"{folder} is no run of `gaia run --agent {agent}`, so its steps differ.")
    return results


def worded(limits: dict[int, int]) -> str:
    return ", ".join(f"{steps} at level {level}" for level, steps in limits.items())
