"""Figures of the data and the answers themselves. See harness/exhibits.py for what is saved."""

import base64
import io
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..tables.records import Case, Comparison
from . import axes, plots
from .canvas import XY, Canvas, figure, text_width
from .content import Figure
from .outline import Section, model_name
from .palette import NEUTRAL, Palette
from .plots import Dot, Series
from .wording import listed

_MOST_CLASSES = 12
_INK = [(0, "#ffffff"), (255, "#1c2128")]
_SIGNED = [(0, "#0059a0"), (128, "#ffffff"), (255, "#c44a00")]


def pictures(section: Section, looks: Palette) -> Iterator[Figure]:
    record, anchor = section.record, section.anchor
    cases = [(c.comparison, c.case(result)) for c, result in section.most_accurate()]
    if "samples" in record.exhibits and record.task != "forward":
        yield _samples(anchor, record)
    for name, draw in (("confusion", _confusion), ("weights", _weights), ("mistakes", _mistakes)):
        having = (p for p in cases if p[1].exhibits.get(name) or getattr(p[1], name, None))
        if best := next(having, None):
            yield draw(f"{anchor}-{name}", *best)
    for contest in section.comparable:
        fitted = [case for case in map(contest.case, contest.results) if "line" in case.exhibits]
        if fitted and "points" in contest.comparison.exhibits:
            yield _lines(anchor, contest.comparison, fitted, looks)
            if descents := [c for c in fitted if c.backend == "gd" and c.exhibits["steps"]]:
                longest = max(descents, key=lambda case: len(case.exhibits["steps"]))
                yield _descent(anchor, contest.comparison, longest, looks)


def _samples(anchor: str, record: Comparison) -> Figure:
    images, classes = _images(record.exhibits["samples"]), record.classes[:_MOST_CLASSES]

    def draw(canvas: Canvas) -> None:
        left = min(max(map(text_width, classes)), 100) + 10
        side = min(canvas.width - left, 360) / 10
        for row, name in enumerate(classes):
            canvas.text(left - 8, canvas.bottom + side / 2 + 4, name, "muted end", left - 9)
            strip = _png(np.hstack(list(images[10 * row : 10 * row + 10])), _INK)
            size = {"width": 10 * side, "height": side + 0.5}  # the overlap hides the seams
            canvas.add(
                "image", href=strip, x=left, y=canvas.bottom, **size, preserveAspectRatio="none"
            )
            canvas.bottom += side

    caption = "Ten rows of each class, as pictures."
    return figure(f"{anchor}-samples", "Samples", caption, caption, draw, full=False)


def _weights(name: str, record: Comparison, case: Case) -> Figure:
    images = _images(case.exhibits["weights"])
    classes = record.classes[-len(images) :]  # of two classes, the weights are the second's
    caption = (
        f"The weights of each class in {case.label}’s logistic regression. Orange pixels count "
        "for the class, and blue ones against it."
    )
    return _tiles(name, "Weights", caption, images, classes, _SIGNED)


def _mistakes(name: str, record: Comparison, case: Case) -> Figure:
    saved = case.exhibits["mistakes"]
    pairs = zip(saved["true"], saved["predicted"], strict=True)
    names = dict(enumerate(record.classes))
    labels = [f"{names.get(true, '?')} → {names.get(read, '?')}" for true, read in pairs]
    caption = (
        f"Some of the {_rows(record)} that {_who(record, case)} gets wrong: true class → predicted."
    )
    shown = slice(None, None, math.ceil(len(labels) / 10))  # they are often in order of class
    return _tiles(name, "Mistakes", caption, _images(saved)[shown], labels[shown], _INK)


def _tiles(
    name: str, title: str, caption: str, images: Any, labels: Sequence[str], colours: Any
) -> Figure:
    def draw(canvas: Canvas) -> None:
        pitch, shown = canvas.width / 5, list(zip(images[:20], labels, strict=False))
        side = pitch - 10
        for index, (image, label) in enumerate(shown):
            x, y = index % 5 * pitch, canvas.bottom + index // 5 * (side + 28)
            canvas.add("image", href=_png(image, colours), x=x + 1, y=y, width=side, height=side)
            canvas.add("rect", "axis", x=x + 1, y=y, width=side, height=side)
            canvas.text(x + 1 + side / 2, y + side + 16, label, "middle", side + 2)
        canvas.bottom += math.ceil(len(shown) / 5) * (side + 28) - 6

    return figure(name, title, caption, caption, draw, full=False)


def _confusion(name: str, record: Comparison, case: Case) -> Figure:
    whole = np.array(case.confusion)
    errors = whole - np.diag(whole.diagonal())
    involved = np.argsort(-errors.sum(axis=0) - errors.sum(axis=1), kind="stable")
    kept = np.sort(involved[:_MOST_CLASSES])
    counts, classes = whole[np.ix_(kept, kept)], [record.classes[code] for code in kept]
    true, read = np.unravel_index(errors.argmax(), errors.shape)
    found = f"It gets {errors.sum():,} of {whole.sum():,} wrong"
    if errors.any():
        found += f", most often by taking {record.classes[true]} for {record.classes[read]}"
    caption = f"{_who(record, case)} on the {_rows(record)}. {found}."
    if len(kept) < len(whole):
        caption += f" Shown are the {len(kept)} of {len(whole)} classes with the most mistakes."

    def draw(canvas: Canvas) -> None:
        _matrix(canvas, counts, classes)

    return figure(name, "Confusion matrix", caption, f"{found}.", draw, full=False)


def _matrix(canvas: Canvas, counts: Any, classes: list[str]) -> None:
    names = min(max(map(text_width, classes)), 90) + 1
    left, top = names + 28, canvas.bottom
    side = min((canvas.width - left) / len(classes), 64 if len(classes) < 6 else 32)
    extent = side * len(classes)
    for (row, column), count in np.ndenumerate(counts):
        x, y = left + column * side, top + row * side
        # The square root lets a few mistakes show beside a full diagonal.
        strength = f"{0.6 * math.sqrt(count / max(counts[row].sum(), 1)):.2f}"
        classes_of = "band" if not count else "heat c0" if row == column else "heat c4"
        size = {"width": side - 1, "height": side - 1, "opacity": strength if count else ""}
        canvas.add("rect", classes_of, x=x, y=y, **size)
        if count:
            text = _abridged(count, side)
            canvas.text(x + side / 2 - 0.5, y + side / 2 + 3.5, text, "middle", size=11)
    upright = names <= side - 2
    for index, name in enumerate(classes):
        middle = (index + 0.5) * side
        canvas.text(left - 7, top + middle + 4, name, "muted end", names)
        if upright:
            canvas.text(left + middle, top + extent + 15, name, "muted middle")
        else:
            at = -(top + extent + 5), left + middle + 4
            canvas.text(*at, name, "muted end", names, transform="rotate(-90)")
    canvas.text(-top - extent / 2, 12, "true class", "muted middle", transform="rotate(-90)")
    canvas.bottom = top + extent + (40 if upright else names + 26)
    canvas.text(left + extent / 2, canvas.bottom - 5, "predicted class", "muted middle")


def _abridged(count: int, room: float) -> str:
    if count < 1000 or text_width(str(count)) < room:
        return str(count)
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.0f}M"


def _lines(anchor: str, record: Comparison, fitted: list[Case], looks: Palette) -> Figure:
    xs, ys = (record.exhibits["points"][name] for name in "xy")
    truth, fitted = record.exhibits["true_line"], fitted[:12]

    def across(line: list[float]) -> list[XY]:
        return [(x, line[0] + line[1] * x) for x in (min(xs), max(xs))]

    series = [Series(c.label, looks[c.label], across(c.exhibits["line"])) for c in fitted]
    heights = [*ys, *(y for _, y in across(truth)), *(y for s in series for _, y in s.line)]
    step = math.ceil(len(xs) / 200)
    data = Series("data", NEUTRAL, dots=[Dot(*p) for p in zip(xs, ys, strict=True)][::step])

    def draw(canvas: Canvas) -> None:
        plot = plots.plot(
            canvas, axes.linear_axis("feature", xs), axes.linear_axis("target", heights)
        )
        plot.draw(data)
        for one in reversed(series):
            plot.draw(one)
        plot.line(across(truth), "guide")
        plots.legend(canvas, [data, *series])

    slopes = list(dict.fromkeys(f"{case.exhibits['line'][1]:.3g}" for case in fitted))
    found = f"The fitted slopes are {listed(slopes)}."
    if len(slopes) == 1:
        found = f"Every fitted slope is {slopes[0]}{', so the lines coincide' * (len(fitted) > 1)}."
    caption = f"The true line, dashed, has slope {truth[1]:g}. {found}"
    return figure(f"{anchor}-lines", "The data and the fitted lines", caption, found, draw, False)


def _descent(anchor: str, record: Comparison, case: Case, looks: Palette) -> Figure:
    xs, ys = (np.array(record.exhibits["points"][name]) for name in "xy")
    intercept, best = case.exhibits["line"]

    def cost(bias: float, slope: float) -> XY:
        squares = np.sum((bias + slope * xs - ys) ** 2)
        return slope, float((squares + record.l2 * slope**2) / len(xs))

    steps = [cost(*step) for step in case.exhibits["steps"]]
    slopes = [best, *(slope for slope, _ in steps)]
    reach = max(slopes) - min(slopes) or 1
    ends = min(*slopes, best - reach / 2), max(*slopes, best + reach / 2)
    curve = [cost(intercept, slope) for slope in np.linspace(*ends, 41)]
    x = axes.linear_axis("slope", ends)
    y = axes.linear_axis("cost (the objective)", (height for _, height in curve + steps))
    series = Series(case.label, looks[case.label], steps, [Dot(*step) for step in steps])

    def draw(canvas: Canvas) -> None:
        plot = plots.plot(canvas, x, y)
        plot.line(curve, "line neutral thin")
        plot.draw(series)
        for number, step in enumerate(steps[:3]):
            plot.label(*step, f"step {number}" if number else "start")
        plots.legend(canvas, [series])

    found = f"The slope goes {' → '.join(f'{slope:.3g}' for slope, _ in steps)}."
    where = " at the fitted intercept" * record.intercept
    caption = f"The first steps of {case.label} on the cost curve{where}. {found}"
    return figure(f"{anchor}-descent", "Gradient descent", caption, found, draw, full=False)


def _who(record: Comparison, case: Case) -> str:
    return f"{case.label} ({model_name(record)})"


def _rows(record: Comparison) -> str:
    return "given rows" if record.held_out == "none" else "held-out rows"


def _images(saved: dict[str, Any]) -> Any:
    return np.frombuffer(base64.b64decode(saved["pixels"]), np.uint8).reshape(saved["shape"])


def _png(pixels: Any, colours: list[tuple[int, str]]) -> str:
    """A data URI. `colours` gives some pixel values a colour, and the rest lie between."""
    from PIL import Image, ImageColor  # only image data needs it

    levels, names = zip(*colours, strict=True)
    channels = zip(*map(ImageColor.getrgb, names), strict=True)
    ramp = np.column_stack([np.interp(range(256), levels, channel) for channel in channels])
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.putpalette(ramp.round().astype(np.uint8).tobytes())
    image.save(file, "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
