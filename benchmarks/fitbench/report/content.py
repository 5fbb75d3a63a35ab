"""What a report is made of. Every string is plain text, which each format escapes for itself."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

# Terminal escapes, what XML forbids, and the marks that would reverse the text around a name.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    anchor: str = ""  # a heading that has one is listed in the page's navigation


@dataclass(frozen=True)
class Text:
    text: str
    tone: str = ""  # or "aside" or "warning"


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    headline: str = ""
    anchor: str = ""  # of the section that backs it

    def __str__(self) -> str:
        return f"{self.topic}: {self.sentences}"

    @property
    def sentences(self) -> str:
        return f"{self.headline}. {self.text}" if self.headline else self.text


@dataclass(frozen=True)
class Findings:
    items: Sequence[Finding]


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""  # smaller, under the text
    value: float | None = None  # to sort by; NaN goes last
    marker: str = ""  # a backend's symbol, as SVG
    tone: str = ""


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell]
    note: str = ""


@dataclass(frozen=True)
class Group:
    """Rows that are sorted among themselves."""

    rows: Sequence[Row]
    title: str = ""
    note: str = ""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    groups: Sequence[Group]

    @classmethod
    def plain(cls, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Self:
        cells = ([c if isinstance(c, Cell) else Cell(str(c)) for c in row] for row in rows)
        return cls(header, [Group([Row(row) for row in cells])])

    @property
    def numeric(self) -> list[bool]:
        """Whether each column holds numbers."""
        columns = zip(*(row.cells for group in self.groups for row in group.rows), strict=True)
        found = [any(cell.value is not None for cell in column) for column in columns]
        return found or [False] * len(self.header)


@dataclass(frozen=True)
class Figure:
    name: str  # of its file
    caption: str
    alt: str
    size: tuple[int, int]
    svg: str
    narrow_svg: str = ""  # for phones, if `svg` takes the page's whole width


@dataclass(frozen=True)
class Gallery:
    figures: Sequence[Figure]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Details:
    """Folded away until asked for."""

    summary: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Download:
    name: str  # of a file beside the report
    about: str
    text: str | None  # its content, if the page is to carry it


Block = Heading | Text | Findings | Table | Gallery | Code | Details | Download
