"""Medians, ratios and ranks of timings, with 95% intervals.

Timing noise multiplies, so everything is done on logarithms.
"""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Two processes that run the same code differ a little for their whole lives, by where their
# memory lies. More samples cannot average that out, so every interval includes it.
PROCESS_NOISE = 0.02
# Student's t at 97.5%, by sample count, for counts too small for order statistics.
_T = {2: 12.706, 3: 4.303, 4: 3.182, 5: 2.776}


class Estimate(NamedTuple):
    """A positive value with its interval. The bounds are NaN where there was one sample."""

    value: float
    lo: float
    hi: float

    @property
    def margin(self) -> float:
        """Half the interval's relative width."""
        return math.log(self.hi / self.lo) / 2

    @property
    def excludes_one(self) -> bool:
        return self.lo > 1 or self.hi < 1


Timings = Mapping[int, float]  # seconds, by round
UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def median(samples: Sequence[float], noise: float = PROCESS_NOISE) -> Estimate:
    if len(samples) < 2:
        return Estimate(samples[0], math.nan, math.nan) if samples else UNKNOWN
    logs = sorted(map(math.log, samples))
    value = statistics.median(samples)
    if len(logs) in _T:
        down = up = _T[len(logs)] * statistics.stdev(logs) / math.sqrt(len(logs))
    else:
        outside = _outside(len(logs))
        down, up = math.log(value) - logs[outside], logs[-1 - outside] - math.log(value)
    return _around(value, math.hypot(down, noise), math.hypot(up, noise))


def ratio(top: Estimate, bottom: Estimate, noise: float = 0.0) -> Estimate:
    """top / bottom. `noise` is a further relative error, which neither interval knows of."""
    down = math.hypot(math.log(top.value / top.lo), math.log(bottom.hi / bottom.value), noise)
    up = math.hypot(math.log(top.hi / top.value), math.log(bottom.value / bottom.lo), noise)
    return _around(top.value / bottom.value, down, up)


def paired_ratio(top: Timings, bottom: Timings) -> Estimate:
    """The ratio of the medians. Its interval comes from each round's ratio, where drift cancels."""
    apart = ratio(median(list(top.values())), median(list(bottom.values())))
    by_round = [top[round] / bottom[round] for round in top.keys() & bottom.keys()]
    if len(by_round) < 2:
        return apart
    paired = median(by_round, noise=math.sqrt(2) * PROCESS_NOISE)
    return Estimate(apart.value, min(paired.lo, apart.value), max(paired.hi, apart.value))


def ranks(times: Sequence[Timings]) -> list[int]:
    """1 is the fastest. Each shares the rank above it, until one is clearly slower than that
    rank's fastest. Chaining ties from one to the next would join times that are far apart."""
    order = sorted(range(len(times)), key=lambda i: statistics.median(times[i].values()))
    result, leader = [0] * len(times), 0
    for place, index in enumerate(order):
        if paired_ratio(times[index], times[order[leader]]).excludes_one:
            leader = place
        result[index] = leader + 1
    return result


def _around(value: float, down: float, up: float) -> Estimate:
    return Estimate(value, value * math.exp(-down), value * math.exp(up))


def _outside(count: int) -> int:
    """How many sorted samples at each end lie outside the median's 95% interval."""
    outside, tail = 0, 1
    while (tail := tail + math.comb(count, outside + 1)) / 2**count <= 0.025:
        outside += 1
    return outside
