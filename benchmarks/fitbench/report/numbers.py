"""Numbers with sensible digits. A missing one, None or NaN, is a dash."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

MISSING = "–"
P = ParamSpec("P")


def _or_missing(
    write: Callable[Concatenate[float, P], str],
) -> Callable[Concatenate[float | None, P], str]:
    @wraps(write)
    def guarded(x: float | None, /, *args: P.args, **kwargs: P.kwargs) -> str:
        return MISSING if x is None or not math.isfinite(x) else write(x, *args, **kwargs)

    return guarded


@_or_missing
def seconds(x: float) -> str:
    units = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
    size, unit = next((pair for pair in units if _rounded(x, 3) >= pair[0]), units[-1])
    return f"{digits(x / size)} {unit}" if x else "0 s"


@_or_missing
def times(x: float) -> str:
    """A ratio."""
    return f"{digits(x, 3 if _rounded(x, 2) >= 1 else 2)}×"


@_or_missing
def score(x: float, task: str) -> str:
    """R² for `regress`, otherwise accuracy. Only a perfect accuracy reads as 100%."""
    if task == "regress":
        return f"{x:.4f}" if x > -10 else power(x)
    return "100%" if x == 1 else f"{min(x, 0.9999):.2%}"


@_or_missing
def gap(x: float) -> str:
    """A relative gap. What is no more than rounding error reads as 0."""
    if abs(x) < 1e-14:
        return "0"
    return digits(x, 2) if 0.01 <= abs(x) < 1000 else power(x)


@_or_missing
def megabytes(x: float) -> str:
    """Memory is counted in pages, so that less than 0.1 MB is mostly chance."""
    if x < 0.1:
        return "<0.1 MB"
    if _rounded(x, 3) >= 1000:
        return f"{digits(x / 1000)} GB"
    return f"{x:.1f} MB" if x < 99.95 else f"{x:.0f} MB"


def interval(lo: float, hi: float, write: Callable[[float], str]) -> str:
    """Such as 78.1–83.0 ms, with a shared unit written once. Empty where there is none."""
    if math.isnan(lo) or math.isnan(hi):
        return ""
    low, high = write(lo), write(hi)
    return f"{low.removesuffix(high.lstrip('0123456789.,'))}–{high}"


def digits(x: float, count: int = 3) -> str:
    """`count` significant digits, without an exponent."""
    x = _rounded(x, count)
    decimals = count - 1 - math.floor(math.log10(abs(x))) if x else 0
    return f"{x:,.{max(decimals, 0)}f}"


def _rounded(x: float, count: int) -> float:
    return float(f"{x:.{count}g}")


def power(x: float) -> str:
    mantissa, exponent = f"{x:.1e}".split("e")
    return f"{mantissa}e{int(exponent)}"
