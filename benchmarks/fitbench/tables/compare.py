"""What changed between two saved runs."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import stats
from .records import Case, Comparison
from .results import timing
from .stats import Estimate

_SCORE_DROP = 0.01
_FAILED = ("diverged", "timeout", "error")
REGRESSIONS = ("broken", "missing", "less accurate", "slower")
_ORDER = (*REGRESSIONS, "fixed", "faster", "new", "unclear", "same")


@dataclass(frozen=True)
class Change:
    kind: str  # one of _ORDER
    problem: str
    label: str
    old: Case | None
    new: Case | None
    slowdown: Estimate = stats.UNKNOWN  # new time over old
    detail: str = ""


def changes(old: list[Comparison], new: list[Comparison], noise: float) -> list[Change]:
    """One change for each case of either run, regressions first.

    `noise` is the share by which separate runs differ beyond what their own intervals show.
    """
    before, after = _by_identity(old), _by_identity(new)
    found = []
    for identity in before | after:
        (old_problem, old_case), (new_problem, new_case) = (
            side.get(identity, (None, None)) for side in (before, after)
        )
        comparison, case = new_problem or old_problem, new_case or old_case
        assert comparison and case
        kind, slowdown, detail = _judge(old_case, new_case, comparison.model, math.log1p(noise))
        title = _title(comparison, old + new)
        found.append(Change(kind, title, case.label, old_case, new_case, slowdown, detail))
    return sorted(found, key=lambda change: _ORDER.index(change.kind))


def differences(old: list[Comparison], new: list[Comparison]) -> list[str]:
    """How the machines, libraries and data of two runs differ."""
    before, after = dict(_circumstances(old)), dict(_circumstances(new))
    shared = [name for name in before if name in after]
    return [f"{n}: {before[n]} → {after[n]}" for n in shared if before[n] != after[n]]


def _judge(
    old: Case | None, new: Case | None, model: str, noise: float
) -> tuple[str, Estimate, str]:
    if old is None or new is None:
        ran = old is not None and old.status != "skipped"
        return "missing" if ran else "new" if new else "same", stats.UNKNOWN, ""
    if old.status != new.status and (kind := _status_change(old.status, new.status)):
        return kind, stats.UNKNOWN, new.message
    if loss := _quality_loss(old, new, model):
        return "less accurate", stats.UNKNOWN, loss
    if not old.status == new.status == "ok":
        return "same", stats.UNKNOWN, ""
    return _time_change(old, new, noise)


def _status_change(old: str, new: str) -> str:
    if new == "skipped":
        return "missing"
    if new in _FAILED:
        return "" if old in _FAILED else "broken"
    if old == "skipped":
        return "new"
    return "less accurate" if old == "ok" else "fixed"


def _quality_loss(old: Case, new: Case, model: str) -> str:
    if old.cut or new.cut:  # how far a fit gets within the budget depends on the machine
        return ""
    if new.status == "short" and old.gap and new.gap and new.gap > 2 * old.gap:
        return f"gap {old.gap:.2g} → {new.gap:.2g}"
    # Two fits at one optimum can only differ by rows that sit on the boundary.
    if model in ("linear", "logistic") and new.status == "ok":
        return ""
    for name, drop in ("train_score", _SCORE_DROP), ("test_score", 2 * _SCORE_DROP):
        before, after = getattr(old, name), getattr(new, name)
        if None not in (before, after) and before - after > drop:
            return f"{name} {before:.4f} → {after:.4f}"
    return ""


def _time_change(old: Case, new: Case, noise: float) -> tuple[str, Estimate, str]:
    raw = stats.ratio(timing(new), timing(old), noise)
    if math.isnan(raw.lo):
        return "unclear", raw, "timed only once"
    if not raw.excludes_one:
        return "same", raw, ""
    # It has to hold both in seconds and relative to how fast the machine was at the time.
    paced = stats.ratio(_paced(new), _paced(old), noise)
    if raw.lo > 1 and paced.lo > 1:
        return "slower", raw, ""
    if raw.hi < 1 and paced.hi < 1:
        return "faster", raw, ""
    return "unclear", raw, "the machine's own speed changed too"


def _paced(case: Case) -> Estimate:
    return stats.median([sample.seconds / (sample.pace_s or 1) for sample in case.samples])


_IDENTITY = ("task", "dataset", "model", "rows", "features", "l2", "intercept", "threads", "seed")


def _by_identity(comparisons: list[Comparison]) -> dict[Any, tuple[Any, Any]]:
    found, seen = {}, Counter[Any]()
    for comparison in comparisons:
        problem = tuple(getattr(comparison, name) for name in _IDENTITY)
        seen[problem] += 1  # one file can be read in two ways
        for case in comparison.cases:
            found[problem, seen[problem], case.label] = comparison, case
    return found


def _title(comparison: Comparison, everything: list[Comparison]) -> str:
    """Names only the settings that tell it from others on the same data and model."""
    kin = [c for c in everything if all(vars(c)[k] == vars(comparison)[k] for k in _IDENTITY[:3])]
    varied = [key for key in _IDENTITY[3:] if len({vars(c)[key] for c in kin}) > 1]
    kind = "forward" if comparison.task == "forward" else comparison.model
    return ", ".join([comparison.dataset, kind, *(f"{k}={vars(comparison)[k]}" for k in varied)])


def _circumstances(comparisons: list[Comparison]) -> Iterator[tuple[str, Any]]:
    for comparison in comparisons:
        facts = dict(comparison.environment)
        facts.pop("hash", None)
        yield from facts.pop("packages", {}).items()
        yield from facts.items()
        yield f"the content of {comparison.dataset} ({comparison.task})", comparison.data_hash[:8]
        for case in comparison.cases:
            yield from case.libraries.items()
