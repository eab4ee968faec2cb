"""Pass^k, and how far to trust it. Tasks are the sample: trials of one task are not independent."""

from collections.abc import Sequence
from math import comb, sqrt
from random import Random
from statistics import fmean

RESAMPLES = 5_000
FEWEST_CHANGES = 6  # five coins all fall the same way one time in 16, which is more than 5%


def pass_k(passed: Sequence[bool], k: int) -> float:
    """The chance that k of one task's trials, drawn without putting any back, all passed."""
    return comb(sum(passed), k) / comb(len(passed), k)


def paired_interval(a: Sequence[float], b: Sequence[float], seed: int = 0) -> tuple[float, float]:
    """A 95% interval for mean(b) - mean(a), where a[i] and b[i] are scores on the same task."""
    differences = [y - x for x, y in zip(a, b, strict=True)]
    # The bootstrap: draw as many tasks again from those we have, and see how far the mean moves.
    random = Random(seed)
    means = sorted(fmean(random.choices(differences, k=len(a))) for _ in range(RESAMPLES))
    tail = RESAMPLES // 40  # 2.5% at each end
    return means[tail], means[-tail - 1]


def could_be_noise(low: float, high: float, tasks_changed: int) -> bool:
    """On a handful of changed tasks, a bootstrap is surer than it has any right to be."""
    return low <= 0 <= high or tasks_changed < FEWEST_CHANGES


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """Wilson's 95% interval for the mean of scores from 0 to 1, one a task.

    A bootstrap would call three passes out of three a certain 100%. This errs on the wide side.
    """
    mean, spread = fmean(scores), 1.96**2 / len(scores)
    middle, half = mean + spread / 2, sqrt(spread * mean * (1 - mean) + spread**2 / 4)
    return max(0, (middle - half) / (1 + spread)), min(1, (middle + half) / (1 + spread))
