"""Finds the cheapest setting of a backend's effort that meets the target.

The search works on x = log(count) or x = -log(tolerance), so that more is always dearer. It
brackets the point where the target is first met, guided by how far each fit was from it, and
narrows the bracket until no more than about 10% of the time can be at stake.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_FINE = math.log(1.12)  # costs 12% at most, even where time is proportional to effort
_AT_STAKE = 0.1
_CHEAP_S = 0.2  # below this, more fits cost nothing worth saving
_TELLING_WORK = 50  # with fewer evaluations, most of the time may be going elsewhere
MOST_FITS = 30


@dataclass(frozen=True)
class Attempt:
    setting: float
    seconds: float
    met: bool
    distance: float  # log of how many times too large the error is; inf if there was no answer
    last: bool = False  # more effort is out of the question: over budget, or diverged
    work: int = 0  # how often it evaluated the problem, if it does


@dataclass(frozen=True)
class Dial:
    """An effort parameter."""

    is_count: bool
    slope: float  # a first guess at how fast `distance` falls with x

    def x(self, attempt: Attempt) -> float:
        return math.log(attempt.setting) * (1 if self.is_count else -1)

    def setting(self, x: float) -> float:
        return max(round(math.exp(x)), 1) if self.is_count else float(f"{math.exp(-x):.2e}")

    @property
    def longest_step(self) -> float:
        return math.log(4 if self.is_count else 1000)


def search(dial: Dial, first: Attempt, attempt: Callable[[float], Attempt]) -> list[Attempt]:
    """Every attempt, starting with `first`. `best` picks the one to time."""
    tried = [first]
    while len(tried) < MOST_FITS and (setting := _next_setting(dial, tried)) is not None:
        tried.append(attempt(setting))
    return tried


def best(dial: Dial, tried: Sequence[Attempt]) -> Attempt:
    """The cheapest attempt that met the target, or else the one that came closest."""
    met = [attempt for attempt in tried if attempt.met]
    return min(met, key=dial.x) if met else min(tried, key=lambda attempt: attempt.distance)


def _next_setting(dial: Dial, tried: list[Attempt]) -> float | None:
    if not any(attempt.met for attempt in tried):
        return _more_effort(dial, tried)
    high = best(dial, tried)
    cheaper = [attempt for attempt in tried if dial.x(attempt) < dial.x(high)]
    if not cheaper:
        return _less_effort(dial, tried, high)
    return _within(dial, tried, max(cheaper, key=dial.x), high)


def _more_effort(dial: Dial, tried: list[Attempt]) -> float | None:
    latest = tried[-1]
    # Nearby settings often end on the same step, so only a distant one can show a stall.
    distant = [a for a in tried[:-2] if dial.x(latest) - dial.x(a) > dial.longest_step / 3]
    stalled = bool(distant) and latest.distance > distant[-1].distance - 0.01
    if latest.last or (stalled and latest.seconds > _CHEAP_S) or not 1e-20 < latest.setting < 1e8:
        return None
    setting = dial.setting(dial.x(latest) + _step(dial, tried, latest))
    return max(setting, latest.setting + 1) if dial.is_count else setting


def _less_effort(dial: Dial, tried: list[Attempt], high: Attempt) -> float | None:
    at_the_end = high.setting <= 1 if dial.is_count else high.setting > 1e9
    if at_the_end or sum(attempt.setting == high.setting for attempt in tried) > 1:
        return None
    setting = dial.setting(dial.x(high) - _step(dial, tried, high))
    return min(setting, high.setting - 1) if dial.is_count else setting


def _step(dial: Dial, tried: list[Attempt], start: Attempt) -> float:
    """How far the target seems to be. The least step doubles each time that it was not reached."""
    least = 0.9 * _FINE * 2 ** (len(tried) - 1)
    return min(max(abs(start.distance) / dial.slope, least), dial.longest_step)


def _within(dial: Dial, tried: list[Attempt], low: Attempt, high: Attempt) -> float | None:
    width, enough = dial.x(high) - dial.x(low), _resolution(dial, tried, high)
    if width <= enough or (dial.is_count and high.setting - low.setting <= 1):
        return None
    if high.work > _TELLING_WORK and low.work >= (1 - _AT_STAKE) * high.work:
        return None
    share = 0.5
    # Interpolation can creep along one side of a staircase; then halving is surer.
    creeping = len(tried) > 2 and tried[-1].met == tried[-2].met
    if math.inf > low.distance > high.distance and not creeping:
        share = low.distance / (low.distance - high.distance)
    margin = min(0.9 * enough, width / 2)
    setting = dial.setting(dial.x(low) + min(max(share * width, margin), width - margin))
    return min(max(setting, low.setting + 1), high.setting - 1) if dial.is_count else setting


def _resolution(dial: Dial, tried: list[Attempt], high: Attempt) -> float:
    """A slow backend whose time hardly grows with its tolerance can do with a wider bracket."""
    low = min(tried, key=dial.x)
    span = dial.x(high) - dial.x(low)
    if dial.is_count or high.seconds < _CHEAP_S or span < math.log(3):
        return _FINE
    growth = math.log(high.seconds / low.seconds) / span
    return max(_AT_STAKE / max(growth, 0.2), _FINE) if growth > 0 else _FINE
