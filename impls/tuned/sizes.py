"""Sizes of the hardware that the solvers work to. They affect speed alone."""

CACHE_ITEMS = 2**16  # float64 items that stay in a core's own cache
SMALL_PRODUCT = 10**6  # multiplications; with AVX-512, OpenBLAS repacks no smaller product
