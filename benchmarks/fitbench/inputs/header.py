"""Where a table starts among the first rows of a file, and whether it has a header."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest

from ..errors import InputError
from .cells import is_number, is_quantity, is_word, to_number
from .roles import USUAL_TARGETS
from .wording import count, listing, quoted

Row = list[str]
_COMMENT = re.compile(r"#(\s+|$)")


@dataclass(frozen=True)
class Top:
    names: Row | None
    skip: int  # the rows above the data
    width: int
    notes: tuple[str, ...]


def find_top(rows: list[Row], header: str) -> Top:
    """`rows` are stripped cells, with blank rows in place. `header` is auto, yes or no."""
    filled = [number for number, row in enumerate(rows) if any(row)]
    lines = [number for number in filled if not _is_remark(rows[number], rows)]
    if not lines:
        raise InputError("it holds no table; a feature column and a target column are needed")
    body = [rows[number] for number in lines[len(lines) // 2 :]]
    numeric = {j for j, cells in enumerate(zip_longest(*body, fillvalue="")) if _numeric(cells)}
    start = _fullest_heading(rows, lines, numeric)
    first, rest = rows[start], [rows[number] for number in lines if number > start]
    width = usual_width(rest or [first])
    above = [rows[number] for number in filled if number < start]
    names = None
    if header == "yes" or (header == "auto" and _is_header(first, rest, numeric, start)):
        names, start = _with_index(first, rest, width), start + 1
    elif header == "auto" and above and (names := _commented_names(above[-1], width)):
        above.pop()
    notes = [] if names else ["There is no header row."]
    if above:
        title = quoted(" ".join(above[0]).strip())
        notes.append(f"Skipped {count(len(above), 'row')} above the table, from {title}.")
    return Top(names, start, len(names) if names else width, tuple(notes))


def usual_width(rows: list[Row]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def is_comment(row: Row) -> bool:
    return bool(_COMMENT.match(row[0]))


def _is_remark(row: Row, rows: list[Row]) -> bool:
    """A comment, or a title in one cell. A label that other rows share is neither."""
    cells = list(filter(None, row))
    if is_comment(row) or len(cells) > 1 or not is_word(cells[0]):
        return is_comment(row)
    at = row.index(cells[0])
    return not any(other[at : at + 1] == cells and other != row for other in rows[1:100])


def _numeric(cells: tuple[str, ...]) -> bool:
    some = cells[:10]
    return sum(map(is_quantity, some)) >= max(sum(map(is_word, some)), 1)


def _over(row: Row, numeric: set[int]) -> Row:
    return [cell for column, cell in enumerate(row) if column in numeric]


def _fullest_heading(rows: list[Row], lines: list[int], numeric: set[int]) -> int:
    """The first row of the table. Above the data, a title is less full than the header."""

    def wordy(number: int) -> bool:
        row = rows[number]
        return any(map(is_word, _over(row, numeric))) or len(row) < max(numeric, default=0)

    def fullness(number: int) -> tuple[int, bool]:
        return sum(map(bool, rows[number])), number > 0 and not any(rows[number - 1])

    headings = list(takewhile(wordy, lines))
    named = [number for number in headings if not any(map(is_number, _over(rows[number], numeric)))]
    best = max(named, key=fullness, default=lines[0])
    # A row with numbers that is as full as the heading below it is data, however odd.
    hidden = [number for number in lines if number < best and number not in named]
    return lines[0] if any(fullness(n)[0] >= max(fullness(best)[0], 3) for n in hidden) else best


def _is_header(first: Row, rest: list[Row], numeric: set[int], start: int) -> bool:
    below = dict(enumerate(zip_longest(*rest, fillvalue="")))
    words = any(map(is_word, _over(first, numeric)))
    novel = {
        column
        for column, cell in enumerate(first)
        if (is_word(cell) if column in numeric else cell) and cell not in below.get(column, ())
    }
    if not any(map(is_number, _over(first, numeric))):
        return words or len(novel) == sum(map(bool, first))
    if any(first[column].casefold() in (*USUAL_TARGETS, "y") for column in novel):
        return True
    # Column names may be numbers: pandas' 0, 1, 2, or years, or wavelengths.
    odd_label = any(2 * len(set(below.get(column, ()))) <= len(rest) for column in novel)
    over_fractions = len(rest) > 2 and any(
        first[column].isdecimal() and 5 * sum(map(_is_fraction, below[column])) >= 4 * len(rest)
        for column in numeric
        if column < len(first)
    )
    numbers = _values(first)
    rising = len(numbers) > 1 and all(a < b for a, b in pairwise(numbers))
    counting = all(b - a == 1 for a, b in pairwise(numbers))
    unlike_next = bool(rest) and any(a >= b for a, b in pairwise(_values(rest[0])))
    stands_out = words or odd_label or not first[0] or (over_fractions and len(numbers) > 2)
    if stands_out and counting and numbers[0] == 0 and len(numbers) > 1:
        return True
    patterned = unlike_next and len(numbers) > (2 if counting else 7)
    whole = all(number.is_integer() for number in numbers)
    if words or (rising and (patterned or (whole and (odd_label or over_fractions)))):
        raise InputError(
            f"row {start + 1} ({listing(first, 6)}) may be column names or data; "
            "pass --header yes or --header no"
        )
    return False


def _values(row: Row) -> list[float]:
    return [to_number(cell, "," if "," in cell else ".") for cell in row if is_number(cell)]


def _is_fraction(cell: str) -> bool:
    return is_number(cell) and ("." in cell or "," in cell)


def _with_index(names: Row, rest: list[Row], width: int) -> Row:
    """R's write.table leaves the row names out of the header."""
    index = [row[0] for row in rest]
    if len(names) != width - 1 or not any(row[-1] for row in rest):
        return names
    counts = any(index == [str(n + base) for n in range(len(index))] for base in (0, 1))
    named = len(set(index)) == len(index) and all(map(is_word, index))
    return ["", *names] if counts or named else names


def _commented_names(row: Row, width: int) -> Row | None:
    """numpy.savetxt writes its header as a comment."""
    if not is_comment(row):
        return None
    names = row[1:] if row[0] == "#" and len(row) > width else [_COMMENT.sub("", row[0]), *row[1:]]
    return names if len(names) == width else None
