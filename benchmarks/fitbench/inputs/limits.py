"""The largest data that this machine can take."""

import os

from ..errors import InputError

# The harness, the held-out split and a worker each hold a copy, and backends make their own.
_SHARE_OF_MEMORY = 1 / 8


def check_size(rows: int, features: int, margin: float = 1) -> None:
    """Refuse a table that would be too large as dense float64, before it is made."""
    size = 8 * int(rows) * int(features)
    if size > margin * (limit := size_limit()):
        raise InputError(
            f"about {rows:,}×{features:,} values need {size / 1e6:,.0f} MB as dense float64, and "
            f"the limit is {limit / 1e6:,.0f} MB; use less data, or set FITBENCH_MAX_DATA_MB"
        )


def size_limit() -> float:
    """In bytes."""
    if given := os.environ.get("FITBENCH_MAX_DATA_MB"):
        if not given.isdecimal():
            raise InputError(f"FITBENCH_MAX_DATA_MB must be a whole number, not {given!r}")
        return int(given) * 1e6
    import psutil

    return psutil.virtual_memory().total * _SHARE_OF_MEMORY
