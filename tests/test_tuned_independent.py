"""Two classes with independent features take shortcuts. A flaw in such data never fools them."""

import numpy as np
import pytest

from arrays import frozen
from fitbench.impls.tuned._kernels.vectors import MULTIPLIES_PAIRS
from fitbench.impls.tuned._lbfgs import proof
from fitbench.impls.tuned._lbfgs.copies import fastest_copy
from fitbench.impls.tuned._lbfgs.descent import Descent
from fitbench.impls.tuned._lbfgs.hessian import Hessians
from fitbench.impls.tuned._lbfgs.rounded import RoundedDesign
from fitbench.impls.tuned._lbfgs.sprint import Sprint
from fitbench.impls.tuned.logistic import tuned_logistic
from fitbench.impls.tuned.logistic_goal import Goal
from test_tuned_dependent import one_hot, repeated
from test_tuned_logistic import assert_meets_target, labelled, problem_of, reference, without_newton

pytestmark = pytest.mark.skipif(not MULTIPLIES_PAIRS, reason="int16 products need AVX2")

SHAPES = [(700, 81), (3000, 100), (2500, 20), (1501, 200), (9000, 90), (1000, 33)]


def flawed_problem(seed):
    """Most have one direction in which the rows hardly vary, and which may hold a signal."""
    random = np.random.default_rng(seed)
    rows, features = SHAPES[seed % len(SHAPES)]
    X = random.standard_normal((rows, features))

    def sometimes(chance=0.25):
        return random.random() < chance

    def mixture():
        return X @ random.standard_normal(features) / features**0.5

    if sometimes():
        X = np.sign(X) * abs(X) ** random.choice([0, 0.5, 2])
    if sometimes(0.15):
        X *= np.exp(random.normal(size=(rows, 1)) * 0.7)
    signal = mixture() * random.choice([0.1, 1, 1, 3, 30, 1000])
    hidden = random.standard_normal(rows)
    if sometimes(0.6):
        if sometimes(0.3):  # only a few rows have it
            hidden *= random.random(rows) < random.choice([0.002, 0.02])
        if sometimes(0.3):  # only the later ones
            hidden[: rows // 2] = 0
        size, (i, j) = 10 ** random.uniform(-5, -0.5), random.choice(features, 2, replace=False)
        kind, X[:, i] = random.integers(4), 0
        X[:, i] = (mixture() if kind == 2 else {0: X[:, j], 1: 0, 3: 1}[kind]) + size * hidden
        signal += hidden * random.choice([0, 0.1, 1])
    y = signal + random.choice([0, 0, 2]) + random.logistic(size=rows) > 0
    y[:2] = 0, 1
    order = y.argsort() if sometimes() else np.arange(rows)
    X = X[order] * random.choice([0.05, 1, 1, 20]) + random.choice([0, 0, 5])
    l2 = random.choice([0, 0, 1e-6, 1e-3, 1e-2, 1, 100])
    return problem_of(X, y[order], l2, intercept=bool(sometimes(0.85)))


@pytest.fixture
def floors(monkeypatch):
    """Whether each attempt to show a floor succeeded."""
    shown, attempt = [], proof.show_floor

    def noting(*args):
        shown.append((floor := attempt(*args)) is not None)
        return floor

    monkeypatch.setattr(proof, "show_floor", noting)
    return shown


def test_meets_the_target_despite_a_flat_direction(floors):
    for seed in range(150):
        assert_meets_target(flawed_problem(seed))
    assert min(floors.count(True), floors.count(False)) >= 5


@pytest.mark.parametrize("seed", [1773, 2147, 2237, 2411, 4262, 5234, 5765, 5987, 6571, 6899, 7985])
def test_rounding_never_stands_in_for_a_flat_directions_curvature(seed):
    assert_meets_target(flawed_problem(seed))


def test_a_lesser_value_of_a_rare_feature_never_stands_for_many_rows():
    assert_meets_target(flawed_problem(1868))


@pytest.mark.parametrize("shape", [(6000, 20), (3000, 150), (2400, 400)])
def test_without_a_penalty_a_floor_replaces_the_hessian(floors, monkeypatch, shape):
    monkeypatch.setattr(Hessians, "of", lambda *_: pytest.fail("a Hessian was built"))
    assert_meets_target(problem_of(*labelled(np.random.default_rng(0), *shape, signal=0.5), l2=0))
    assert floors == [True]


@pytest.mark.parametrize("dependence", [repeated, one_hot])
def test_dependent_columns_do_not_hide_the_floor(floors, monkeypatch, dependence):
    monkeypatch.setattr(Hessians, "of", lambda *_: pytest.fail("a Hessian was built"))
    X, y = labelled(np.random.default_rng(0), 6000, 150, signal=0.5)
    dependence(X)
    assert_meets_target(problem_of(X, y, l2=0))
    assert floors == [True]


def test_the_reference_does_not_fit_rounding_errors():
    assert_meets_target(flawed_problem(3819))


@pytest.mark.parametrize("size", [1e-2, 1e-3, 1e-4])
def test_no_floor_is_shown_over_a_nearly_repeated_column(floors, size):
    random = np.random.default_rng(1)
    X, y = labelled(random, 6000, 100, signal=0.5)
    X[:, 7] = X[:, 60] + size * (random.standard_normal(6000) + 0.02 * y)
    assert_meets_target(problem_of(X, y, l2=0))
    assert floors == [False]


def test_most_steps_read_the_copy_once(monkeypatch):
    second_reads, steps, pull_back = [], [], RoundedDesign.pull_back
    monkeypatch.setattr(
        RoundedDesign, "pull_back", lambda *args: second_reads.append(1) or pull_back(*args)
    )
    X, y = labelled(np.random.default_rng(2), 3000, 500, signal=0.5)
    assert_meets_target(problem_of(X, y, on_checkpoint=steps.append))
    assert len(second_reads) <= 4 < len(steps) / 2


@pytest.mark.parametrize("l2", [0, 1])
def test_steps_in_compiled_code_are_those_that_a_checkpoint_sees(monkeypatch, l2):
    X, y = labelled(np.random.default_rng(7), 1500, 300, signal=0.5)
    seen, calls, run = [], [], Sprint.run
    watched = tuned_logistic(problem_of(X, y, l2, on_checkpoint=seen.append))
    monkeypatch.setattr(Sprint, "run", lambda *args: calls.append(1) or run(*args))
    np.testing.assert_array_equal(tuned_logistic(problem_of(X, y, l2)), watched)
    assert 0 < len(calls) < 0.7 * len(seen)


@pytest.mark.parametrize("features", [20, 100, 1000])
def test_independent_features_are_told_from_correlated_ones(features):
    def look_independent(X):
        X = X * np.geomspace(1, 100, features) + 7
        return fastest_copy(frozen(X), 1, Goal(1, True, 1e-6)).columns.look_independent

    X = np.random.default_rng(3).standard_normal((500, features))
    assert look_independent(X)
    assert not look_independent(X + np.roll(X, 1, axis=1) + np.roll(X, 2, axis=1))


def test_unlike_variances_cost_no_hessian(monkeypatch):
    monkeypatch.setattr(Hessians, "of", lambda *_: pytest.fail("a Hessian was built"))
    X, y = labelled(np.random.default_rng(4), 4000, 100, signal=0.5)
    assert_meets_target(problem_of(X * np.geomspace(0.3, 2, 100), y))


def test_the_dual_bound_is_never_under_the_gap(monkeypatch):
    bounds, dual_gap = [], proof.dual_gap

    def noting(design, point, *rest):
        layer = Goal.layer(point.weights.copy(), design.columns.centre)
        bounds.append((layer, dual_gap(design, point, *rest)))
        return bounds[-1][1]

    monkeypatch.setattr(proof, "dual_gap", noting)
    for seed in range(8):
        random = np.random.default_rng(seed)
        X, y = labelled(random, 9000, random.integers(200, 400), signal=random.uniform(0.2, 0.6))
        problem = problem_of(X, y, l2=10 ** random.uniform(-1, 0), intercept=seed % 3 > 0)
        before, best = len(bounds), reference(problem).objective
        assert_meets_target(problem)
        for layer, bound in bounds[before:]:
            assert (problem.objective(problem.pack(*layer)) - best) * len(X) <= bound
    assert len(bounds) >= 4


@pytest.mark.parametrize("shape", [(2000, 20), (1500, 300), (30_000, 100)])
@pytest.mark.parametrize("flatness", [1, 0.7, 0.5])
def test_a_floor_lies_under_the_hessian(monkeypatch, shape, flatness):
    shown, show_floor = [], proof.show_floor
    monkeypatch.setattr(proof, "show_floor", lambda *a: shown.append(show_floor(*a)) or shown[-1])
    X, y = labelled(np.random.default_rng(5), *shape, signal=0.3)
    X[:, 2] = flatness * X[:, 2] + (1 - flatness**2) ** 0.5 * X[:, 9]
    without_newton(problem_of(X, y, l2=0))
    (floor,) = shown
    A = np.column_stack([np.ones(len(X)), X - X.mean(axis=0)]) * np.sqrt(floor.inverse)
    assert np.linalg.eigvalsh(A.T * floor.curvature @ A)[0] >= 1


def test_a_weak_penalty_keeps_the_int16_copy(monkeypatch):
    monkeypatch.setattr(Descent, "resume", lambda *_: pytest.fail("it went on in float32"))
    X, y = labelled(np.random.default_rng(6), 6000, 300, signal=0.3)
    for l2 in 1e-1, 1e-2, 1e-3:
        assert_meets_target(problem_of(X, y, l2))
