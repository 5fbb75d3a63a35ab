"""Rounding X to 16 bits never costs `tuned` the target, whatever the errors could latch on to."""

import weakref

import numpy as np
import pytest
from sklearn.datasets import make_classification

from arrays import frozen
from fitbench.impls.tuned._kernels.vectors import MULTIPLIES_PAIRS
from fitbench.impls.tuned._lbfgs import methods, proof
from fitbench.impls.tuned._lbfgs.anchor import drop_anchor
from fitbench.impls.tuned._lbfgs.copies import fastest_copy
from fitbench.impls.tuned._lbfgs.descent import Descent
from fitbench.impls.tuned._lbfgs.rounded import RoundedDesign
from fitbench.impls.tuned.logistic import tuned_logistic
from fitbench.impls.tuned.logistic_goal import Goal
from test_tuned_logistic import assert_meets_target, labelled, problem_of

pytestmark = pytest.mark.skipif(not MULTIPLIES_PAIRS, reason="int16 products need AVX2")

SHAPES = [(3001, 17), (900, 110), (5000, 64), (25000, 33), (121, 300)]


def tempting_problem(seed):
    """Its columns have like scales, so that rounding looks harmless."""
    random = np.random.default_rng(seed)
    rows, features = SHAPES[seed % len(SHAPES)]
    X = random.standard_normal((rows, features))
    signal = X[:, :8] @ random.standard_normal((8, random.choice([2, 2, 4])))

    def sometimes():
        return random.random() < 0.3

    if sometimes():  # few distinct values
        X = np.round(X) * 0.37
    if sometimes():  # few distinct rows, whose labels no line can fit
        which = random.integers(random.choice([5, 40]), size=rows)
        X, signal = X[which], np.sin(9 * signal[which])
    if sometimes():  # low rank
        X = X[:, :8] @ random.standard_normal((8, features)) / 3
    if sometimes():  # the signal is in a difference that may be finer than the rounding
        X[:, -1] = X[:, -2] + 10 ** random.uniform(-7, -1) * signal[:, 0]
    if sometimes():  # or in a column that is
        X[:, -3] = 10 ** random.uniform(-6, -2) * signal[:, 1]
    if sometimes():  # rows of very different sizes
        X *= np.exp(random.normal(size=(rows, 1)) * random.choice([0.5, 2]))
    if sometimes():
        X[random.integers(rows), random.integers(features)] = 10 ** random.uniform(2, 7)
    y = (signal * random.choice([0.1, 0.5, 5]) + random.gumbel(size=signal.shape)).argmax(axis=1)
    y[: signal.shape[1]] = np.arange(signal.shape[1])
    order = y.argsort() if sometimes() else np.arange(rows)
    X = X[order] * random.choice([0.05, 1, 1, 20]) + random.choice([0, 0, 5])
    l2 = random.choice([1e-4, 1e-2, 1, 1, 100, 1e7])
    return problem_of(X, y[order], l2, intercept=bool(random.random() < 0.85))


@pytest.fixture
def designs(monkeypatch):
    """The names of the designs that L-BFGS runs on, in order."""
    names, run = [], Descent.run

    def noting(self, design, *args, **kwargs):
        names.append(type(design).__name__)
        return run(self, design, *args, **kwargs)

    monkeypatch.setattr(Descent, "run", noting)
    return names


def test_meets_the_target_on_data_that_tempts_it(designs):
    for seed in range(60):
        assert_meets_target(tempting_problem(seed))
    assert designs.count("RoundedDesign") > 25


@pytest.mark.parametrize("l2", [0, 1e-3, 1])
def test_ordinary_data_needs_no_other_copy(designs, l2):
    assert_meets_target(problem_of(*labelled(np.random.default_rng(0), 3000, 150), l2))
    assert designs == ["RoundedDesign"]


def heavy_tailed_problem(classes, shape):
    random = np.random.default_rng(5)
    X = random.standard_t(3, shape)
    scores = X @ random.normal(size=(shape[1], classes)) * 0.1
    return problem_of(X, (scores + random.gumbel(size=scores.shape)).argmax(axis=1))


@pytest.mark.parametrize("shape", [(1500, 400), (700, 900)])
@pytest.mark.parametrize("classes", [2, 3])
def test_one_pass_over_x_makes_up_for_coarse_rounding(designs, monkeypatch, classes, shape):
    exact = []

    def noting(design, point):
        anchor, A = drop_anchor(design, point), design.columns.X - design.columns.centre
        scores = point.weights[:, 1:] @ A.T + point.weights[:, :1]
        np.testing.assert_allclose(point.scores, scores, rtol=1e-6, atol=1e-6)
        pull = anchor.paid / design.units.astype(float) @ (design.columns.X - design.columns.shift)
        np.testing.assert_allclose(design.ledger.totals - point.tilt[:, 1:], pull, atol=1e-9)
        exact.append(anchor)
        return anchor

    monkeypatch.setattr(proof, "drop_anchor", noting)
    assert_meets_target(heavy_tailed_problem(classes, shape))
    assert (designs, len(exact)) == (["RoundedDesign"], 1)


@pytest.mark.parametrize("classes", [2, 3])
def test_steps_after_that_pass_follow_the_corrected_gradient(designs, classes):
    X, y = make_classification(
        3500, 110, n_informative=30, n_redundant=30, n_classes=classes, random_state=0
    )
    steps = []
    assert_meets_target(problem_of(X, y, on_checkpoint=steps.append))
    assert designs == ["RoundedDesign"]
    assert len(steps) < 30


def redundant_problem():
    random = np.random.default_rng(1)
    X, y = labelled(random, 20000, 5)
    return problem_of(np.round(X @ random.standard_normal((5, 200)), 6), y, l2=0.1)


def test_redundant_columns_are_finished_in_float32(designs):
    assert_meets_target(redundant_problem())
    assert designs[-2:] == ["RoundedDesign", "DenseDesign"]


def test_one_copy_makes_room_for_the_next(monkeypatch):
    earlier = []

    def copy(*args, **kwargs):
        assert not any(design() for design in earlier)
        earlier.append(weakref.ref(design := fastest_copy(*args, **kwargs)))
        return design

    monkeypatch.setattr(methods, "fastest_copy", copy)
    tuned_logistic(redundant_problem())
    assert len(earlier) == 2


def test_a_value_beyond_float32_in_a_row_that_the_survey_skips():
    X, y = labelled(np.random.default_rng(2), 900, 110)
    X[1, 0] = 1e40
    assert not isinstance(fastest_copy(frozen(X), 1, Goal(1, True, 1e-6)), RoundedDesign)
    assert np.isfinite(tuned_logistic(problem_of(X, y))).all()


def test_errors_of_repeated_rows_cancel():
    X = np.tile(np.random.default_rng(3).standard_normal(40), (40000, 1))
    design = fastest_copy(frozen(X), 1, Goal(1, False, 1e-6))
    errors = design.matrix[:, :40] - X / design.units[:, None]
    assert np.abs(errors).max() < 1
    assert np.abs(errors.mean(axis=0)).max() < 0.005


@pytest.mark.parametrize("features", [16, 23, 70, 131])
def test_every_row_is_copied_and_counted_once(features):
    random = np.random.default_rng(4)
    for rows in (*range(4, 40), 255, 1030):
        X = random.standard_normal((rows, features)) * random.uniform(0.5, 2, (rows, 1)) + 3
        design = fastest_copy(frozen(X), 1, Goal(1, True, 1e-3))
        exact = (X - design.columns.shift) / design.units[:, None]
        assert np.abs(design.matrix[:, :features] - exact).max() < 1.01
        np.testing.assert_allclose(design.columns.centre, X.mean(axis=0), atol=1e-5)
        np.testing.assert_allclose(design.columns.variance, X.var(axis=0), atol=1e-4)
