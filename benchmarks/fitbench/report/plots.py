"""The kinds of chart, which know nothing of runs."""

import math
import zlib
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple

from .axes import Axis
from .canvas import XY, Canvas, fitted, path_data, text_width
from .palette import Look


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


class Dot(NamedTuple):
    x: float
    y: float
    hollow: bool = False
    tip: str = ""
    ringed: bool = False


class Series(NamedTuple):
    label: str
    look: Look
    line: Sequence[XY] = ()
    dots: Sequence[Dot] = ()


class Span(NamedTuple):
    """A row of a chart of values with their ranges."""

    label: str
    look: Look
    value: float
    low: float
    high: float
    texts: tuple[str, str]
    hollow: bool = False
    bold: bool = False

    @property
    def range(self) -> list[float]:
        """Low, value and high. The value stands in for a bound that is missing."""
        return [self.value if math.isnan(v) else v for v in (self.low, self.value, self.high)]


@dataclass
class Plot:
    """A pair of axes in a box of a canvas."""

    canvas: Canvas
    box: Box
    x: Axis
    y: Axis
    taken: list[Box] = field(default_factory=list)  # by marks and labels

    def at(self, x: float, y: float) -> XY:
        left, top, right, bottom = self.box
        return left + self.x.share(x) * (right - left), bottom - self.y.share(y) * (bottom - top)

    def grid(self, y_labels: bool = True) -> None:
        left, top, right, bottom = self.box
        for tick in _y_ticks(self.y, bottom - top):
            y = self.at(self.x.low, tick)[1]
            self.canvas.line([(left, y), (right, y)], "grid")
            if y_labels:
                self.canvas.text(left - 8, y + 4, self.y.write(tick), "muted end")
        _x_grid(self.canvas, self.box, self.x)

    def line(self, points: Iterable[XY], classes: str) -> None:
        self.canvas.line((self.at(*point) for point in points), classes)

    def draw(self, series: Series) -> None:
        with _highlighted(self.canvas, series.label):
            self.line(series.line, f"line {series.look.colour}")
            for dot in series.dots:
                x, y = self.at(dot.x, dot.y)
                self.canvas.mark(x, y, series.look, dot.hollow, dot.tip)
                if dot.ringed:
                    self.canvas.add("circle", "ring", cx=x, cy=y, r=8.5)
                self.taken.append(Box(x - 7, y - 7, x + 7, y + 7))

    def label(self, x: float, y: float, text: str) -> None:
        """Beside the point, where it covers nothing. Without such a place it is left out."""
        x, y = self.at(x, y)
        left, top, right, bottom = self.box
        text = fitted(text, 0.8 * (right - left))
        width = text_width(text)
        centred = min(max(x - width / 2, left + 2), right - width)
        beside = [(x - 11 - width, 0), (centred, -18), (x + 11, 0), (centred, 18)]
        corners = [(start, rise) for rise in (-18, 18) for start in (x + 2, x - 2 - width)]
        for start, rise in beside + corners:
            box = Box(start, y + rise - 8, start + width, y + rise + 8)
            inside = left <= box.left and box.right <= right + 12
            inside &= top - 16 <= box.top and box.bottom <= bottom
            if inside and not any(map(box.meets, self.taken)):
                self.taken.append(box)
                # The width is an estimate, so the end that is nearest the point is the one to fix.
                share = 0 if box.left > x else 1 if box.right < x else 0.5
                anchor = {0: "", 0.5: "middle", 1: "end"}[share]
                self.canvas.text(start + share * width, y + rise + 4, text, f"halo {anchor}")
                return


def plot(canvas: Canvas, x: Axis, y: Axis) -> Plot:
    """Add one pair of axes, as wide as the canvas."""
    height = 230 if canvas.narrow else 280
    canvas.subtitle(y.title)
    top = canvas.bottom + 12
    result = Plot(canvas, Box(_y_margin(y, height), top, canvas.width - 26, top + height), x, y)
    result.grid()
    _x_title(canvas, result.box, x)
    return result


def panels(canvas: Canvas, x: Axis, y: Axis, series: Sequence[Series], level: float) -> None:
    """A small plot for each series, over all the others in grey, with `level` dashed."""
    columns, height = min(2 if canvas.narrow else 4, len(series)), 92
    margin, gutter = _y_margin(y, height), 26
    pitch = (canvas.width - margin) / columns
    canvas.subtitle(y.title)
    first = Plot(canvas, Box(0, 0, pitch - gutter, height), x, y)
    ghosts = "".join(path_data(first.at(*point) for point in one.line) for one in series)
    ghosts_id = f"g{zlib.crc32(ghosts.encode()):x}"
    with canvas.group({"display": "none"}):
        canvas.add("path", "ghost", id=ghosts_id, d=ghosts)
    for index, one in enumerate(series):
        row, column = divmod(index, columns)
        left, top = margin + column * pitch, canvas.bottom + 42 + row * (height + 74)
        panel = Plot(canvas, Box(left, top, left + pitch - gutter, top + height), x, y)
        name, bracket, params = one.label.partition("[")
        canvas.text(left, top - (24 if params else 10), name, "bold", pitch - 8)
        canvas.text(left, top - 10, bracket + params, "muted", pitch - 8, size=11)
        panel.grid(y_labels=column == 0)
        canvas.add("use", href=f"#{ghosts_id}", x=left, y=top)
        panel.line([(x.low, level), (x.high, level)], "guide")
        panel.draw(one)
    _x_title(canvas, Box(margin, top, canvas.width - gutter, top + height), x)


def spans(canvas: Canvas, axis: Axis, rows: Sequence[Span], heads: tuple[str, str]) -> None:
    """A row for each span, with two columns of text. On a phone the text goes above the span."""
    width, narrow = canvas.width, canvas.narrow
    second = width - 6
    first = second - 14 - max(text_width(t) for t in (heads[1], *(r.texts[1] for r in rows)))
    texts = first - 12 - max(text_width(t) for t in (heads[0], *(r.texts[0] for r in rows)))
    names = min(
        max(text_width(row.label, bold=row.bold) for row in rows), texts - 6 if narrow else 320
    )
    pitch, top = 36 if narrow else 24, canvas.bottom + 14
    left, right = (24.0, width - 24.0) if narrow else (names + 22, texts - 12)
    box = Box(left, top, right, top + pitch * len(rows))
    for index in range(0, len(rows), 2):
        canvas.add("rect", "band", y=top + index * pitch, width=width, height=pitch)
    _x_grid(canvas, box, axis)
    for x, head in zip((first, second), heads, strict=True):
        canvas.text(x, top - 7, head, "muted end")
    for index, row in enumerate(rows):
        baseline = top + index * pitch + (15 if narrow else 16)
        y = baseline + (11 if narrow else -4)
        canvas.name(6, baseline, row.label, names, "bold" * row.bold)
        canvas.text(first, baseline, row.texts[0], "end" + " bold" * row.bold)
        canvas.text(second, baseline, row.texts[1], "end muted")
        low, value, high = (left + axis.share(v) * (right - left) for v in row.range)
        if high > low:
            canvas.line([(low, y), (high, y)], f"range {row.look.colour}")
        canvas.mark(value, y, row.look, row.hollow, row.label)
    _x_title(canvas, box, axis)


def legend(canvas: Canvas, series: Iterable[Series]) -> None:
    looks = {one.label: one.look for one in series}
    widest = max(map(text_width, looks), default=0) + 30
    columns = max(int(canvas.width // min(widest, 330)), 1)
    pitch, rows = canvas.width / columns, math.ceil(len(looks) / columns)
    for index, (label, look) in enumerate(looks.items()):
        column, row = divmod(index, rows)
        x, y = column * min(pitch, widest), canvas.bottom + 18 + 19 * row
        with _highlighted(canvas, label):
            canvas.mark(x + 7, y - 4, look)
            canvas.name(x + 18, y, label, pitch - 24)
    canvas.bottom += 6 + 19 * rows


def stairs(points: Sequence[XY], end: float) -> list[XY]:
    """The line that keeps each point's level until the next point, and the last's until `end`."""
    ends = [*(x for x, _ in points[1:]), end]
    return [
        corner for (x, y), to in zip(points, ends, strict=False) for corner in ((x, y), (to, y))
    ]


def _highlighted(canvas: Canvas, label: str) -> AbstractContextManager[None]:
    """Pointing at one part of a series dims the other series."""
    return canvas.group({"data-series": f"{zlib.crc32(label.encode(errors='replace')):x}"})


def _x_grid(canvas: Canvas, box: Box, axis: Axis) -> None:
    width = box.right - box.left
    least = 16 if width < 400 else 40

    def fit(spacing: float, labels: list[str]) -> bool:
        return spacing * width >= least + max(map(text_width, labels), default=0)

    for tick in axis.ticks(fit):
        x, label = box.left + axis.share(tick) * width, axis.write(tick)
        canvas.line([(x, box.top), (x, box.bottom)], "grid")
        half = text_width(label) / 2
        x = min(max(x, box.left - 10 + half), box.right + 10 - half)  # clear of the next panel's
        canvas.text(x, box.bottom + 18, label, "muted middle")
    canvas.line([(box.left, box.bottom), (box.right, box.bottom)], "axis")


def _x_title(canvas: Canvas, box: Box, axis: Axis) -> None:
    middle = canvas.width / 2 if canvas.narrow else (box.left + box.right) / 2
    canvas.text(middle, box.bottom + 37, axis.title, "muted middle", canvas.width)
    canvas.bottom = box.bottom + 43


def _y_ticks(axis: Axis, height: float) -> Sequence[float]:
    return axis.ticks(lambda spacing, _: spacing * height >= (32 if height > 100 else 20))


def _y_margin(axis: Axis, height: float) -> float:
    labels = map(axis.write, _y_ticks(axis, height))
    return 10 + max(map(text_width, labels), default=10)
