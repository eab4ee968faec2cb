"""Part 8: Pass^k and a paired comparison. Fill the gaps, then run: support-course check 8"""

from collections.abc import Sequence

RESAMPLES = 5_000


def pass_k(passed: Sequence[bool], k: int) -> float:
    """The chance that k of one task's trials, drawn without putting any back, all passed."""
    # GAP: `passed` holds True or False for each trial. Divide the number of ways to choose k of
    # the passes by the number of ways to choose k of all the trials. math.comb counts them.
    raise NotImplementedError("work out Pass^k for one task")


def paired_interval(a: Sequence[float], b: Sequence[float], seed: int = 0) -> tuple[float, float]:
    """A 95% interval for mean(b) - mean(a), where a[i] and b[i] are scores on the same task."""
    # GAP: work out b[i] - a[i] for each task. Make one random.Random(seed). RESAMPLES times, draw
    # as many differences as there are tasks, with its choices(), and keep their mean.
    # Sort the means, and return the two that lie 2.5% in from each end, as (low, high).
    raise NotImplementedError("bootstrap the differences")
