"""Columns that others explain, or nearly, cost `tuned` neither the target nor its fast methods."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import null_space, subspace_angles
from sklearn.datasets import make_classification

from arrays import frozen
from fitbench.impls.tuned._lbfgs import methods
from fitbench.impls.tuned.logistic import tuned_logistic
from fitbench.impls.tuned.logistic_null import null_directions
from test_tuned_logistic import assert_meets_target, labelled, problem_of


def constant(X):
    X[:, 1], X[:, 4] = 0.1, 0


def repeated(X):
    X[:, 3] = -2 * X[:, 0]


def one_hot(X):
    X[:, :3] = X[:, :3] == X[:, :3].max(axis=1, keepdims=True)


def rounded_total(X):
    X[:, 5] = np.round(X[:, :5].sum(axis=1), 5)


def both_kinds(X):
    one_hot(X)
    X[:, 5] = np.float32(X[:, 4] / 3)


DEPENDENCES = [constant, repeated, one_hot]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("dependence", DEPENDENCES)
@pytest.mark.parametrize("shape", [(40, 6), (5000, 90)])
def test_null_directions_are_those_of_the_svd(shape, dependence, intercept):
    dependence(X := np.random.default_rng(0).standard_normal(shape))
    expected = null_space(X - intercept * X.mean(axis=0), rcond=1e-10)
    signs = np.ones(len(X), np.float32)
    found = null_directions(frozen(X), signs, intercept, np.arange(shape[1]))[:, 1:]
    assert found.shape == expected.T.shape
    if len(found):
        assert subspace_angles(found.T, expected).max() < 1e-9


@pytest.mark.parametrize("size", [1, 1e-4, 1e-9])
@pytest.mark.parametrize("row", [0, 1234, 1250, 1251, 3753, 4999, 5000])  # and where streams meet
def test_one_row_that_differs_makes_a_direction_count(row, size):
    repeated(X := np.random.default_rng(1).standard_normal((5001, 20)))
    X[row, 3] += size
    assert not len(null_directions(frozen(X), np.ones(len(X), np.float32), True, np.arange(20)))


@pytest.mark.parametrize("l2", [0, 1e-4])
@pytest.mark.parametrize("dependence", DEPENDENCES)
@pytest.mark.parametrize(("shape", "classes"), [((200, 6), 2), ((9000, 30), 2), ((3000, 110), 3)])
def test_no_float64_descent_is_needed(monkeypatch, shape, classes, dependence, l2):
    monkeypatch.setattr(methods, "DoubleDesign", lambda *_: pytest.fail("it went on in float64"))
    X, y = labelled(np.random.default_rng(2), *shape, classes)
    dependence(X)
    assert_meets_target(problem_of(X, y, l2))


@pytest.mark.parametrize("dependence", [rounded_total, both_kinds])
@pytest.mark.parametrize(("shape", "classes"), [((9000, 8), 2), ((9000, 30), 2), ((3000, 110), 3)])
def test_nor_where_a_column_is_nearly_explained(monkeypatch, shape, classes, dependence):
    monkeypatch.setattr(methods, "DoubleDesign", lambda *_: pytest.fail("it went on in float64"))
    X, y = labelled(np.random.default_rng(3), *shape, classes)
    dependence(X)
    assert_meets_target(problem := problem_of(X + 3, y, l2=0))
    seen = []
    weights = tuned_logistic(replace(problem, on_checkpoint=seen.append))
    assert problem.objective(seen[-1]) == pytest.approx(problem.objective(weights), rel=1e-9)


def test_nor_where_the_swapped_int16_copy_is_too_coarse(monkeypatch):
    monkeypatch.setattr(methods, "DoubleDesign", lambda *_: pytest.fail("it went on in float64"))
    X, y = make_classification(5000, 200, n_informative=15, n_redundant=15, random_state=3)
    assert_meets_target(problem_of(X.round(4), y, l2=0))


def derived_problem(seed):
    """Some columns are worked out from others, exactly or with an error that may hold a signal."""
    random = np.random.default_rng(seed)
    rows, features = [(6000, 9), (2000, 24), (1500, 60), (4000, 100), (20000, 17)][seed % 5]
    classes = random.choice([2, 2, 3])
    X, y = labelled(random, rows, features, classes, signal=random.choice([0.3, 2]))
    error = random.standard_normal(rows)
    for _ in range(random.integers(1, 5)):
        j, *sources = random.choice(features, random.integers(2, 7), replace=False)
        if random.random() < 0.8:  # else two columns share it
            error = random.standard_t(random.choice([2, 30]), rows) + random.choice([0, 0.5]) * y
            error *= random.random(rows) < random.choice([1, 1, 1, 0.3, 0.01])
        size = random.choice([0, 1, 1]) * 10 ** random.uniform(-8, -2)
        X[:, j] = X[:, sources] @ random.choice([1, -1, 0.3], len(sources)) + size * error
    if random.random() < 0.25:
        X *= 10 ** random.uniform(-2, 3, features)
    return problem_of(X + random.choice([0, 0, 5]), y, l2=0, intercept=bool(random.random() < 0.8))


@pytest.mark.parametrize("seed", range(40))
def test_meets_the_target_with_derived_columns(seed):
    assert_meets_target(derived_problem(seed))


def test_a_null_direction_is_not_overlooked_among_others():
    X, y = make_classification(5079, 125, n_informative=39, n_redundant=7, random_state=60364)
    assert_meets_target(problem_of(X, y, l2=1))
