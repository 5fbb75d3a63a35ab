"""What a study adds to a report: sweeps of a setting, seeds, and a summary over all problems."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from ..tables import study
from . import axes, numbers, plots
from .canvas import Canvas, figure
from .charts import MOST_ROWS
from .content import Block, Cell, Figure, Gallery, Heading, Table, Text
from .findings import SUMMARY_ANCHOR, change_of_lead
from .outline import Section, Topic, shared_models
from .palette import Palette
from .plots import Dot, Series, Span
from .standings import backend_cell, number_cell
from .wording import SETTINGS, capital, counted, listed, only_first, score_name, setting, time_name

_MOST_COLOURED = 8  # lines; more cannot be told apart


def summary(sections: list[Section], looks: Palette) -> Iterator[Block]:
    if models := shared_models(sections):
        yield Heading("Summary over all problems", anchor=SUMMARY_ANCHOR)
        yield Text(
            "A problem is one dataset at one setting. The speed-up is a geometric mean over the "
            "problems that both backends ran and that some backend solved. A failure is charged "
            "the time budget, or the slowest success if that took longer.",
            "aside",
        )
    for name, topics in models.items():
        table = pd.concat(topic.table for topic in topics)
        standing = study.summary(table)
        yield Heading(f"{capital(name)}, {counted(table.comparison.nunique(), 'problem')}", 3)
        if not standing.met.any():
            yield Text("No backend has a ranked result.")
            continue
        header = ["Backend", "Ran", "Met the target", "Fastest or tied"]
        rows = [
            [
                backend_cell(row.Index, looks),
                *(Cell(str(count), value=count) for count in (row.ran, row.met, row.won)),
                number_cell(row.speedup, numbers.times),
            ]
            for row in standing.itertuples()
        ]
        yield Table.plain([*header, f"Speed-up over {standing.baseline.iloc[0]}"], rows)
        yield Gallery([_profile(name, study.slowdowns(table)[standing.index], looks)])


def sweeps(topic: Topic, looks: Palette) -> Iterator[Block]:
    for name in study.SWEPT:
        swept = study.sweep(topic.table, name)
        if len(swept) and (swept.status == "ok").any():
            yield Heading(f"{capital(topic.model_name)} by {SETTINGS[name]}", 3)
            yield from _sweep(topic, name, swept, looks)
    if len(spread := study.seed_spread(topic.table)):
        yield Heading(f"{capital(topic.model_name)} by seed", 3)
        yield Gallery([_seeds(topic, spread, looks)])


def _profile(model: str, slowdowns: pd.DataFrame, looks: Palette) -> Figure:
    finite = slowdowns.where(slowdowns < math.inf)
    ends = 1, max(2, 1.1 * finite.max().max())
    x = axes.log_axis("time ÷ the fastest time (log scale)", ends, lambda t: f"{axes.plain(t)}×")
    y = axes.share_axis("problems solved within that time", (0, 1))
    series = []
    for label, column in slowdowns.items():
        ratios, ran = sorted(finite[label].dropna()), column.count()
        shares = {1.0: 0.0} | {ratio: (i + 1) / ran for i, ratio in enumerate(ratios)}
        dots = [Dot(*max(shares.items()), tip=label)] if ratios else []
        series.append(Series(label, looks[label], plots.stairs(list(shares.items()), x.high), dots))
    firsts = (slowdowns == 1).sum().sort_values(ascending=False, kind="stable")
    return figure(
        f"profile-{model.replace(' ', '-')}",
        f"Performance profile: {model}",
        "The share of its problems that each backend solved within a factor of the fastest. Up "
        f"and to the left is better; a line that ends under 100% has failures.{_greyed(series)}",
        f"{firsts.index[0]} has the least time on {firsts.iloc[0]} of {len(slowdowns)} problems.",
        lambda canvas: _lines(canvas, x, y, series),
    )


def _sweep(topic: Topic, name: str, swept: pd.DataFrame, looks: Palette) -> Iterator[Block]:
    first, time = swept.iloc[0], time_name(swept.task.iloc[0])
    seconds, memory = (study.medians(swept, name, column) for column in ("seconds", "peak_mb"))
    changes = study.winner_changes(swept, name)
    order = _best_first(seconds, [label for c in changes for label in (c.loser, c.winner)])
    held = [setting(other, first[other]) for other in study.held_settings(swept, name)[:-1]]
    seeds = swept.seed.nunique()
    over = f"; medians over {seeds} seeds" * (seeds > 1)
    found = listed(change_of_lead(name, change) for change in changes)
    found = f"{found}." if changes else "No backend clearly takes the lead from another."
    found = "These share no target, so none wins." if topic.model == "other" else found
    yield Text(f"At {listed(held)}{over}. {found}")
    values = sorted(swept[name].unique())
    if name in study.SIZES:
        x = axes.log_axis(f"{name} (log scale)", values, "{:,.0f}".format)
    else:
        x = axes.even_axis(SETTINGS[name], values)

    def chart(what: str, table: pd.DataFrame, y: axes.Axis, caption: str, alt: str) -> Figure:
        series = [_series(label, table[label], looks) for label in order if table[label].count()]
        bands = [(change.before, change.after) for change in changes] if what == time else []
        return figure(
            topic.file_name(f"{what.split()[-1]}-by-{name}"),
            f"{capital(what)} against {SETTINGS[name]}: {topic.name}",
            caption + " The lead changes within each shaded band." * bool(bands) + _greyed(series),
            alt,
            lambda canvas: _lines(canvas, x, y, series, bands),
        )

    y = axes.time_axis(time, seconds.to_numpy().ravel())
    figures = [chart(time, seconds, y, "A backend has no mark where it missed the target.", found)]
    if name in study.SIZES and (memory > study.LEAST_MB).any(axis=None):
        floored = memory.clip(lower=study.LEAST_MB)
        y = axes.log_axis("memory, MB (log scale)", floored.to_numpy().ravel(), axes.plain)
        caption = f"Anything under {study.LEAST_MB} MB is drawn at that level."
        alt = f"The most is {numbers.megabytes(memory.max().max())}."
        figures.append(chart("memory", floored, y, caption, alt))
    yield Gallery(figures)
    if name in study.SIZES:
        yield _exponents(name, seconds, memory, looks)
        yield Text(
            f"An exponent of k means growth as {name} to the power k, fitted over every size at "
            "which the backend met the target. Fixed costs pull it down on small data.",
            "aside",
        )


def _best_first(seconds: pd.DataFrame, leaders: Sequence[str] = ()) -> list[str]:
    """Whoever leads somewhere; then the fastest at the far end of the sweep."""
    by_speed = seconds.T.sort_values(list(seconds.index[::-1]), kind="stable").index
    return list(dict.fromkeys([*leaders, *by_speed]))


def _exponents(name: str, seconds: pd.DataFrame, memory: pd.DataFrame, looks: Palette) -> Table:
    def power(k: float) -> str:
        return numbers.MISSING if math.isnan(k) else f"{k:z.2f}"

    size = seconds.index[-1]
    rows = [
        [
            backend_cell(label, looks),
            number_cell(study.exponent(seconds[label]), power),
            number_cell(study.exponent(memory[label], study.LEAST_MB), power),
            number_cell(seconds[label][size], numbers.seconds),
            number_cell(memory[label][size], numbers.megabytes),
        ]
        for label in _best_first(seconds)
    ]
    at = f"at {setting(name, size)}"
    header = ["Backend", "Time exponent", "Memory exponent", f"Time {at}", f"Memory {at}"]
    return Table.plain(header, rows)


def _series(label: str, values: pd.Series, looks: Palette) -> Series:
    points = list(values.dropna().items())
    return Series(label, looks[label], points, [Dot(x, y, tip=label) for x, y in points])


def _lines(
    canvas: Canvas,
    x: axes.Axis,
    y: axes.Axis,
    series: list[Series],
    bands: Sequence[tuple[float, float]] = (),
) -> None:
    plot = plots.plot(canvas, x, y)
    for start, end in bands:
        (left, top), (right, bottom) = plot.at(start, y.high), plot.at(end, y.low)
        size = {"width": max(right - left - 1, 1), "height": bottom - top}
        canvas.add("rect", "heat neutral", x=left, y=top, opacity="0.12", **size)
    for one in series[_MOST_COLOURED:MOST_ROWS]:
        plot.line(one.line, "ghost")
    for one in reversed(series[:_MOST_COLOURED]):
        plot.draw(one)
    plots.legend(canvas, series[:_MOST_COLOURED])


def _greyed(series: list[Series]) -> str:
    grey = f" Backends after the best {_MOST_COLOURED} are in grey."
    return grey * (len(series) > _MOST_COLOURED) + only_first(MOST_ROWS, series)


def _seeds(topic: Topic, spread: pd.DataFrame, looks: Palette) -> Figure:
    task = topic.featured.comparison.task
    rows = []
    for label, (middle, low, high, _) in spread.head(MOST_ROWS).iterrows():
        texts = numbers.score(middle, task), numbers.score(high - low, task)
        rows.append(Span(label, looks[label], middle, low, high, texts))
    axis = axes.score_axis(task, (value for row in rows for value in row.range))
    seeds = counted(spread["count"].max(), "seed")
    return figure(
        topic.file_name("seeds"),
        f"Held-out {score_name(task)} over seeds: {topic.name}",
        f"The median, least and most over {seeds}, on the most data that had as many. A seed "
        f"picks the held-out rows and any random start.{only_first(MOST_ROWS, spread)}",
        f"{rows[0].label} has the best median, {rows[0].texts[0]}.",
        lambda canvas: plots.spans(canvas, axis, rows, ("median", "range")),
    )
