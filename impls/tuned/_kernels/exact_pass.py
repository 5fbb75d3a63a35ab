"""Both products with X itself, in float64 and in one read."""

from fitbench import Array

from . import kernel, step


@kernel
def pull_residuals(
    pull: Array,
    X: Array,
    shift: Array,
    y: Array,
    mix: tuple[float, float],
    coef: Array,
    bias: float,
    scores: Array | None,
) -> tuple[float, float]:
    """pull += Aᵀ·r, for A = X - shift and r = mix[0]·y - mix[1]·scores. Returns Σ r and Σ r².

    The scores are A·coef + bias. They are kept if there is room for them.

    To shift the sums instead would leave their rounding as the pull on a large constant column.
    """
    total, squares, m = 0.0, 0.0, len(X)
    length = (m + 3) // 4
    for i in range(length):  # a row from each of four streams
        at = i, i + length, i + 2 * length, i + 3 * length
        u, v, w, x = X[i], X[min(at[1], m - 1)], X[min(at[2], m - 1)], X[min(at[3], m - 1)]
        a, b, c, d = 0.0, 0.0, 0.0, 0.0
        for j in range(len(coef)):
            less = shift[j]
            a, b = a + (u[j] - less) * coef[j], b + (v[j] - less) * coef[j]
            c, d = c + (w[j] - less) * coef[j], d + (x[j] - less) * coef[j]
        p = _residual(y, at[0], mix, bias + a, scores)
        q = _residual(y, at[1], mix, bias + b, scores)
        r = _residual(y, at[2], mix, bias + c, scores)
        s = _residual(y, at[3], mix, bias + d, scores)
        for j in range(len(coef)):
            less = shift[j]
            pull[j] += p * (u[j] - less) + q * (v[j] - less) + r * (w[j] - less) + s * (x[j] - less)
        total, squares = total + p + q + r + s, squares + p * p + q * q + r * r + s * s
    return total, squares


@step
def _residual(
    y: Array, row: int, mix: tuple[float, float], score: float, scores: Array | None
) -> float:
    if row >= len(y):
        return 0.0
    if scores is not None:
        scores[row] = score
    return float(mix[0] * y[row] - mix[1] * score)
