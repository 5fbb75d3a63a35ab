"""Delimited text. The first rows show how the file is laid out; pandas then reads it once."""

import re
import warnings
from collections.abc import Iterable
from itertools import chain, islice, zip_longest
from typing import Any, TextIO

import numpy as np

from ..errors import InputError
from . import cells
from .delimiters import WHITESPACE, find_delimiter, split
from .footer import without_footer
from .header import Row, Top, find_top
from .limits import check_size, size_limit
from .roles import Request
from .table import Column, Table
from .wording import count, quoted

_SAMPLE_CHARS = 2**16


def read_text(file: TextIO, request: Request, size: int = 0, delimiter: str = "") -> Table:
    """`size` is the file's length in bytes, by which too large a file is refused unread."""
    lines = [*islice(file, 12), *file.readlines(_SAMPLE_CHARS)]
    if not any(map(str.strip, lines)):
        raise InputError("it is empty")
    if any("\0" in line for line in lines):
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8")
    delimiter = delimiter or find_delimiter(lines[:100])
    sample = list(islice(split(chain(lines, file), delimiter), len(lines)))
    top = find_top(sample, request.options.header)
    seen = _sampled_columns(sample[top.skip :], top)
    # The first rows only suggest how long the others are, hence the margin.
    check_size(size * len(lines) // sum(map(len, lines)), len(seen), margin=2)
    mark = cells.MARKS.get(request.options.decimal) or _find_mark(sample, top, delimiter, request)

    names = top.names and [top.names[column] for column in seen]
    outline = Table(columns=[Column(None)] * len(seen), names=names, rows=np.empty(0))
    types = _types(outline, seen, request)
    file.seek(0)
    list(islice(split(file, delimiter), top.skip))
    frame = _parse(file, delimiter, mark, top, types)

    filled = frame.notna().to_numpy()
    kept = filled.any(axis=1)
    notes = (*top.notes, *(["Read with decimal commas."] if mark == "," else []))
    arrays = [frame[j].to_numpy() if frame[j].dtype.kind in "iuf" else frame[j].array for j in seen]
    table = Table(
        columns=[Column(values if kept.all() else values[kept], mark) for values in arrays],
        names=names,
        rows=np.flatnonzero(kept) + top.skip + 1,
        notes=notes,
    )
    outside = np.delete(filled, list(seen), axis=1).any(axis=1)
    table = without_footer(table)
    ragged = (outside | ~filled[:, max(seen)])[table.rows - top.skip - 1]
    if ragged.any():
        file.seek(0)
        _check_widths(split(file, delimiter), table.rows[ragged].tolist(), seen)
    return table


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
    mark = cells.decimal_mark(chain.from_iterable(sample[top.skip :]))
    if mark is None and request.training:
        mark = request.training[0].columns[0].mark
    if mark is None and delimiter == ";":  # where semicolons are usual, so is 1.234 for 1234
        cells.refuse_ambiguous(sample[top.skip :], ".", first_row=top.skip + 1)
    return mark


def _types(outline: Table, seen: dict[int, set[str]], request: Request) -> dict[int, Any]:
    """The columns that pandas must leave as text, so that 01 stays 01 and NA stays NA."""
    roles, types = request.roles(outline), {}
    for position, (column, found) in enumerate(seen.items()):
        few = len(found) <= 100
        labels = request.task == "classify" or (request.task is None and few)
        if (
            position in roles.categorical
            or (position == roles.target and labels)
            or not all(map(cells.is_number, sorted(found - cells.MISSING_WORDS)[-3:] or [""]))
        ):
            types[column] = object  # not "category", under which pandas turns 01 into 1
    return types


def _parse(file: TextIO, delimiter: str, mark: str | None, top: Top, types: dict[int, Any]) -> Any:
    import pandas as pd

    columns = range(top.width + 1)  # a spare one catches rows that are too long
    numeric_blanks = list(cells.MISSING_WORDS)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # Column reads mixed types
            warnings.simplefilter("ignore", pd.errors.ParserWarning)  # on empty trailing cells
            frame = pd.read_csv(
                file,
                sep=r"\s+" if delimiter == WHITESPACE else delimiter,
                decimal=mark or ".",
                header=None,
                names=columns,
                index_col=False,
                dtype=types,
                keep_default_na=False,
                na_values={j: [""] if j in types else numeric_blanks for j in columns},
                skip_blank_lines=False,  # so that rows keep their numbers
                skipinitialspace=True,
                nrows=int(size_limit() / 8 / top.width) + 1,
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise _ragged(int(found[1]) + top.skip, int(found[2]), top.width) from None
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            row = int(found[1]) + top.skip + 1
            raise InputError(f"row {row} opens a quote that is never closed") from None
        raise
    check_size(len(frame), top.width)
    return frame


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
