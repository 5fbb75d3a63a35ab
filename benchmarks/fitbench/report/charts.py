"""The charts of time and quality that every dataset has."""

import math
from collections.abc import Iterator

from ..tables.results import speedup
from ..tables.study import SIZES
from . import axes, numbers, plots
from .canvas import XY, Canvas, figure
from .content import Figure
from .findings import outcome
from .outline import Contest, Result, Section, Topic, grouped
from .palette import Palette
from .plots import Dot, Series, Span
from .standings import target
from .wording import capital, listed, only_first, score_name, setting, time_name

MOST_ROWS, _MOST_PANELS = 40, 24
_BELOW_TARGET = 1e-3  # the gap's axis ends this far under the target


def time_charts(section: Section, looks: Palette) -> Iterator[Figure]:
    for topic in section.topics:
        if topic.model != "other" and topic.featured.having("seconds"):
            yield _times(topic, looks)


def quality_charts(section: Section, looks: Palette) -> Iterator[Figure]:
    for topic in section.topics:
        yield from _gaps(topic, looks)
    yield from _trade_off(section, looks)


def pareto_front(results: list[Result]) -> list[Result]:
    """Those that no other beats on both time and held-out score, the fastest first."""
    front: list[Result] = []
    for result in sorted(results, key=lambda r: (r.seconds, -r.test_score)):
        # Less than the last digit shown is no gain.
        if not front or round(result.test_score, 4) > round(front[-1].test_score, 4):
            front.append(result)
    return front


def _times(topic: Topic, looks: Palette) -> Figure:
    contest, record = topic.featured, topic.featured.comparison
    timed, time = contest.having("seconds"), time_name(record.task)
    rows = [_time_span(contest, result, looks) for result in timed[:MOST_ROWS]]
    axis = axes.time_axis(f"{time} with its 95% interval", (v for r in rows for v in r.range))
    size = ", ".join(setting(name, getattr(record, name)) for name in (*SIZES, "threads"))

    def draw(canvas: Canvas) -> None:
        canvas.subtitle(size if canvas.narrow else f"{size}. Target: {target(record)}.")
        plots.spans(canvas, axis, rows, ("median", "÷ fastest"))

    caption = "The time to meet the target; further left is faster."
    if any(row.hollow for row in rows):
        caption += " A hollow mark missed the target, and shows the time spent."
    text, headline = outcome(contest)
    title = f"{capital(time)}: {topic.place_of(contest)}"
    caption += only_first(MOST_ROWS, timed)
    return figure(topic.file_name("times"), title, caption, f"{headline}. {text}", draw)


def _time_span(contest: Contest, result: Result, looks: Palette) -> Span:
    missed = result.status != "ok"
    if math.isnan(result.rank):
        relative = result.status if missed else "one fit"
    else:
        ratio = speedup(contest.comparison, contest.ranked[0].label, result.label)
        relative = numbers.times(ratio.value)
    texts = numbers.seconds(result.seconds), relative
    bounds = result.seconds, result.lo, result.hi
    return Span(result.label, looks[result.label], *bounds, texts, missed, result.rank == 1)


def _gaps(topic: Topic, looks: Palette) -> Iterator[Figure]:
    contest, record = topic.featured, topic.featured.comparison
    measured = [result for result in contest.having("gap") if result.seconds > 0]
    if record.task == "forward" or not measured or not record.tolerance:
        return
    # A network can go below its target, and a negative gap has no logarithm.
    network = record.model == "network"
    shift, level = (1, 1.0) if network else (0, record.tolerance)
    floor = level * _BELOW_TARGET

    def one(result: Result) -> Series:
        curve = [
            (p.seconds, p.gap + shift) for p in contest.case(result).curve if p.gap is not None
        ]
        end = Dot(result.seconds, max(result.gap + shift, floor), result.status != "ok")
        return Series(result.label, looks[result.label], _best_so_far(curve, floor), [end])

    series = [one(result) for result in measured[:_MOST_PANELS]]
    points = [point for s in series for point in (*s.line, (s.dots[0].x, s.dots[0].y))]
    x = axes.time_axis("time", (seconds for seconds, _ in points))
    name = "objective ÷ target" if network else "relative gap to the optimum"
    y = axes.log_axis(
        f"{name} (log scale)", [level / 2, 2 * level, *(p[1] for p in points)], axes.plain
    )
    met = sum(result.status == "ok" for result in measured)
    yield figure(
        topic.file_name("gaps"),
        f"Gap against time: {topic.place_of(contest)}",
        "Each backend’s best answer by a given time, from single fits, over the others in grey. "
        "The dashed line is the target, and the mark is the timed fit. Anything under "
        f"{axes.plain(floor)} is drawn at that level.{only_first(_MOST_PANELS, measured)}",
        f"{met} of {len(measured)} backends reach the target.",
        lambda canvas: plots.panels(canvas, x, y, series, level),
    )


def _best_so_far(curve: list[XY], floor: float) -> list[XY]:
    kept: list[XY] = []
    for seconds, gap in sorted(curve):
        if seconds > 0 and (not kept or max(gap, floor) < kept[-1][1]):
            kept.append((seconds, max(gap, floor)))
    return kept


def _trade_off(section: Section, looks: Palette) -> Iterator[Figure]:
    task = section.record.task
    models = {contest.comparison.model for contest in section.comparable}
    scored = [r for c in section.comparable for r in c.having("test_score") if r.seconds > 0]
    if len(scored) < 2:
        return
    front = pareto_front(scored)
    shown = [*front, *(r for r in sorted(scored, key=lambda r: r.seconds) if r not in front)]
    shown = shown[:MOST_ROWS]

    def named(result: Result) -> str:
        return result.label + f" ({result.model})" * (len(models) > 1)

    def told(result: Result) -> str:
        score = numbers.score(result.test_score, task)
        return f"{named(result)} with {score} in {numbers.seconds(result.seconds)}"

    def dot(result: Result) -> Dot:
        ringed = result.model == "network" and len(models) > 1
        return Dot(result.seconds, result.test_score, result.status != "ok", told(result), ringed)

    series = [
        Series(label, looks[label], dots=[dot(result) for result in results])
        for label, results in grouped(shown, lambda result: result.label).items()
    ]
    x = axes.time_axis(time_name(task), (result.seconds for result in shown))
    y = axes.score_axis(task, (result.test_score for result in shown))
    # The first of each model tells which cloud of marks is which.
    firsts = [results[0] for results in grouped(shown, lambda result: result.model).values()]

    def draw(canvas: Canvas) -> None:
        plot = plots.plot(canvas, x, y)
        plot.line(plots.stairs([(r.seconds, r.test_score) for r in front], x.high), "guide")
        for one in reversed(series):
            plot.draw(one)
        for result in dict.fromkeys([*front, *firsts]):
            plot.label(result.seconds, result.test_score, named(result))
        plots.legend(canvas, series)

    summary = (
        f"The Pareto front, which nothing beats on both counts, is {listed(map(told, front))}."
    )
    dots = [dot for one in series for dot in one.dots]
    key = " Ringed marks are neural networks." * any(dot.ringed for dot in dots)
    key += " Hollow marks missed their target." * any(dot.hollow for dot in dots)
    yield figure(
        f"{section.anchor}-trade-off",
        f"Held-out {score_name(task)} against time: {section.place}",
        f"Up and to the left is better.{key} {summary}{only_first(MOST_ROWS, scored)}",
        summary,
        draw,
    )
