"""Columns of times and row numbers, whose size and offset dwarf the other features."""

from fractions import Fraction

import numpy as np
import pytest

from fitbench.impls.tuned.linear import tuned_linear
from fitbench.impls.tuned.logistic import tuned_logistic
from fitbench.problems.catalog import pose
from fitbench.problems.reference import reference

NOW = 1.7e9  # seconds
UNITS = {"s": 1, "ms": 1e3, "µs": 1e6, "ns": 1e9}
each_unit = pytest.mark.parametrize("unit", UNITS.values(), ids=UNITS)
each_model = pytest.mark.parametrize("model", ["linear", "logistic"])


def table(model, shape, columns, **settings):
    random = np.random.default_rng(shape)
    X = random.normal(size=shape)
    y = X[:, 0] + X[:, 1] + random.logistic(size=len(X))
    X = np.column_stack([X[:, :2], *columns, X[:, 2:]])
    if model == "logistic":
        return pose(model, X, y > 0, n_classes=2, **settings)
    return pose(model, X, y, **settings)


def times(rows, spread, unit):
    return np.rint((NOW + spread * np.random.default_rng(0).normal(size=rows)) * unit)


def tuned_gap(problem):
    fit = tuned_linear if problem.model == "linear" else tuned_logistic
    return reference(problem).gap(problem.objective(fit(problem)))


def exact_optimum(problem):
    """λ·yᵀ(X·Xᵀ + λI)⁻¹y / m, by elimination in fractions."""
    data = np.vectorize(Fraction)(np.column_stack([problem.X, problem.y]))
    data -= data.sum(axis=0) / len(data) * problem.intercept
    X, y, l2 = data[:, :-1], data[:, -1], Fraction(problem.l2)
    kernel, total = X @ X.T + l2 * np.eye(len(X), dtype=int), 0
    while len(y):
        total, factors = total + y[0] ** 2 / kernel[0, 0], kernel[1:, 0] / kernel[0, 0]
        kernel, y = kernel[1:, 1:] - np.outer(factors, kernel[0, 1:]), y[1:] - factors * y[0]
    return float(l2 * total / len(X))


@each_unit
@pytest.mark.parametrize("intercept", [True, False])
def test_the_reference_is_exact_on_wide_data(unit, intercept):
    problem = table("linear", (10, 20), [times(10, 1e7, unit)], l2=1.0, intercept=intercept)
    assert reference(problem).objective == pytest.approx(exact_optimum(problem), rel=1e-9)


@pytest.mark.parametrize("intercept", [True, False])
def test_huge_values_do_not_tell_repeated_rows_apart(intercept):
    X = np.random.default_rng(0).normal(size=(8, 60))[[*range(8), 2, 5]] * 1e15
    problem = pose("linear", X, np.arange(10.0), l2=1.0, intercept=intercept)
    assert reference(problem).objective == pytest.approx(exact_optimum(problem), rel=1e-9)
    assert tuned_gap(problem) <= 1e-6


@each_model
@each_unit
@pytest.mark.parametrize("shape", [(30, 38), (60, 300), (100, 4), (3000, 30)], ids=str)
@pytest.mark.parametrize("intercept", [True, False])
def test_tuned_meets_the_target(model, unit, shape, intercept):
    for spread in 0, 60, 1e7:
        column = times(shape[0], spread, unit)
        assert tuned_gap(table(model, shape, [column], l2=0.1, intercept=intercept)) <= 1e-6


@each_model
@each_unit
@pytest.mark.parametrize("delay", [0, 86_400])
def test_one_time_may_follow_from_another(model, unit, delay):
    for shape in (10, 20), (60, 300), (100, 4):
        start = times(shape[0], 1e7, unit)
        both = table(model, shape, [start, start + delay * unit], l2=1.0)
        alone = table(model, shape, [start], l2=1.0)
        assert reference(both).objective == pytest.approx(reference(alone).objective, rel=1e-9)
        assert tuned_gap(both) <= 1e-6


def test_row_numbers_may_start_anywhere():
    problem = table("linear", (30, 38), [1e12 + np.arange(30)], l2=1e-3)
    assert tuned_gap(problem) <= 1e-4  # an intercept of 1e10 can be given no more closely


@each_model
@pytest.mark.parametrize("unit", [1, 1e9])
@pytest.mark.parametrize("shape", [(60, 3), (3000, 30)], ids=str)
def test_only_rounding_tells_evenly_spaced_times_from_row_numbers(model, unit, shape):
    numbers = np.arange(shape[0])
    both = table(model, shape, [numbers, (NOW + numbers / 100) * unit], l2=0.0)
    alone = table(model, shape, [numbers], l2=0.0)
    assert reference(both).objective == pytest.approx(reference(alone).objective, rel=1e-6)
    assert tuned_gap(both) <= 1e-6
