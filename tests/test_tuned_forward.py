"""The tuned forward pass gives the labels of the float64 formula."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from arrays import frozen
from fitbench import ForwardProblem
from fitbench.impls.tuned._kernels.halves import TANH_ERROR
from fitbench.impls.tuned._kernels.layers import clear_labels, tanh
from fitbench.impls.tuned.forward import tuned_forward
from fitbench.problems.forward import float64_labels


def arrays(rows, features=100, hidden=25, classes=10):
    random = np.random.default_rng([rows, features, hidden, classes])
    theta1 = random.normal(size=(hidden, 1 + features)) / features**0.5
    return random.normal(size=(rows, features)), theta1, random.normal(size=(classes, 1 + hidden))


def checked_labels(X, theta1, theta2):
    X, theta1, theta2 = map(frozen, (X, theta1, theta2))
    y = np.zeros(len(X))
    problem = ForwardProblem(X=X, y=y, n_classes=len(theta2), theta1=theta1, theta2=theta2)
    labels = tuned_forward(problem)
    assert_array_equal(labels, float64_labels(problem), strict=True)
    return labels


@pytest.mark.parametrize("rows", [1, 2, 97, 2500])
@pytest.mark.parametrize("layers", [(1, 1, 1), (400, 25, 10), (3, 300, 2), (600, 90, 40)], ids=str)
def test_any_shape(rows, layers):
    checked_labels(*arrays(rows, *layers))


@pytest.mark.parametrize("x_scale", [1e-50, 1e-25, 1, 1e4, 1e25, 1e50])
@pytest.mark.parametrize("output_scale", [0, 1e-60, 1, 1e60])
def test_values_beyond_the_range_of_float32(x_scale, output_scale):
    X, theta1, theta2 = arrays(1000)
    checked_labels(X * x_scale, theta1.copy(), theta2 * output_scale)
    theta1[:, 1:] /= x_scale
    checked_labels(X * x_scale, theta1, theta2 * output_scale)


@pytest.mark.parametrize("lead", [1e-4, 1e-6, 1e-8])
def test_leads_too_small_for_float32(lead):
    X, theta1, theta2 = arrays(3000)
    theta2[1:] = theta2[0] + lead * theta2[1:]
    assert len(set(checked_labels(X, theta1, theta2))) > 1


@pytest.mark.parametrize("offset", [1e2, 1e4, 1e6])
def test_an_offset_that_the_biases_cancel(offset):
    X, theta1, theta2 = arrays(3000)
    theta1[:, 0] -= offset * theta1[:, 1:].sum(axis=1)
    checked_labels(X + offset, theta1, theta2)


@pytest.mark.parametrize("rows", [1, 1000])
def test_a_tie_goes_to_the_first_class(rows):
    X, theta1, theta2 = arrays(rows)
    theta2[:] = 0
    theta2[[3, 7], 0] = 1
    assert set(checked_labels(X, theta1, theta2)) == {3}


def test_tanh_errs_no_more_than_the_bound_allows():
    z = np.float32([*np.linspace(-12, 12, 200_001), -np.inf, -3e38, 1e-40, 1e20, np.inf])
    values = numba.njit(lambda z: [tanh(value) for value in z])(z)
    assert np.abs(values - np.tanh(z, dtype=float)).max() < TANH_ERROR


def test_float32_settles_nearly_all_ordinary_rows():
    assert np.count_nonzero(clear_labels(*map(frozen, arrays(3000))) < 0) < 150
