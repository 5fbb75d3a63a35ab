"""Turns saved records into the rows of the results, samples and curves tables."""

import math
from collections.abc import Iterator
from typing import Any

from . import stats
from .records import STATUSES, Case, Comparison
from .stats import Estimate

OURS = "tuned"  # speed-ups are measured against the best backend that is not this one
Row = dict[str, Any]


def timing(case: Case, task: str) -> Estimate:
    """The time that is ranked: the fit's, or for `forward` the prediction's."""
    samples = [s.predict_s if task == "forward" else s.fit_s for s in case.samples]
    return stats.median([s for s in samples or [case.single_s] if s is not None])


def result_rows(comparison: Comparison) -> Iterator[Row]:
    """One row for each case: those that met the target first, and the fastest first."""
    timed = [(case, timing(case, comparison.task)) for case in comparison.cases]
    timed.sort(key=lambda pair: (STATUSES.index(pair[0].status), _or_last(pair[1].value)))
    # Without a shared objective there is no equal quality, and without rounds no interval.
    rivals = [
        (case, time)
        for case, time in timed
        if case.status == "ok" and comparison.model != "other" and not math.isnan(time.lo)
    ]
    places = stats.ranks([time for _, time in rivals])
    ranks = {case.label: place for (case, _), place in zip(rivals, places, strict=True)}
    baseline = next((pair for pair in rivals if pair[0].backend != OURS), None)
    for case, time in timed:
        speedup = stats.UNKNOWN
        if baseline and case.label in ranks:
            itself = case is baseline[0]
            speedup = Estimate(1.0, 1.0, 1.0) if itself else stats.ratio(baseline[1], time)
        yield _measurements(comparison, case, time) | {
            "rank": ranks.get(case.label),
            "baseline": baseline[0].label if baseline else "",
            **dict(zip(("speedup", "speedup_lo", "speedup_hi"), speedup, strict=True)),
            **{name: getattr(comparison, name) for name in ("l2", "seed", "worker")},
            **_identity(comparison, case),
        }


def sample_rows(comparison: Comparison) -> Iterator[Row]:
    for case in comparison.cases:
        yield from (_identity(comparison, case) | vars(sample) for sample in case.samples)


def curve_rows(comparison: Comparison) -> Iterator[Row]:
    for case in comparison.cases:
        yield from (_identity(comparison, case) | vars(point) for point in case.curve)


def _measurements(comparison: Comparison, case: Case, time: Estimate) -> Row:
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
        "rounds": len({sample.round for sample in case.samples}),
    }


_AS_RECORDED = (
    *("peak_mb", "objective", "gap", "train_score", "test_score"),
    *("effort", "setting", "first_call_s", "default_s", "default_gap"),
)


def _identity(comparison: Comparison, case: Case) -> Row:
    return {"comparison": comparison.id, "label": case.label}


def _or_last(seconds: float) -> float:
    return math.inf if math.isnan(seconds) else seconds
