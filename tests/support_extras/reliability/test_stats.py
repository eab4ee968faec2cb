from itertools import combinations, product
from random import Random
from statistics import fmean

import pytest

from support_extras.reliability.stats import interval, paired_interval, pass_k


def test_pass_k_is_the_share_of_all_sets_of_k_trials_that_pass():
    for passed, k in product(product([True, False], repeat=5), range(1, 6)):
        assert pass_k(passed, k) == pytest.approx(fmean(map(all, combinations(passed, k))))


def test_the_interval_is_wilsons_and_never_certain():
    assert interval([1] * 5 + [0] * 5) == pytest.approx((0.2366, 0.7634), abs=1e-4)
    assert interval([1, 1, 1]) == pytest.approx((0.4385, 1), abs=1e-4)
    assert interval([0, 0, 0]) == pytest.approx((0, 0.5615), abs=1e-4)


def test_pairing_sees_a_small_steady_gain_between_very_different_tasks():
    a = [n / 30 for n in range(20)]
    assert paired_interval(a, [x + 0.01 for x in a]) == pytest.approx((0.01, 0.01))


def test_the_paired_interval_has_the_width_that_theory_gives_and_follows_its_seed():
    low, high = paired_interval([0] * 100, [0, 1] * 50)
    assert (low, high) == pytest.approx((0.5 - 0.098, 0.5 + 0.098), abs=0.01)
    random = Random(1)
    a, b = ([random.random() for _ in range(10)] for _ in "ab")
    assert paired_interval(a, b) == paired_interval(a, b) != paired_interval(a, b, seed=1)
