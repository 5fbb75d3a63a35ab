"""The compiled products agree with NumPy at every size of tile, with vectors of either width."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fitbench.impls.tuned._kernels.least_squares import float32_gram
from fitbench.impls.tuned._kernels.products import padded, times, times_transpose, whole_vectors
from fitbench.impls.tuned._kernels.triangular import cholesky, solve_lower, solve_upper
from fitbench.impls.tuned._kernels.vectors import LANES

SEEDS = range(40)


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


def test_gram_matrix():
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        m, d, stride = random.integers(1, 2000), random.integers(1, 150), 1 + seed % 3
        X, y, shift = random.normal(size=(m, d)), random.normal(size=m), random.normal(size=d)
        B = np.column_stack([X - shift, np.ones(m), y - 2])[::stride]
        gram = float32_gram(X, y, shift, 2.0, stride)
        assert_allclose(np.triu(gram), np.triu(B.T @ B), atol=1e-5 * m)


def test_cholesky_and_its_solves():
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        n = 1 + 3 * seed
        B, right = random.normal(size=(2 * n + 5, n)), random.normal(size=(1, n))
        U, (a, b) = filled(B.T @ B, whole_vectors(n)), filled(right.repeat(2, 0), whole_vectors(n))
        assert cholesky(U)
        solve_lower(U, a, b)
        solve_upper(U, b, a)
        assert_allclose(b[:n], np.linalg.solve(B.T @ B, right[0]), atol=1e-4)
        assert not cholesky(filled(B.T @ B - np.diag(np.arange(n) == n // 2) * 1e4, U.shape[1]))


@pytest.mark.skipif(LANES == 8, reason="this processor's own vectors are the narrow ones")
def test_the_same_with_narrow_vectors():
    avx2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    done = subprocess.run(command, env=os.environ | avx2, capture_output=True, text=True)
    assert "3 passed, 1 skipped" in done.stdout, done.stdout
