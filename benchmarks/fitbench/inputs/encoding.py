"""From a table's feature columns to a matrix of numbers."""

import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..problems.base import Array
from . import cells
from .labels import positions, spelling_notes, to_classes
from .limits import check_size
from .roles import Roles
from .table import Column, Table
from .wording import count, listing, quoted

_MOST_LEVELS = 50
_BLOCK = 2**19  # values copied at a time, so that the transposition stays in the cache
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*|index|row(.?names?|.?number)?)|.*[a-z]I[dD]")

# For each feature column, the values that are one-hot encoded, or None if it holds numbers.
Levels = list[list[Any] | None]
Part = Callable[[slice], Array]  # gives some columns of a block of rows


@dataclass(frozen=True)
class Encoded:
    matrix: Array  # NaN where a value is missing
    one_hot: tuple[int, ...]
    gaps: dict[int, Array]  # for each column that has any, a mask of its missing values
    notes: list[str]


def find_levels(table: Table, roles: Roles) -> Levels:
    return [_levels(table, column, column in roles.categorical) for column in roles.features]


def encode(table: Table, features: list[int], levels: Levels) -> Encoded:
    widths = [1 if values is None or len(values) == 2 else len(values) for values in levels]
    check_size(len(table.rows), sum(widths))
    starts = np.cumsum([0, *widths]).tolist()
    plain = not any(levels) and all(table.columns[column].typed for column in features)
    notes: list[str] = []
    if plain and table.matrix is not None and features == list(range(table.matrix.shape[1])):
        matrix = np.ascontiguousarray(table.matrix, np.float64).view()
        complete = bool(np.isfinite(matrix).all())
    else:
        parts = [
            table.columns[column].numbers[:, None].__getitem__
            if values is None
            else _one_hot(table, column, values, notes)
            for column, values in zip(features, levels, strict=True)
        ]
        matrix = np.empty((len(table.rows), starts[-1]))
        complete = _fill(matrix, parts)
    gaps = {}
    if not complete:
        finite = np.isfinite(matrix)
        matrix = np.where(finite, matrix, np.nan)
        whole = np.asarray(finite.all(axis=0))
        gaps = {j: ~finite[:, at] for j, at in zip(features, starts, strict=False) if not whole[at]}
    one_hot = np.flatnonzero(np.repeat([values is not None for values in levels], widths))
    return Encoded(matrix, tuple(one_hot.tolist()), gaps, notes)


def level_notes(table: Table, features: list[int], levels: Levels) -> list[str]:
    text = [(table.name(j), values) for j, values in zip(features, levels, strict=True) if values]
    notes = [f"One-hot encoded {quoted(name)}: {listing(values)}." for name, values in text]
    if len(text) > 5:
        notes = [f"One-hot encoded {count(len(text), 'column')}: {listing(n for n, _ in text)}."]
    return notes + [note for name, values in text for note in spelling_notes(name, values)]


def _levels(table: Table, position: int, forced: bool) -> list[Any] | None:
    column, rows = table.columns[position], len(table.rows)
    forced = forced or column.categorical
    if column.numeric and not forced:
        if _IDENTIFIER.fullmatch(table.name(position)) and _all_distinct_and_whole(column):
            raise _identifier(table, position, "is different in every row")
        return None
    values = [value for value in column.distinct[0] if value != ""]
    if not values:
        return None
    if not forced and (len(values) > _MOST_LEVELS or len(values) > max(0.9 * rows, 3)):
        raise _identifier(table, position, f"is one of {len(values):,} texts in {rows:,} rows")
    return to_classes(values)[0].tolist()


def _all_distinct_and_whole(column: Column) -> bool:
    numbers = column.numbers
    return 2 < len(numbers) == len(np.unique(numbers)) and bool((numbers == numbers.round()).all())


def _identifier(table: Table, position: int, why: str) -> InputError:
    column, name = table.columns[position], table.argument(position)
    other = "rename it" if column.numeric else f"pass --categorical {name}"
    problem = f"{quoted(column.text(0))} {why}, like an identifier or a date"
    return table.error(0, position, f"{problem}; pass --drop {name}, or {other} to keep it")


def _one_hot(table: Table, position: int, levels: list[Any], notes: list[str]) -> Part:
    """A column for each level, or one for two levels. An unknown value gets zeros."""
    values, codes = table.columns[position].distinct
    found = positions(values, levels)
    if new := [value for value, at in zip(values, found, strict=True) if at < 0 and value != ""]:
        where = table.title(position)
        notes.append(f"Values of {where} not seen in training are all zeros: {listing(new)}.")
    rows = (found[:, None] == np.arange(len(levels))[len(levels) == 2 :]).astype(np.float64)
    rows[[value == "" for value in values]] = np.nan
    return lambda block: rows.take(codes[block], axis=0)


def _fill(matrix: Array, parts: list[Part]) -> bool:
    """Put the parts side by side. Returns whether all their values are finite."""
    step = max(_BLOCK // matrix.shape[1], 1024)

    def copy(row: int) -> bool:
        block = slice(row, row + step)
        np.concatenate([part(block) for part in parts], axis=1, out=matrix[block])
        return bool(np.isfinite(matrix[block]).all())

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:  # pandas reads in parallel too
        return False not in list(pool.map(copy, range(0, len(matrix), step)))


def gap_error(table: Table, position: int, row: int, *, target: bool) -> InputError:
    """Why this cell gave no value, and the flags that deal with it."""
    column, name = table.columns[position], table.argument(position)
    text = column.text(row)
    if cells.is_ambiguous(text, ","):
        return table.error(row, position, cells.ambiguity(text))
    if cells.is_number(text):
        marks = "check --decimal, and use one decimal mark throughout"
        return table.error(row, position, f"cannot read the number {quoted(text)}; {marks}")
    fixes = (
        [] if holds_digits(text) else ["--missing drop", *([] if target else ["--missing mean"])]
    )
    if text in cells.MISSING_WORDS:
        problem = "the value is missing"
    elif text.lstrip("+-").lower() in ("inf", "infinity"):
        problem = "the value is infinite"
    else:
        problem = f"{quoted(text)} is not a plain number"
        if len(column.distinct[0]) <= _MOST_LEVELS:
            fixes.append(f"--categorical {name}")
    fixes.append("another --target" if target else f"--drop {name}")
    return table.error(row, position, f"{problem}; mend it, or pass {' or '.join(fixes)}")


def holds_digits(text: str) -> bool:
    """Such a cell, as in 12% or 5 kg, has a value, and is never treated as missing."""
    return any(map(str.isdigit, text))
