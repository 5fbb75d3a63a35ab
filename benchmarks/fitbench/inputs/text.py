"""Delimited text. The first rows show how the file is laid out; pandas then reads the rest."""

import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ..errors import InputError
from ..problems.base import Array
from . import cells
from .delimiters import WHITESPACE, find_delimiter, split
from .footer import without_footer
from .header import Row, Top, find_top
from .limits import check_size, size_limit
from .roles import Request
from .table import PACKED, Column, Table, array_of
from .wording import count, quoted

_SAMPLE_CHARS = 2**16
_FIRST_BYTE = np.dtype("S1")  # enough for the spare column


def read_text(
    file: TextIO, request: Request, path: Path | None = None, delimiter: str = ""
) -> Table:
    """`path` is given if the file is not compressed; pandas can then read it in parallel."""
    lines = [*islice(file, 12), *file.readlines(_SAMPLE_CHARS)]
    if not any(map(str.strip, lines)):
        raise InputError("it is empty")
    if any("\0" in line for line in lines):
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8")
    delimiter = delimiter or find_delimiter(lines[:100])
    sample = list(islice(split(chain(lines, file), delimiter), len(lines)))
    top = find_top(sample, request.options.header)
    seen = _sampled_columns(sample[top.skip :], top)
    if path:  # the first rows only suggest how long the others are, hence the margin
        check_size(path.stat().st_size * len(lines) // sum(map(len, lines)), len(seen), margin=2)
    mark = cells.MARKS.get(request.options.decimal) or _find_mark(sample, top, delimiter, request)
    outline = Table(
        columns=[Column(None, mark)] * len(seen),
        names=top.names and [top.names[column] for column in seen],
        rows=np.empty(0),
        notes=(*top.notes, *(["Read with decimal commas."] if mark == "," else [])),
    )
    text = _text_columns(outline, seen, request)
    # pandas miscounts the rows to skip if they end in a bare CR or hold a quoted line break.
    plain = file.newlines in ("\n", "\r\n") and "\n" not in "".join(chain(*sample[: top.skip]))

    def parse(**types: dict[int, Any]) -> Any:
        settings = _settings(lines, delimiter, mark, top, text) | types
        if path and plain:
            return _parse(path, top.width, 0, skiprows=top.skip, **settings)
        file.seek(0)
        list(islice(split(file, delimiter), top.skip))
        most = int(size_limit() / 8 / top.width) + 1  # a stream is cut off just past the limit
        return _parse(file, top.width, top.skip, nrows=most, **settings)

    frame = _keeping_text(parse, {column: seen[column] for column in text}, top.width)
    table, suspects = _filled(outline, frame, list(seen), top.skip)
    file.seek(0)
    _check_widths(split(file, delimiter), suspects, seen)
    return table


def _filled(outline: Table, frame: Any, used: list[int], skip: int) -> tuple[Table, list[int]]:
    """The table without blank rows or a footer, and the rows that may be short or long."""
    import pandas as pd

    mark, wanted = outline.columns[0].mark, set(used)
    columns = [Column(_narrowed(array_of(part)), mark) for j, part in frame.items() if j in wanted]
    blank = ends_early = np.flatnonzero(columns[-1].empty)
    for column in columns:
        blank = blank[Column(column.values[blank]).empty] if len(blank) else blank
    unused = frame.columns.difference(used)
    outside = np.flatnonzero(np.any([_occupied(array_of(frame[j])) for j in unused], axis=0))
    table = replace(outline, columns=columns, rows=pd.RangeIndex(len(frame)) + skip + 1)
    if len(blank):
        left = len(frame) - len(blank)
        trailing = blank[0] == left  # the usual case, which needs no copy
        table = table.take(slice(left) if trailing else np.delete(np.arange(len(frame)), blank))
    table = without_footer(table)
    suspects = np.union1d(np.setdiff1d(ends_early, blank), outside) + skip + 1
    return table, suspects[suspects <= table.rows[-1]].tolist()


def _narrowed(values: Any) -> Any:
    """Small whole numbers in a byte or two, so that the matrix can have the rest of the memory."""
    if values.dtype != np.int64:
        return values
    least = np.result_type(*map(np.min_scalar_type, (values.min(), values.max())))
    return values.astype(least) if least.itemsize <= 2 else values


def _occupied(values: Any) -> Array:
    return values.view(np.uint8) > 0 if values.dtype == _FIRST_BYTE else ~Column(values).empty


def _sampled_columns(rows: list[Row], top: Top) -> dict[int, set[str]]:
    """The distinct cells of each column that has a name or a value."""
    if not any(map(any, rows)):
        raise InputError("it has no rows of data")
    columns = list(zip_longest(*rows, [""] * top.width, fillvalue=""))
    seen = {
        column: set(columns[column]) - {""}
        for column, name in enumerate(top.names or [""] * top.width)
        if name or any(columns[column])
    }
    # pandas would cut a long first row short.
    long = [n for n, row in enumerate(rows, 1) if any(row[top.width :])]
    _check_widths(rows, long, seen, top.skip)
    return seen


def _find_mark(sample: list[Row], top: Top, delimiter: str, request: Request) -> str | None:
    mark = cells.decimal_mark(set(chain(*sample[top.skip :])))
    if mark is None and request.training:
        mark = request.training[0].columns[0].mark
    if mark is None and delimiter == ";":  # where semicolons are usual, so is 1.234 for 1234
        cells.refuse_ambiguous(sample[top.skip :], ".", first_row=top.skip + 1)
    return mark


def _text_columns(outline: Table, seen: dict[int, set[str]], request: Request) -> set[int]:
    """The columns that pandas must leave as text, so that 01 stays 01 and NA stays NA."""
    roles, columns = request.roles(outline), list(seen)
    target = columns[roles.target]
    labels = request.task == "classify" or (request.task is None and len(seen[target]) <= 100)
    text = {columns[position] for position in roles.categorical} | ({target} if labels else set())
    for column, found in seen.items():
        if not cells.is_number(max(found - cells.MISSING_WORDS, default="")):  # letters sort last
            text.add(column)
    return text


def _settings(
    lines: list[str], delimiter: str, mark: str | None, top: Top, text: set[int]
) -> dict[str, Any]:
    """Arguments of read_csv. What is left out here for speed, `Column` makes up for."""
    sample = "\n" + "".join(lines)
    blanks = ["", "NA", "NaN", "nan", *(word for word in ("?", "N/A", "NULL") if word in sample)]
    columns = range(top.width + 1)  # a spare one catches rows that are too long
    return {
        "sep": r"\s+" if delimiter == WHITESPACE else delimiter,
        "decimal": mark or ".",
        "names": columns,
        "na_values": {column: [""] if column in text else blanks for column in columns},
        "skipinitialspace": f"{delimiter} " in sample or "\n " in sample,
    }


def _keeping_text(parse: Callable[..., Any], text: dict[int, set[str]], width: int) -> Any:
    """The frame, with these columns as text. `text` has the cells of each that were sampled."""
    # A converter is slow for its own column, and a dtype slows the gathering of all the others.
    # The dtype "category" would turn 01 into 1.
    strings = dict.fromkeys(text, str)
    if 30 * len(text) <= width:
        return parse(converters=strings)
    longest = {j: max((len(cell.encode()) for cell in text[j]), default=0) for j in text}
    short = {j: "S4" if size < 3 else "S8" for j, size in longest.items() if size < 8}
    frame = parse(dtype=strings | short | {width: _FIRST_BYTE})
    return frame if all(_fits(frame[j].to_numpy()) for j in short) else parse(dtype=strings)


def _parse(source: Path | TextIO, width: int, passed: int, **settings: Any) -> Any:
    """`passed` is the number of rows already taken from the source."""
    import pandas as pd

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # Column reads mixed types
            warnings.simplefilter("ignore", pd.errors.ParserWarning)  # on empty trailing cells
            frame = pd.read_csv(
                source,
                compression=None,
                header=None,
                index_col=False,
                keep_default_na=False,
                skip_blank_lines=False,  # so that rows keep their numbers
                **settings,
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise _ragged(int(found[1]) + passed, int(found[2]), width) from None
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            row = int(found[1]) + passed + 1
            raise InputError(f"row {row} opens a quote that is never closed") from None
        raise
    check_size(len(frame), width)
    return frame


def _fits(packed: Array) -> bool:
    """False if a cell may have been cut short."""
    used = np.bitwise_or.reduce(packed.view(PACKED[packed.dtype])).tobytes()
    if not used[-1] and not used.isascii():
        packed.tobytes().decode()  # refuses what is not UTF-8, as pandas does in other columns
    return not used[-1]


def _check_widths(
    rows: Iterable[Row], suspects: list[int], seen: dict[int, set[str]], skip: int = 0
) -> None:
    """pandas pads a short row, whose values may then sit in the wrong columns."""
    wanted, width = set(suspects), max(seen) + 1
    for number, row in enumerate(islice(rows, max(suspects, default=0)), 1):
        if number in wanted:
            if len(row) < width or any(row[width:]):
                raise _ragged(number + skip, len(row), width)
            if stray := [cell for column, cell in enumerate(row) if cell and column not in seen]:
                raise InputError(f"row {number + skip}: {quoted(stray[0])} is outside the table")


def _ragged(row: int, found: int, width: int) -> InputError:
    return InputError(
        f"row {row} has {count(found, 'cell')} where the table has {width}; "
        "mend the row, and quote any value that holds the delimiter"
    )
