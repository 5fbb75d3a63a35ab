"""The table of all backends."""

import math
from collections.abc import Callable, Sequence

from ..tables.records import STATUSES, Comparison
from . import numbers
from .content import Cell, Group, Row, Table
from .outline import Contest, Result, Topic
from .palette import Palette
from .wording import capital, score_name, setting


def standings(contests: Sequence[tuple[Topic, Contest]], looks: Palette) -> Table:
    """One group of rows for each contest, as ranks and speed-ups hold only within one."""
    groups = [
        Group(
            [_row(contest, result, looks) for result in contest.results],
            capital(", ".join(filter(None, [topic.model_name, topic.setting_of(contest)]))),
            _terms(contest),
        )
        for topic, contest in contests
    ]
    return Table(list(_measures(contests[0][1], contests[0][1].results[0], looks)), groups)


def backend_cell(label: str, looks: Palette, note: str = "") -> Cell:
    return Cell(label, note, marker=looks[label].marker)


def number_cell(
    value: float, write: Callable[[float], str], lo: float = math.nan, hi: float = math.nan
) -> Cell:
    return Cell(write(value), numbers.interval(lo, hi, write), value)


def _row(contest: Contest, result: Result, looks: Palette) -> Row:
    note = result.message
    if result.status == "ok" and math.isnan(result.lo):
        note = "; ".join(filter(None, [note, "timed only once, so it has no interval or rank"]))
    return Row(list(_measures(contest, result, looks).values()), note)


def _measures(contest: Contest, r: Result, looks: Palette) -> dict[str, Cell]:
    turned = "" if math.isnan(r.setting) else f"{r.effort}={r.setting:g}"
    tied = sum(other.rank == r.rank for other in contest.results) > 1
    rank = numbers.MISSING if math.isnan(r.rank) else f"{'=' * tied}{r.rank:.0f}"
    time = number_cell(r.seconds, numbers.seconds, r.lo, r.hi)
    speedup = number_cell(r.speedup, numbers.times, r.speedup_lo, r.speedup_hi)
    train, test = (
        number_cell(score, lambda x: numbers.score(x, r.task))
        for score in (r.train_score, r.test_score)
    )
    common = {
        "Backend": backend_cell(r.label, looks, turned),
        "Rank": Cell(rank, value=r.rank, tone="first" if r.rank == 1 else ""),
        "Status": Cell(r.status, value=STATUSES.index(r.status), tone=r.status),
        "Predict time" if r.task == "forward" else "Fit time": time,
        "Speed-up": Cell("baseline", value=1) if r.label == r.baseline else speedup,
    }
    memory = {"Memory": number_cell(r.peak_mb, numbers.megabytes)}
    gap = {"Gap": number_cell(r.gap, numbers.gap)}
    if r.task == "forward":
        held_out = {"Held-out accuracy": test} if contest.comparison.held_out != "none" else {}
        return common | memory | gap | {"Accuracy": train} | held_out
    predict = {"Predict time": number_cell(r.predict_s, numbers.seconds)}
    scores = {f"Training {score_name(r.task)}": train, f"Held-out {score_name(r.task)}": test}
    return common | predict | memory | gap | scores


def _terms(contest: Contest) -> str:
    """What the rows are measured against."""
    record, baseline = contest.comparison, contest.results[0].baseline
    if record.model == "other":
        return "These share no objective, so they have no target and no rank."
    terms = [f"Target: {target(record)}."] if record.tolerance is not None else []
    if baseline:
        terms.append(f"Ranks hold within this group, and speed-ups are over {baseline}.")
    return " ".join(terms)


def target(record: Comparison) -> str:
    if record.task == "forward":
        return "the labels of the float64 formula"
    at = f"at {setting('l2', record.l2)}"
    if record.target is None:
        return f"none, as there is no optimum {at}"
    if record.model == "network":
        return f"MLPClassifier’s objective, {record.target:.4g} {at}"
    within = numbers.gap(record.tolerance).replace(".0e", "e")
    return f"within {within} of the optimum, {record.target:.7g} {at}"
