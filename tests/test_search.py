import math

import numpy as np
import pytest

from fitbench.harness.search import Attempt, Dial, best, search


def run_search(dial, start, seconds, distance):
    def attempt(setting):
        return Attempt(setting, seconds(setting), distance(setting) <= 0, distance(setting))

    tried = search(dial, attempt(start), attempt)
    return best(dial, tried), tried


@pytest.mark.parametrize("seed", range(40))
def test_a_tolerance_costs_under_15_percent_more_than_the_cheapest(seed):
    rng = np.random.default_rng(seed)
    enough, power, unit = 10 ** rng.uniform(-10, -1), rng.uniform(0.5, 3), 10 ** rng.uniform(-4, 1)
    growth = rng.choice([0.1, 0.3, 1.0])
    found, _ = run_search(
        Dial(is_count=False, slope=2),
        1e-4,
        lambda tol: unit * (enough / tol) ** growth,
        lambda tol: power * math.log(tol / enough),
    )
    assert found.met
    assert found.seconds < 1.15 * unit


@pytest.mark.parametrize("start", [1, 100, 100_000])
@pytest.mark.parametrize("enough", [1, 2, 7, 302, 5000])
def test_a_count_costs_under_15_percent_more_than_the_cheapest(start, enough):
    found, _ = run_search(
        Dial(is_count=True, slope=14), start, float, lambda n: max(14 * (1 - n / enough), -14)
    )
    assert enough <= found.setting < 1.15 * enough


def test_a_slow_backend_that_stops_improving_is_not_tried_for_ever():
    found, tried = run_search(Dial(is_count=False, slope=2), 1e-4, lambda _: 5.0, lambda _: 3.0)
    assert not found.met
    assert len(tried) == 3


def test_a_near_miss_on_a_flat_stretch_is_not_given_up():
    dial = Dial(is_count=False, slope=2)
    found, _ = run_search(dial, 1e-5, lambda _: 1.0, lambda tol: 0.1 if tol > 3e-6 else -0.1)
    assert found.met
