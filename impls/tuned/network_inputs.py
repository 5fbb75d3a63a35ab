"""The coordinates in which the first layer is trained.

Descent is slow along directions in which the data hardly varies. So the columns are centred and
brought to one size, Z = (X - centre) / scale, and the principal axes V of Z get gains D:

    principal space   rows [1, Z·V·D]. Wide data keeps only its leading axes here, which makes
                      a step several times cheaper.
    full space        rows [1, Z], up to a factor, with D applied to the steps instead

D evens out the variances only in part. Whitening fully fits noise, and costs held-out accuracy.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fitbench import Array, NetworkProblem

from .sizes import CACHE_ITEMS

SAMPLE_ROWS = 512
NARROW = 128  # features; up to here, all the axes are found
LEADING_AXES = 63  # with the ones, a whole number of the processor's vectors
RARE_KURTOSIS = 10
EVENNESS = 0.6  # 0 leaves the variances as they are, and 1 makes them equal
DAMPING = 2.0  # variances under this multiple of their mean are hardly raised
LARGEST_SPREAD = 1.5  # the standard deviation along the first axis, beside a column of ones


@dataclass(frozen=True)
class Space:
    """Rows for a first layer W of shape (units, 1 + k), whose column 0 holds the biases."""

    rows: Array  # (m, 1 + k), float32; column 0 is ones
    centre: Array  # (n,)
    to_coef: Callable[[Array], Array]  # from W[:, 1:] to the weights on X - centre
    unit: float  # their size for a W of size 1; kept apart, as it may not fit in float32
    penalise: Callable[[Array], Array]  # from W to the gradient of ‖those weights / unit‖² / 2
    precondition: Callable[[Array], Array]  # from a gradient to a step's direction


@dataclass(frozen=True)
class Inputs:
    X: Array
    centre: Array  # (n,)
    scale: Array  # (n,)
    axes: Array  # V, (n, k), from the least variance to the most
    gains: Array  # the diagonal of D, (k,)
    explained: float  # the share of the variance of Z that lies along V

    @property
    def is_complete(self) -> bool:
        """Whether the principal space has all the axes."""
        return len(self.gains) == len(self.centre)

    def principal_space(self) -> Space:
        basis = self.axes * self.gains / self.scale[:, None]
        padded = np.hstack([np.zeros((len(basis), 1)), basis], dtype=np.float32)
        rows = np.empty((len(self.X), padded.shape[1]), np.float32)
        for where, block in self._centred_blocks():
            block.dot(padded, rows[where])
        rows[:, 0] = 1
        unit = float(self.gains[0] / self.scale.min())
        # In float64, as columns of very different scales cancel in it.
        penalty = np.zeros((padded.shape[1],) * 2)
        penalty[1:, 1:] = basis.T @ basis / unit**2
        return Space(
            rows, self.centre, lambda W: W @ basis.T, unit, lambda W: W.dot(penalty), lambda G: G
        )

    def full_space(self) -> Space:
        factors = self.gains[0] / self.scale  # other directions get the gain of the weakest axis
        rows = np.ones((len(self.X), 1 + len(factors)), np.float32)
        for where, block in self._centred_blocks():
            np.multiply(block, factors, out=rows[where, 1:], dtype=np.float32)
        unit = float(factors.max())
        penalty = np.append(0, (factors / unit) ** 2).astype(np.float32)
        axes = np.vstack([np.zeros(len(self.gains)), self.axes], dtype=np.float32)
        damped = (axes * (1 - (self.gains / self.gains[0]) ** 2)).T.astype(np.float32, order="C")

        def precondition(gradient: Array) -> Array:
            return gradient - gradient.dot(axes).dot(damped)

        return Space(
            rows, self.centre, lambda W: W * factors, unit, lambda W: W * penalty, precondition
        )

    def widen(self, W: Array) -> Array:
        """A first layer of the principal space, as the same function in the full space."""
        return np.hstack([W[:, :1], W[:, 1:] * (self.gains / self.gains[0]) @ self.axes.T])

    def _centred_blocks(self) -> Iterator[tuple[slice, Array]]:
        """Subtracted before the cast, so that an offset uses up none of float32's digits."""
        size = min(len(self.X), max(CACHE_ITEMS // len(self.centre), 32))
        tile = np.tile(self.centre, (size, 1))
        buffer = np.empty(tile.shape, np.float32)
        for start in range(0, len(self.X), size):
            rows = self.X[start : start + size]
            block = np.subtract(rows, tile[: len(rows)], out=buffer[: len(rows)])
            yield slice(start, start + size), block


def survey(problem: NetworkProblem, random: np.random.Generator) -> Inputs:
    """Choose the coordinates from a sample of the rows."""
    X = problem.X
    sample = X[random.choice(len(X), min(len(X), SAMPLE_ROWS), replace=False)]
    origin = sample[0].copy()
    sample -= origin  # measured from one row, a constant column is exactly zero
    mean = sample.mean(axis=0)
    sample -= mean
    scale = _column_scales(sample, problem.l2 / len(X))
    sample *= 1 / (scale * np.sqrt(len(sample)))
    variances, axes = _principal_axes(sample.astype(np.float32))
    variances = np.maximum(variances, 1e-9)
    total = max(float(np.vdot(sample, sample)), variances.sum())
    gains = (variances + DAMPING * total / X.shape[1]) ** (-EVENNESS / 2)
    gains *= LARGEST_SPREAD / (gains[-1] * np.sqrt(variances[-1]))
    return Inputs(X, origin + mean, scale, axes, gains, variances.sum() / total)


def _column_scales(sample: Array, decay: float) -> Array:
    """Each centred column's typical size where it is not near zero, √(E x⁴ / E x²)."""
    squares = np.square(sample)
    second, fourth = squares.mean(axis=0), np.einsum("ij,ij->j", squares, squares) / len(sample)
    varies = fourth > 0
    if not varies.any():
        return np.ones(len(second))
    sizes = np.sqrt(fourth / np.where(varies, second, 1))
    typical = np.median(sizes[varies])
    # A column that is seldom used, such as a corner pixel, is small by nature and not by unit.
    rare = fourth >= RARE_KURTOSIS * second**2
    sizes[rare] = np.maximum(sizes[rare], typical)
    # Nor does it pay to enlarge a column whose weights the penalty will hold down.
    return np.sqrt(sizes**2 + 10 * decay * typical)


def _principal_axes(sample: Array) -> tuple[Array, Array]:
    """The eigenvalues of sampleᵀ·sample in rising order, and their axes; if wide, the leading."""
    if sample.shape[1] <= NARROW:
        return np.linalg.eigh(sample.T @ sample)
    # One step of subspace iteration from some of the rows, which already lie near those axes.
    span = np.linalg.qr((sample[:LEADING_AXES] @ sample.T @ sample).T).Q
    projected = sample @ span
    variances, turn = np.linalg.eigh(projected.T @ projected)
    return variances, span @ turn
