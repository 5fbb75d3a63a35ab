"""The compiled products agree with NumPy at every size of tile, with vectors of either width."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from arrays import frozen
from fitbench.impls.tuned._kernels.layers import clear_labels
from fitbench.impls.tuned._kernels.least_squares import float_gram
from fitbench.impls.tuned._kernels.products import padded, times, times_transpose, whole_vectors
from fitbench.impls.tuned._kernels.rounded_gram import rounded_gram
from fitbench.impls.tuned._kernels.triangular import cholesky, solve_lower, solve_upper
from fitbench.impls.tuned._kernels.vectors import LANES, MULTIPLIES_PAIRS
from fitbench.impls.tuned._lbfgs.copies import fastest_copy
from fitbench.impls.tuned._lbfgs.forecast import Forecast, foresee
from fitbench.impls.tuned._lbfgs.gram import RoundedGram
from fitbench.impls.tuned._lbfgs.sampling import Sample
from fitbench.impls.tuned.logistic_goal import Goal

SEEDS = range(40)
needs_int16 = pytest.mark.skipif(not MULTIPLIES_PAIRS, reason="int16 products need AVX2")


def filled(values, width=None):
    out = padded(len(values), width or values.shape[1])
    out[:, : values.shape[1]] = values
    return out


def test_thin_products():
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        k, m, d = 1 + seed % 14, random.integers(4, 450), random.integers(1, 150)
        X, thin = filled(random.normal(size=(m, d))), random.normal(size=(k, d))
        scores, bias = padded(k, m), random.standard_normal(k, np.float32)
        times_transpose(scores, filled(thin, whole_vectors(d)), bias, X)
        assert_allclose(scores, thin @ X.T + bias[:, None], atol=1e-4)
        times(pull := padded(k, whole_vectors(d)), scores, X)
        assert_allclose(pull[:, :d], scores.astype(float) @ X, atol=1e-2)


def test_both_layers_of_a_network():
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        (m, d), units, classes = random.integers(1, [200, 70]), 1 + seed % 14, 2 + seed % 3
        X, first = random.normal(size=(m + 1, d)), random.normal(size=(units, 1 + d)) / d**0.5
        X[m], second = np.nan, random.normal(size=(classes, 1 + units))  # this row must stay unread
        hidden = expit(X[:m] @ first[:, 1:].T + first[:, 0])
        scores = hidden @ second[:, 1:].T + second[:, 0]
        labels = clear_labels(frozen(X)[:m], frozen(first), frozen(second))
        lead = np.diff(np.sort(scores))[:, -1]
        assert np.all((labels == scores.argmax(axis=1)) | (labels == -1) & (lead < 0.01))


def rounded_designs():
    """Every third has all its values at the largest size, where int32 sums could overflow."""
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        k, m, d = 1 + seed % 14 * (seed % 2), random.integers(4, 600), random.integers(16, 700)
        X, extreme = random.normal(size=(m, d)), seed % 3 == 0
        X = np.ones_like(X) if extreme else X
        design = fastest_copy(frozen(X), k, Goal(1, not extreme, tol=1))
        assert_allclose(design.columns.centre, X.mean(axis=0) * (not extreme), atol=1e-5)
        variance = np.mean((X - design.columns.centre) ** 2, axis=0)
        assert_allclose(design.columns.variance, variance, atol=1e-4)
        rounded = design.matrix[:, :d] * design.units[:, None].astype(float)
        assert_allclose(rounded, X - design.columns.shift, atol=3e-4)
        A = np.column_stack([np.full(m, not extreme), rounded - design.columns.offset])
        yield design, A, (np.ones if extreme else random.standard_normal)


@needs_int16
def test_int16_products():
    for design, A, draw in rounded_designs():
        weights = (asked := draw((design.outputs, A.shape[1]))).copy()
        scores = design.scores(weights)
        assert_allclose(weights, asked, atol=1e-3)
        assert_allclose(scores, weights @ A.T, atol=5e-5, rtol=1e-6)
        per_row, classes = draw(scores.shape).astype(np.float32), np.arange(design.outputs)
        for error in 2e-2, 1e-4:  # the second time, it makes up for the first one's rounding
            pull = design.pull_back(per_row, classes)
            assert_allclose(pull, per_row @ A, atol=error * len(A) ** 0.5)


@needs_int16
def test_both_int16_products_in_one_read():
    for design, A, draw in rounded_designs():
        (m, d), room = design.shape, Forecast(design).room
        step, change = draw(1 + d) / d, np.empty(m, np.float32)
        residual, curvature, paid = (draw((3, m)) * [[1], [0.25], [1e-5]]).astype(np.float32)
        foresee(change, step, residual, curvature, paid, False, *design.parts, *room)
        assert_allclose(change, A @ step, atol=1e-5)
        exact = (residual - curvature * change) * design.units - paid
        assert_allclose(room[0], exact, atol=2e-4 * np.abs(exact).max())
        assert_allclose(room[1], room[0].astype(float) @ design.matrix[:, :d], atol=1e-5 * m)


@needs_int16
def test_the_forecast_follows_the_sigmoid():
    for design, _, draw in rounded_designs():
        (m, d), room = design.shape, Forecast(design).room
        labels, scores, change = np.arange(m) % 2, 2 * draw(m), np.empty(m, np.float32)
        chances, step = expit(scores), draw(1 + d) / np.abs(draw(1 + d)).sum()
        rows = np.float32([labels - chances, chances * (1 - chances), 0 * scores])
        foresee(change, step, *rows, True, *design.parts, *room)
        assert_allclose(room[0] / design.units, labels - expit(scores + change), atol=1e-3)


@needs_int16
def test_int16_gram_matrix():
    for design, A, draw in rounded_designs():
        rows, features = np.arange(0, len(A), 2), np.flatnonzero(draw(design.shape[1]) > -0.5)
        weights, ridge = np.abs(draw(len(rows))).astype(np.float32), np.ones(1 + len(features))
        ridge[-1] = not design.columns.intercept
        gram = padded(len(ridge), whole_vectors(len(ridge)))
        RoundedGram(design, features, ridge).write(Sample(design, rows, weights, features), gram)
        B = A[rows][:, [*(1 + features), 0]]
        expected = np.triu(B.T * weights @ B + np.diag(ridge))
        assert_allclose(np.triu(gram[:, : len(ridge)]), expected, atol=2e-3 * weights.sum())


def test_gram_matrix():
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        m, d, stride = random.integers(1, 2000), random.integers(1, 150), 1 + seed % 3
        X, y, shift = random.normal(size=(m, d)), random.normal(size=m), random.normal(size=d)
        B = np.column_stack([X - shift, np.ones(m), y - 2])[::stride]
        for dtype, error in (np.float32, 1e-5), (np.float64, 1e-13):
            gram = float_gram(frozen(X), frozen(y), shift, 2.0, stride, dtype)
            assert_allclose(np.triu(gram), np.triu(B.T @ B), rtol=0, atol=error * m)


@needs_int16
def test_int16_gram_matrix_of_least_squares_errs_as_little_as_it_says():
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        m, d, stride = random.integers(1, 3000), random.integers(LANES, 100), 1 + seed % 3
        X, y = random.standard_t([1, 30][seed % 2], (m, d)), random.normal(size=m)
        X[:, 0], X[:, -1] = np.arange(m) > m / 2, 0.1  # one starts as zeros; one stays so
        X, shift = X * 10 ** random.uniform(-25, 25, d), np.zeros(d)
        shift[-1] = X[0, -1]
        B = np.column_stack([X - shift, np.ones(m), y - 2])[::stride]
        gram, rounding, _ = rounded_gram(frozen(X), frozen(y), shift, 2.0, stride)
        lengths = np.linalg.norm(B, axis=0)
        assert rounding < 4e-5
        errors = np.triu(np.abs(gram - B.T @ B))
        assert np.count_nonzero(errors > 6 * rounding * np.outer(lengths, lengths)) == 0


@needs_int16
@pytest.mark.parametrize("size", np.geomspace(1, 1.3, 4))
def test_int16_gram_matrix_holds_sums_that_nearly_fill_int32(size):
    X = np.ones((1000, LANES))
    X[144:] *= size  # the first block sets the units, which the others then use to the full
    gram = rounded_gram(frozen(X), frozen(X[:, 0]), np.zeros(LANES), 0.0, 1)[0]
    assert_allclose(gram[0, :LANES], X[:, 0] @ X, rtol=1e-4)


def test_cholesky_and_its_solves():
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        n = 1 + 3 * seed
        B, right = random.normal(size=(2 * n + 5, n)), random.normal(size=(1, n))
        U, (a, b) = filled(B.T @ B, whole_vectors(n)), filled(right.repeat(2, 0), whole_vectors(n))
        assert cholesky(U, sizes := np.diag(B.T @ B).copy(), 1e-5)
        solve_lower(U, a, b)
        solve_upper(U, b, a)
        assert_allclose(b[:n], np.linalg.solve(B.T @ B, right[0]), atol=1e-4)
        indefinite = B.T @ B - np.diag(np.arange(n) == n // 2) * 1e4
        assert not cholesky(filled(indefinite, U.shape[1]), sizes, 1e-5)


@pytest.mark.skipif(LANES == 8, reason="this processor's own vectors are the narrow ones")
def test_the_same_with_narrow_vectors():
    avx2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    done = subprocess.run(command, env=os.environ | avx2, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert " passed, 1 skipped" in done.stdout, "only this test may be skipped there"
