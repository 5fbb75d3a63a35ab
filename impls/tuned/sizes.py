"""Sizes of the hardware that the solvers work to. They affect speed alone."""

CACHE_ITEMS = 2**16  # float64 items that stay in a core's own cache
