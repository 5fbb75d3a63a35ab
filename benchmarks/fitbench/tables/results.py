"""Turns saved records into the rows of the results, samples and curves tables."""

import math
from collections.abc import Iterator
from typing import Any

from . import stats
from .records import STATUSES, Case, Comparison
from .stats import Estimate

OURS = "tuned"  # speed-ups are measured against the best backend that is not this one
Row = dict[str, Any]


def timings(case: Case) -> dict[int, float]:
    """The times that are ranked, by round: the fit's, or for `forward` the prediction's."""
    return {sample.round: sample.seconds for sample in case.samples}


def timing(case: Case) -> Estimate:
    """Where there were no rounds, the search's one fit stands in, with no interval."""
    single = [case.single_s] if case.single_s else []
    return stats.median(list(timings(case).values()) or single)


def speedup(comparison: Comparison, label: str, over_label: str) -> Estimate:
    """How many times faster one case is than another of the same comparison."""
    if label == over_label:
        return Estimate(1.0, 1.0, 1.0)
    cases = {case.label: case for case in comparison.cases}
    fast, slow = cases[label], cases[over_label]
    if not (fast.samples and slow.samples):
        return stats.ratio(timing(slow), timing(fast))
    return stats.paired_ratio(timings(slow), timings(fast))


def result_rows(comparison: Comparison) -> Iterator[Row]:
    """One row for each case: those that met the target first, and the fastest first."""
    cases = sorted(comparison.cases, key=lambda c: (STATUSES.index(c.status), _seconds_or_last(c)))
    # Without a shared objective there is no equal quality, and without rounds no interval.
    rivals = [case for case in cases if case.status == "ok" and len(case.samples) > 1]
    rivals = [] if comparison.model == "other" else rivals
    places = stats.ranks([timings(case) for case in rivals])
    ranks = {case.label: place for case, place in zip(rivals, places, strict=True)}
    baseline = next((case.label for case in rivals if case.backend != OURS), "")
    for case in cases:
        ranked = baseline and case.label in ranks
        gain = speedup(comparison, case.label, baseline) if ranked else stats.UNKNOWN
        yield _measurements(comparison, case) | {
            "rank": ranks.get(case.label),
            "baseline": baseline,
            **dict(zip(("speedup", "speedup_lo", "speedup_hi"), gain, strict=True)),
            **{name: getattr(comparison, name) for name in ("l2", "seed", "worker")},
            **_identity(comparison, case),
        }


def sample_rows(comparison: Comparison) -> Iterator[Row]:
    for case in comparison.cases:
        yield from (_identity(comparison, case) | vars(sample) for sample in case.samples)


def curve_rows(comparison: Comparison) -> Iterator[Row]:
    for case in comparison.cases:
        yield from (_identity(comparison, case) | vars(point) for point in case.curve)


def _measurements(comparison: Comparison, case: Case) -> Row:
    time = timing(case)
    if comparison.task == "forward":
        fit, predict = stats.UNKNOWN, time
    else:
        fit, predict = time, stats.median([s.predict_s for s in case.samples if s.predict_s])
    return {
        **{name: getattr(comparison, name) for name in ("task", "dataset", "model")},
        **{name: getattr(case, name) for name in ("backend", "params")},
        **{name: getattr(comparison, name) for name in ("threads", "rows", "features")},
        **{name: getattr(case, name) for name in ("status", "message")},
        **dict(zip(("fit_s", "fit_lo_s", "fit_hi_s"), fit, strict=True)),
        **dict(zip(("predict_s", "predict_lo_s", "predict_hi_s"), predict, strict=True)),
        **{name: getattr(case, name) for name in _AS_RECORDED},
        "rounds": len(case.samples),
    }


_AS_RECORDED = (
    *("peak_mb", "objective", "gap", "train_score", "test_score"),
    *("effort", "setting", "first_call_s", "default_s", "default_gap"),
)


def _identity(comparison: Comparison, case: Case) -> Row:
    return {"comparison": comparison.id, "label": case.label}


def _seconds_or_last(case: Case) -> float:
    seconds = timing(case).value
    return math.inf if math.isnan(seconds) else seconds
