import numpy as np
import pytest

from fitbench.tables import stats


def drifting(rng, rounds, *factors):
    """Timings on a machine that is 70% slower for stretches, with 3% of noise besides."""
    drift = np.repeat(rng.choice([1, 1.2, 1.7], rounds), 4)[:rounds]
    return [dict(enumerate(f * drift * rng.lognormal(0, 0.03, rounds))) for f in factors]


@pytest.mark.parametrize("count", [2, 3, 5, 6, 9, 30])
def test_the_interval_holds_the_true_median_95_times_in_100(count):
    rng = np.random.default_rng(count)
    found = [stats.median(rng.lognormal(0, 0.3, count).tolist()) for _ in range(1000)]
    assert 0.93 <= np.mean([e.lo <= 1 <= e.hi for e in found]) < 1


def test_one_sample_has_no_interval():
    value, lo, hi = stats.median([2.0])
    assert value == 2 and np.isnan(lo) and np.isnan(hi)


def test_drift_neither_fakes_a_difference_nor_hides_one():
    rng = np.random.default_rng(0)
    same = [stats.paired_ratio(*drifting(rng, 20, 1, 1)).excludes_one for _ in range(200)]
    slower = [stats.paired_ratio(*drifting(rng, 20, 1.15, 1)).lo > 1 for _ in range(200)]
    assert np.mean(same) <= 0.05
    assert np.mean(slower) >= 0.9


def test_those_that_cannot_be_told_apart_share_a_rank():
    assert stats.ranks(drifting(np.random.default_rng(0), 20, 5, 1, 2, 2.01)) == [4, 1, 2, 2]
