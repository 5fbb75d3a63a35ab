"""From tables to a `Dataset`: the target, the missing values, and the test rows."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..problems.base import Array
from .cells import MISSING_WORDS, is_word
from .dataset import Dataset
from .encoding import Levels, encode, find_levels, gap_error, holds_digits, level_notes
from .footer import refuse_subtotals
from .labels import MOST_CODES, infer_task, positions, spelling_notes, to_classes
from .roles import Request, Roles
from .table import Column, Table
from .wording import count, listing, quoted


@dataclass(frozen=True)
class _Rows:
    """The usable rows of a table."""

    raw: Array
    y: Array  # targets, or positions in `labels`
    labels: list[Any]
    sizes: Array  # the number of rows with each label
    one_hot: tuple[int, ...]
    filled: bool
    notes: list[str]


def to_dataset(name: str, table: Table, request: Request) -> tuple[Dataset, Roles, Levels]:
    """The dataset, and what its test data must match."""
    roles = request.roles(table)
    if len(table.rows) < 2:
        raise InputError(f"it has {count(len(table.rows), 'row')}; at least 2 are needed")
    refuse_subtotals(table, {*roles.features, roles.target} - roles.categorical)
    levels = find_levels(table, roles)
    task, target = request.task or _task(table, roles), table.name(roles.target)
    rows = _rows(table, roles, levels, replace(request, task=task))
    notes = [*table.notes, *roles.notes, *level_notes(table, roles.features, levels), *rows.notes]
    if not request.task:
        notes.append(f"The task, {task}, was inferred from the target; --task overrides it.")
    if not table.target and _counts_rows(rows.raw[:, 0]):
        first = table.argument(roles.features[0])
        notes.append(f"The first feature only counts the rows; --drop {first} leaves it out.")
    classes, codes = np.empty(0), rows.y
    if task == "classify":
        classes, order = to_classes(rows.labels)
        codes = order.take(rows.y, mode="clip")  # which spares the check of each index
        _check_classes(classes, len(codes), target)
        notes += spelling_notes(target, classes.tolist())
        if len(rare := classes[np.bincount(order, rows.sizes) == 1]):
            notes.append(f"A class with one row is never held out: {listing(rare)}.")
    data = Dataset(
        name=name,
        task=task,
        raw=rows.raw,
        codes=codes,
        classes=classes,
        target=target,
        one_hot=rows.one_hot,
        impute=rows.filled,
        notes=tuple(notes),
    )
    worded = {column for column, values in zip(roles.features, levels, strict=True) if values}
    return data, replace(roles, categorical=roles.categorical | worded), levels


def with_test(data: Dataset, table: Table, levels: Levels, request: Request) -> Dataset:
    roles = request.roles(table)
    if not len(table.rows):
        raise InputError("the test data has no rows")
    rows = _rows(table, roles, levels, request, data.classes.tolist())
    notes, codes = [*table.notes, *roles.notes, *rows.notes], rows.y
    if data.task == "classify":
        order = positions(rows.labels, data.classes.tolist())
        codes = order[rows.y]
        new = listing(label for label, at in zip(rows.labels, order, strict=True) if at < 0)
        if (codes < 0).all():
            known = listing(data.classes)
            raise InputError(f"no test label ({new}) is among the training labels ({known})")
        if new:
            wrong = count(int(np.count_nonzero(codes < 0)), "row")
            notes.append(f"Labels not seen in training count as wrong, in {wrong}: {new}.")
    notes = [*data.notes, *(f"Test data: {note[0].lower()}{note[1:]}" for note in notes)]
    return replace(data, test=(rows.raw, codes), impute=data.impute or rows.filled, notes=(*notes,))


def _task(table: Table, roles: Roles) -> str:
    column = table.columns[roles.target]
    if roles.target in roles.categorical or column.categorical or not column.numeric:
        return "classify"
    if _spelled_as_labels(column):
        return "classify"
    numbers = column.values if column.typed else column.distinct_numbers
    known = np.isfinite(numbers)
    if not known.any():
        raise gap_error(table, roles.target, 0, target=True)
    task = infer_task(numbers[known], len(table.rows), table.name(roles.target))
    if task == "classify" and not column.typed:
        words, codes = column.distinct
        for code in np.flatnonzero(~known):
            if words[code] not in MISSING_WORDS:
                raise gap_error(table, roles.target, int(np.argmax(codes == code)), target=True)
    return task


def _spelled_as_labels(column: Column) -> bool:
    """Codes such as 01 are not amounts, and a word that keeps coming back has not strayed in."""
    if (
        column.typed
        or len(column.distinct[0]) > MOST_CODES
        or (column.distinct_numbers % 1 > 0).any()
    ):
        return False
    words = column.distinct[0]
    return any(
        re.fullmatch(r"0\d+", word) or (size > 1 and is_word(word))
        for word, size in zip(words, column.sizes, strict=True)
    )


def _rows(
    table: Table, roles: Roles, levels: Levels, request: Request, classes: list[Any] | None = None
) -> _Rows:
    column, encoded = table.columns[roles.target], encode(table, roles.features, levels)
    if request.task == "classify":
        (labels, y), sizes = column.distinct, column.sizes
        absent = _absent_labels(column, roles.target in roles.categorical, classes)
    else:
        labels, y, sizes = [], np.array(column.numbers, np.float64), np.empty(0)
        absent = ~np.isfinite(y)
    raw, notes, missing = encoded.matrix, encoded.notes, request.options.missing
    gaps = encoded.gaps | ({roles.target: absent} if absent.any() else {})
    notes += _check_gaps(table, gaps, roles.target, request)
    dropped = np.any([*gaps.values()], axis=0) if gaps and missing == "drop" else absent
    if dropped.any():
        raw, y = raw[~dropped], y[~dropped]
        if len(y) < (1 if request.training else 2):
            raise InputError(f"only {count(len(y), 'row')} would have no missing value")
        lost = f"{count(int(dropped.sum()), 'row')} with a missing value"
        notes.append(f"Dropped {lost}: {listing(table.rows[dropped], 5)}.")
        if labels:
            present, y, sizes = np.unique(y, return_inverse=True, return_counts=True)
            labels = [labels[position] for position in present]
    filled = int(np.isnan(raw).any(axis=1).sum()) if encoded.gaps else 0
    if filled:
        notes.append(f"Filled in missing values of {count(filled, 'row')} with training means.")
    return _Rows(raw, y, labels, sizes, encoded.one_hot, bool(filled), notes)


def _absent_labels(column: Column, forced: bool, classes: list[Any] | None) -> Array:
    """A mask of the rows with no label. NA is one among words, and not among numbers."""
    labels = column.distinct[0]
    worded = forced or column.categorical or not column.numeric
    blanks = {""} if worded else (MISSING_WORDS | {np.inf, -np.inf}) - set(classes or ())
    return column.rows_with([label in blanks for label in labels])


def _check_gaps(table: Table, gaps: dict[int, Array], target: int, request: Request) -> list[str]:
    """Refuse the first gap that `--missing` does not cover. Give notes on words that it does."""
    missing, testing = request.options.missing, request.training is not None
    faults, strays = [], set()
    for position, gap in gaps.items():
        column = table.columns[position]
        if gap.all() and column.text(0) in MISSING_WORDS and not (testing and position != target):
            fix = "another --target" if position == target else f"--drop {table.argument(position)}"
            raise InputError(f"{table.title(position)} has no values; pass {fix}")
        if missing == "refuse" or (gap.all() and column.text(0) not in MISSING_WORDS):
            faults.append((int(gap.argmax()), position))
        if not column.typed:
            words, codes = column.distinct
            found, first = np.unique(codes[gap], return_index=True)
            for code, row in zip(found, np.flatnonzero(gap)[first].tolist(), strict=True):
                strays.add(words[code])
                if holds_digits(words[code]):
                    faults.append((row, position))
    if faults:
        row, position = min(faults)
        raise gap_error(table, position, row, target=position == target)
    strays -= MISSING_WORDS
    return [f"Read as missing values: {listing(sorted(strays))}."] if strays else []


def _check_classes(classes: Array, rows: int, target: str) -> None:
    if len(classes) < 2:
        raise InputError(
            f"the target {quoted(target)} is {quoted(classes[0])} in every row, which is one "
            "class; at least 2 are needed, so check --target"
        )
    if len(classes) > max(MOST_CODES, rows / 2):
        raise InputError(
            f"the target {quoted(target)} has {len(classes):,} values in {rows:,} rows, too many "
            "for classes; check --target, or pass --task regress"
        )


def _counts_rows(values: Array) -> bool:
    return len(values) > 9 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
