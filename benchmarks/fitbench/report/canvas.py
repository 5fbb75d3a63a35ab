"""Draws SVG from the top down. Colours and fonts are left to templates/charts.css.

Importing matplotlib and drawing one chart with it takes longer than a whole small run.
"""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from xml.etree.ElementTree import Element, SubElement, tostring

from .content import Figure
from .palette import Look

WIDE, HALF, NARROW = 880, 400, 358
FONT, _TITLE_FONT = 12, 14
XY = tuple[float, float]


class Canvas:
    def __init__(self, width: int, title: str) -> None:
        self.width, self.narrow = width, width < WIDE
        self._root = self._parent = Element("svg", {"class": "chart"})
        self.bottom = 10.0  # of what is drawn so far
        too_long = text_width(title, _TITLE_FONT, bold=True) > width
        for line in title.split(": ", 1) if too_long else [title]:
            self.text(0, self.bottom + 4, line, "bold", room=width, size=_TITLE_FONT)
            self.bottom += 18

    def add(self, tag: str, classes: str = "", tip: str = "", /, **attributes: object) -> Element:
        named = {"class": classes, **attributes}
        written = {k: _short(v) if isinstance(v, float) else str(v) for k, v in named.items()}
        element = SubElement(self._parent, tag, {k: v for k, v in written.items() if v})
        if tip:
            SubElement(element, "title").text = tip
        return element

    def text(
        self,
        x: float,
        y: float,
        text: str,
        classes: str = "",
        room: float = WIDE,
        size: int = FONT,
        **attributes: object,
    ) -> Element:
        """Text on the baseline `y`, shortened if it is wider than `room`."""
        element = self.add("text", classes, x=x, y=y, **attributes)
        element.text = fitted(text, room, size, "bold" in classes)
        if size != FONT:
            element.set("font-size", str(size))
        return element

    def name(self, x: float, y: float, label: str, room: float, classes: str = "") -> None:
        """A backend's label, with its parameters in grey."""
        element = self.text(x, y, label, classes, room)
        element.text, bracket, params = str(element.text).partition("[")
        if bracket:
            SubElement(element, "tspan", {"class": "muted"}).text = bracket + params

    def subtitle(self, text: str) -> None:
        self.text(0, self.bottom + 6, text, "muted", self.width)
        self.bottom += 16

    def line(self, points: Iterable[XY], classes: str) -> None:
        if data := path_data(points):
            self.add("path", classes, d=data)

    def mark(self, x: float, y: float, look: Look, hollow: bool = False, tip: str = "") -> None:
        classes = f"mark {look.colour}{' hollow' * hollow}"
        self.add("path", classes, tip, d=path_data([(x, y)]) + look.shape)

    @contextmanager
    def group(self, attributes: dict[str, str]) -> Iterator[None]:
        outer, self._parent = self._parent, SubElement(self._parent, "g", attributes)
        yield
        self._parent = outer

    def svg(self) -> str:
        height = str(round(self.bottom))
        self._root.attrib |= {"width": str(self.width), "height": height}
        self._root.set("viewBox", f"0 0 {self.width} {height}")
        return tostring(self._root, "unicode")


def figure(
    name: str, title: str, caption: str, alt: str, draw: Callable[[Canvas], None], full: bool = True
) -> Figure:
    """A full-width figure is laid out again for phones, as shrinking would make it illegible."""
    canvases = [Canvas(width, title) for width in ((WIDE, NARROW) if full else (HALF,))]
    for canvas in canvases:
        draw(canvas)
    size = canvases[0].width, round(canvases[0].bottom)
    return Figure(name, caption, f"{title}. {alt}", size, *(canvas.svg() for canvas in canvases))


def path_data(points: Iterable[XY]) -> str:
    pairs = "L".join(f"{_short(x)} {_short(y)}" for x, y in points)
    return pairs and f"M{pairs}"


def text_width(text: str, size: int = FONT, bold: bool = False) -> float:
    """A generous estimate, as the reader's fonts are unknown."""
    return size * sum(map(_ems, text)) * (1.08 if bold else 1)


def fitted(text: str, room: float, size: int = FONT, bold: bool = False) -> str:
    """Shortened in the middle, as names that are alike tend to differ at the end."""
    text = " ".join(text.split())
    shown, kept = text, min(len(text), int(room / 3))
    while kept and text_width(shown, size, bold) > room:
        kept -= 1
        shown = f"{text[: kept - kept // 2]}…{text[len(text) - kept // 2 :]}"
    return shown


@cache
def _ems(character: str) -> float:
    if character in " .,:;'!|()[]-fijlrt":
        return 0.34
    if character in "mwMW%@…" or unicodedata.east_asian_width(character) == "F":
        return 1.0
    if character.isascii() or character in "µλ×²–":
        return 0.75 if character.isupper() or character in "&#" else 0.58
    return 1.25 if unicodedata.category(character) == "So" else 1.02


def _short(number: float) -> str:
    return f"{number:.1f}".removesuffix(".0")
