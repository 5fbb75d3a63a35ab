"""Loops that Numba compiles. The underscore keeps them unimported until a fit needs them."""

import numba

# Sums may be reordered, but NaN and infinity keep their meaning. Without Numba's runtime (_nrt)
# a kernel cannot allocate, and spends no time on counting references.
_OPTIONS = {
    "fastmath": {"contract", "reassoc", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
kernel = numba.njit(cache=True, nogil=True, **_OPTIONS)
step = numba.njit(no_cpython_wrapper=True, **_OPTIONS)  # of a kernel; Python cannot call it
