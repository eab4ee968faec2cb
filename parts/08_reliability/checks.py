from collections.abc import Sequence
from math import sqrt
from types import ModuleType

from support_extras.course.checking import require
from support_extras.course.stage import check_program, check_program_asks  # noqa: F401

P, F = True, False


def check_pass_1(work: ModuleType) -> None:
    """Pass^1 is the share of the trials that passed.

    sum(passed) counts the passes, and comb(n, 1) is n.
    """
    for passed, share in ([P, P, P, F], 0.75), ([F, P], 0.5), ([F, F, F], 0), ([P], 1):
        _pass_k_is(work, passed, 1, share)


def check_pass_k(work: ModuleType) -> None:
    """Pass^k is the share of all sets of k trials that hold only passes.

    Of the 6 pairs among 4 trials, 3 avoid the one failure. Raising 0.75 to the power k would
    count a trial paired with itself, and looking at the first k trials would waste the others.
    """
    _pass_k_is(work, [P, P, P, F], 2, 0.5)
    _pass_k_is(work, [F, P, P, P], 3, 0.25)
    _pass_k_is(work, [P, F, P, F, P], 2, 0.3)


def check_pass_every_trial(work: ModuleType) -> None:
    """With fewer than k passes it is 0, and with no failure it is 1.

    comb(c, k) is 0 when c is less than k, so this needs no special case.
    """
    _pass_k_is(work, [P, P, P, F], 4, 0)
    _pass_k_is(work, [P, P, P, P], 4, 1)


def check_pairs(work: ModuleType) -> None:
    """When every case gains 0.1, the interval is 0.1 to 0.1, however unlike the cases are.

    Subtract first, b[i] - a[i], and draw from those differences. Drawing from a and from b
    separately would compare an easy case with a hard one.
    """
    a = [0, 0.2, 0.5, 0.9]
    _interval_is(work, a, [score + 0.1 for score in a], 0.1, 0.1, within=1e-9)


def check_width(work: ModuleType) -> None:
    """The interval holds the middle 95% of the resampled means.

    Each resample draws len(a) differences and may draw one twice: choices(), not sample().
    Sort the means and leave out 2.5% at each end. With no width, check that Random(seed) is
    made once, before the loop.
    """
    _interval_is(work, [0] * 100, [n / 99 for n in range(100)], 0.443, 0.557, within=0.006)


def check_seed(work: ModuleType) -> None:
    """The same seed gives the same interval, and another seed a slightly different one.

    Draw from a random.Random(seed) of your own. Then anyone can repeat your figure.
    """
    a, b = [0.0] * 9, [sqrt(n) % 1 for n in range(10, 19)]
    first, again, other = (work.paired_interval(a, b, seed) for seed in (1, 1, 2))
    require(first == again, f"{first} again, with the same seed", again)
    require(first != other, "another interval with another seed", f"{other} with both")


def _pass_k_is(work: ModuleType, passed: list[bool], k: int, expected: float) -> None:
    actual = work.pass_k(list(passed), k)
    require(_near(actual, expected, 1e-9), f"pass_k({passed}, {k}) == {expected}", repr(actual))


def _interval_is(
    work: ModuleType, a: Sequence[float], b: Sequence[float], *bounds: float, within: float
) -> None:
    actual = work.paired_interval(a, b)
    is_pair = isinstance(actual, tuple | list) and len(actual) == 2
    holds = is_pair and all(_near(x, y, within) for x, y in zip(actual, bounds, strict=True))
    require(holds, f"about {bounds}", repr(actual))


def _near(actual: object, expected: float, within: float) -> bool:
    return isinstance(actual, int | float) and abs(actual - expected) <= within
