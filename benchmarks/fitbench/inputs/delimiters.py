"""Splitting lines into cells, and finding the delimiter that does it best."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from .cells import MISSING_WORDS, is_number
from .header import Row, is_comment, usual_width

WHITESPACE = " "


class _Trial(NamedTuple):
    """How a delimiter splits the first lines. Less is better."""

    uneven_rows: int
    letters: int  # characters outside numbers
    words: int
    numbers_per_row: float


def split(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == WHITESPACE:
        lines = (line.strip().replace("\t", " ") for line in lines)
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def find_delimiter(lines: list[str]) -> str:
    """csv.Sniffer is misled by titles and by decimal commas, so each delimiter is tried."""
    trials = {mark: trial for mark in "\t;,|" if (trial := _try(lines, mark))}
    spaced = _try(lines, WHITESPACE)
    if not trials:
        return WHITESPACE if spaced else ","
    best = min(trials, key=lambda mark: trials[mark][:2])
    # Text is full of spaces, so they win only where they set more numbers apart: "1,5 2,5".
    rival = trials[best]
    if not spaced or spaced.numbers_per_row <= 1 or spaced.uneven_rows > rival.uneven_rows:
        return best
    better = (spaced.words, spaced.uneven_rows) < (rival.words, rival.uneven_rows)
    return WHITESPACE if better or spaced.uneven_rows + 1 < rival.uneven_rows else best


def _try(lines: list[str], delimiter: str) -> _Trial | None:
    rows = []
    with suppress(csv.Error):  # the wrong delimiter can make a whole long line one cell
        rows = [row for row in split(lines, delimiter) if any(row) and not is_comment(row)]
    wide = [row for row in rows if len(row) > 1]
    if not wide:
        return None
    width = usual_width(wide)
    uneven = sum(len(row) != width for row in rows)
    cells = [cell for row in rows[-10:] for cell in row[:200]]
    words = [cell for cell in cells if cell not in MISSING_WORDS and not is_number(cell)]
    numbers = sum(map(is_number, cells)) / len(rows[-10:])
    return _Trial(uneven, sum(map(len, words)), len(words), numbers)
