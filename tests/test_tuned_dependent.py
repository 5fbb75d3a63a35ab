"""Constant, repeated and one-hot columns cost `tuned` neither the target nor its fast methods."""

import numpy as np
import pytest
from scipy.linalg import null_space, subspace_angles

from fitbench.impls.tuned._lbfgs import methods
from fitbench.impls.tuned.logistic_null import null_directions
from test_tuned_logistic import assert_meets_target, labelled, problem_of


def constant(X):
    X[:, 1], X[:, 4] = 0.1, 0


def repeated(X):
    X[:, 3] = -2 * X[:, 0]


def one_hot(X):
    X[:, :3] = X[:, :3] == X[:, :3].max(axis=1, keepdims=True)


DEPENDENCES = [constant, repeated, one_hot]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("dependence", DEPENDENCES)
@pytest.mark.parametrize("shape", [(40, 6), (5000, 90)])
def test_null_directions_are_those_of_the_svd(shape, dependence, intercept):
    dependence(X := np.random.default_rng(0).standard_normal(shape))
    expected = null_space(X - intercept * X.mean(axis=0), rcond=1e-10)
    found = null_directions(X, intercept, np.arange(shape[1]))[:, 1:]
    assert found.shape == expected.T.shape
    if len(found):
        assert subspace_angles(found.T, expected).max() < 1e-9


@pytest.mark.parametrize("size", [1, 1e-4, 1e-9])
@pytest.mark.parametrize("row", [0, 1234, 4999])
def test_one_row_that_differs_makes_a_direction_count(row, size):
    repeated(X := np.random.default_rng(1).standard_normal((5000, 20)))
    X[row, 3] += size
    assert not len(null_directions(X, True, np.arange(20)))


@pytest.mark.parametrize("l2", [0, 1e-4])
@pytest.mark.parametrize("dependence", DEPENDENCES)
@pytest.mark.parametrize(("shape", "classes"), [((200, 6), 2), ((9000, 30), 2), ((3000, 110), 3)])
def test_no_float64_descent_is_needed(monkeypatch, shape, classes, dependence, l2):
    monkeypatch.setattr(methods, "DoubleDesign", lambda *_: pytest.fail("it went on in float64"))
    X, y = labelled(np.random.default_rng(2), *shape, classes)
    dependence(X)
    assert_meets_target(problem_of(X, y, l2))
