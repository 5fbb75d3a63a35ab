"""Scales with round ticks."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count, pairwise

from . import numbers

Write = Callable[[float], str]


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    choices: list[Sequence[float]]  # of ticks, the finest first
    write: Write
    scale: Callable[[float], float] = float

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        low, high = self.scale(self.low), self.scale(self.high)
        return (self.scale(min(max(value, self.low), self.high)) - low) / (high - low)

    def ticks(self, fit: Callable[[float, list[str]], bool]) -> Sequence[float]:
        """The finest ticks whose least spacing, as a share, and whose labels `fit` accepts."""
        for ticks in self.choices:
            shares = [self.share(tick) for tick in ticks]
            spacing = min((b - a for a, b in pairwise(shares)), default=1)
            if fit(spacing, [self.write(tick) for tick in ticks]):
                return ticks
        return self.choices[-1][:1]


def log_axis(title: str, values: Iterable[float], write: Write) -> Axis:
    known = [value for value in values if 0 < value < math.inf] or [1.0]
    least, most = max(min(known), 1e-300), min(max(known), 1e300)
    powers = range(math.floor(math.log10(least)) - 1, math.ceil(math.log10(most)) + 2)

    def multiples(*firsts: int, every: int = 1) -> list[float]:
        return [float(f"{m}e{power}") for power in powers if power % every == 0 for m in firsts]

    low = max(tick for tick in multiples(1, 2, 5) if tick <= least)
    high = min(tick for tick in multiples(1, 2, 5) if tick >= most and tick > low)
    choices = [multiples(1, 2, 5), multiples(1, 3)]
    choices += [multiples(1, every=every) for every in (1, 2, 3, 6, 20, 100)]
    inside = ([tick for tick in ticks if low <= tick <= high] for ticks in choices)
    return Axis(title, low, high, [ticks for ticks in inside if ticks], write, math.log)


def time_axis(title: str, seconds: Iterable[float]) -> Axis:
    return log_axis(f"{title} (log scale)", seconds, lambda x: _trimmed(numbers.seconds(x)))


def linear_axis(title: str, values: Iterable[float], write: Write = "{:g}".format) -> Axis:
    known = [min(max(value, -1e300), 1e300) for value in values]
    least, most = min(known), max(known)
    margin = 0.08 * max(most - least, 0.02 * max(abs(least), abs(most))) or 1
    low, high = least - margin, most + margin
    steps = (m * 10.0**p for p in count(math.floor(math.log10(high - low)) - 1) for m in (1, 2, 5))
    choices: list[Sequence[float]] = []
    for _, step in zip(range(6), steps, strict=False):
        choices.append(
            [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
        )
    return Axis(title, low, high, [ticks for ticks in choices if ticks], write)


def share_axis(title: str, values: Iterable[float]) -> Axis:
    """Fractions as percentages, with no tick outside 0 to 100%."""
    axis = linear_axis(title, values, lambda x: f"{100 * x:g}%")
    choices: list[Sequence[float]] = [[t for t in ts if 0 <= t < 1 + 1e-9] for ts in axis.choices]
    return Axis(title, axis.low, axis.high, choices, axis.write)


def score_axis(task: str, scores: Iterable[float]) -> Axis:
    if task == "regress":
        return linear_axis("held-out R²", scores)
    return share_axis("held-out accuracy", scores)


def even_axis(title: str, values: Iterable[float]) -> Axis:
    """Two or more values at equal distances, for settings such as λ that can be 0."""
    ticks = sorted(values)
    choices: list[Sequence[float]] = [ticks[::step] for step in range(1, len(ticks) + 1)]
    return Axis(title, ticks[0], ticks[-1], choices, "{:g}".format, ticks.index)


def plain(x: float) -> str:
    """A round number, as a tick."""
    return f"{x:,g}" if 0.01 <= x < 1e6 else numbers.power(x).replace(".0e", "e")


def _trimmed(seconds: str) -> str:
    return seconds.replace(".00 ", " ").replace(".0 ", " ")
