"""Products of a large matrix X with a thin one, cut to suit OpenBLAS.

With AVX-512 it multiplies small matrices without repacking them, which is 2 to 3 times as fast
when one side is thin. So X is viewed as a stack of short blocks, which NumPy takes in one call.
"""

import math

import numpy as np
from numpy.typing import DTypeLike

from fitbench import Array

CACHE_ITEMS = 2**16  # float64 items that stay in a core's own cache
SMALL_PRODUCT = 10**6  # OpenBLAS's limit on the multiplications
_SMALL_RESULT = 1200  # and on the size of the result, where one side is transposed
_CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An array that starts on a cache line, which speeds the small products by a fifth."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def aligned(array: Array, dtype: DTypeLike) -> Array:
    copy = aligned_empty(array.shape, dtype)
    copy[:] = array
    return copy


def transposed_height(thin: Array) -> int:
    """The most rows of X in one small product thin·Xᵀ."""
    return min(_SMALL_RESULT // len(thin), SMALL_PRODUCT // thin.size)


def times_transpose(thin: Array, X: Array) -> Array:
    """thin·Xᵀ."""
    height = transposed_height(thin) // 16 * 16
    if len(thin) == 1 or not 0 < height < len(X):
        return thin @ X.T
    out, end = np.empty((len(thin), len(X)), X.dtype), len(X) - len(X) % height
    stack = X[:end].reshape(-1, height, X.shape[1])
    np.matmul(aligned(thin, X.dtype), stack.mT, out=_column_stack(out[:, :end], height))
    out[:, end:] = thin @ X[end:].T
    return out


def times(thin: Array, X: Array) -> Array:
    """thin·X."""
    height = SMALL_PRODUCT // (len(thin) * X.shape[1]) // 16 * 16
    # With shorter blocks, adding up the partial results would cost what was saved.
    if height < 4 * len(thin) or len(thin) == 1 or height >= len(X):
        return thin @ X
    end = len(X) - len(X) % height
    stack = X[:end].reshape(-1, height, X.shape[1])
    partial = _column_stack(thin[:, :end], height) @ stack
    return partial.sum(axis=0) + thin[:, end:] @ X[end:]


def _column_stack(array: Array, width: int) -> Array:
    """A view of (k, n·width) as (n, k, width)."""
    return array.reshape(len(array), -1, width).swapaxes(0, 1)
