"""Least squares for tall X by the normal equations G·v = c, in one pass where that is enough.

Scale G to a unit diagonal. Rounding errors of about ε in its entries and in c then leave the
summed objective about ε²·n·‖G⁻¹‖·(‖v‖² + ‖t‖²) above its least. Errors from int16 are random, and
have a closer bound. Where that is too much, a further pass takes the residual in float64, and the
same factor solves for a correction.
"""

import numpy as np
from scipy.linalg import blas

from fitbench import Array, LinearProblem

from .linear_cholesky import (
    MAX_CORRECTIONS,
    Cholesky,
    Factor,
    factorise,
    factorise_independent,
    meets_target,
    square,
)
from .linear_passes import (
    NARROW,
    ROUNDING,
    VERY_NARROW,
    Shifted,
    is_long,
    normal_equations,
    residual_equations,
    shifted,
)
from .linear_qr import RANK_CUTOFF

MAX_MAGNIFIED = 0.1  # of ε·‖G⁻¹‖; beyond it, corrections may shrink slowly or not at all
# They usually do up to this, as ε is cautious. With fewer features, float64 is quicker than a try.
_BOLD, _BOLD_FEATURES = 3, 56
_SPARSEST = 307  # stride of the rows that show whether float32 is worth a try
UNDERFLOW = 1e-24  # a smaller sum of squares may hold terms that float32 has lost


def suits_float32(problem: LinearProblem) -> bool:
    """Whether float32 is worth a try. A few of the rows can spare a pass that would fail."""
    rows, features = problem.X.shape
    if features < (VERY_NARROW if is_long(problem.X) else NARROW):
        return False
    if rows < 128 * features:
        return True
    stride = min(rows // (3 * features), _SPARSEST)
    gram = blas.dsyrk(1, (problem.X[::stride] - problem.X[0] * problem.intercept).T)
    # A feature that these rows lack is likelier rare than flat.
    gram.flat[:: features + 1] += np.where(gram.diagonal() > 0, problem.l2 / stride, 1)
    is_bold = problem.l2 and features >= _BOLD_FEATURES
    return bool(trusted_factor(gram, ROUNDING[np.float32], _BOLD if is_bold else MAX_MAGNIFIED))


def solve_normal(problem: LinearProblem, dtype: type) -> Array | None:
    """The flat weights, or None if this precision cannot reach the target."""
    data = shifted(problem)
    gram, right, total, rounding, variances = normal_equations(data, dtype)
    is_bold = problem.l2 and dtype is np.float32
    factor = trusted_factor(gram, rounding, _BOLD if is_bold else MAX_MAGNIFIED)
    if factor is None and dtype is np.float64:
        factor = _drop_dependent_columns(data, gram)
    if factor is None or (dtype is np.float32 and total < UNDERFLOW):
        return None
    v, rounded, is_stable = np.zeros(len(gram)), total, _is_stable(factor, rounding)
    for _ in range(MAX_CORRECTIONS):
        step = factor.solve(right)
        v += step
        noise = rounding * (square(step * factor.lengths) + rounded)
        excess = rounding * len(gram) * factor.inverse_norm * noise if is_stable else np.inf
        least = total - (gain := blas.ddot(step, right)) - noise
        if variances is not None and not meets_target(problem, excess, least):
            from ._kernels.dithered_gram import dither_excess

            closer = dither_excess(factor, variances, len(problem.X), step, gain, rounded)
            excess = min(excess, closer)
        if meets_target(problem, excess, least):
            return data.weights(v)
        if excess == np.inf and not is_stable:
            return _solve_by_penalty(data, factor, gram[0], v)
        (right, total), rounded = residual_equations(data, v), 0.0
    return None


def _solve_by_penalty(data: Shifted, factor: Factor, sums: Array, v: Array) -> Array | None:
    """With a factor that only steers. λ bounds the excess, once the intercept is eliminated.

    sums: G's first row.
    """
    problem, excess = data.problem, np.inf
    for _ in range(MAX_CORRECTIONS):
        right, total = residual_equations(data, v)
        level = right[0] / sums[0]
        last, excess = excess, level * right[0] + square((right - level * sums)[1:]) / problem.l2
        if meets_target(problem, excess, total - excess):
            return data.weights(v)
        if not excess < last / 10:
            break
        v += factor.solve(right)
    return None


def trusted_factor(gram: Array, rounding: float, most: float = MAX_MAGNIFIED) -> Factor | None:
    """The factor of a G with errors of ε, unless they could have spoilt it."""
    factor: Factor | None = None
    if rounding <= ROUNDING[np.float64]:
        factor = factorise(gram, np.float64)
    elif gram.diagonal().min() >= UNDERFLOW:
        from ._kernels.single_factor import SingleFactor

        factor = SingleFactor.of(gram)
    return factor if factor and _is_stable(factor, rounding, most) else None


def _is_stable(factor: Factor, rounding: float, most: float = MAX_MAGNIFIED) -> bool:
    return bool(rounding * factor.inverse_norm <= most)


def _drop_dependent_columns(data: Shifted, gram: Array) -> Cholesky | None:
    """A factor without constant, repeated or redundant columns; None if some are only nearly so.

    G cannot tell the two apart, but X can: the kept columns must reproduce a random mixture of
    the dropped ones, down to the rounding of the values in X.
    """
    factor = factorise_independent(gram, cutoff=1e-10)
    if not (factor and _is_stable(factor, ROUNDING[np.float64])):
        return None
    sizes = np.hypot(factor.lengths, np.append(0, data.shift) * np.sqrt(gram[0, 0]))
    mixture = np.random.default_rng(data.problem.seed).uniform(1, 2, len(gram)) / sizes
    mixture[factor.kept] = 0
    mixture -= factor.solve(blas.dsymv(1, gram, mixture))
    for _ in range(2):  # the second round takes the solve's own rounding out of the mixture
        right, leftover = residual_equations(data, mixture, fit_y=False)
        if leftover <= RANK_CUTOFF**2 * square(mixture * sizes) / 100:
            return factor
        mixture += factor.solve(right)
    return None
