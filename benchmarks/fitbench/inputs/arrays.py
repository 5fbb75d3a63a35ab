"""From arrays, given as a pair or by name, to a table."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError, unknown
from .limits import check_size
from .roles import Request
from .table import Column, Table, frame_table
from .wording import listing

_FEATURES = "x|data|features|inputs?|images"
_TARGETS = "y|labels?|targets?|class(es)?"


def pair_table(X: Any, y: Any, target: str = "y") -> Table:
    """Features and targets that came apart. Rows are paired by position."""
    if hasattr(y, "iloc"):
        frame = y.to_frame(target if y.name is None else y.name) if y.ndim == 1 else y
        if frame.shape[1] == 1:
            _check_index(X, y)
            return _joined(X, frame_table(frame).columns[0], str(frame.columns[0]))
    y, notes = _array(y), []
    if y.ndim == 2 and min(y.shape) > 1 and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():
        y, notes = y.argmax(axis=1), [f"{target} is one-hot; its columns are the classes from 0."]
    if y.size != max(y.shape, default=1):
        raise InputError(f"{target} has shape {y.shape}, but must hold one value for each row")
    table = _joined(X, Column(y.ravel()), target)
    return replace(table, notes=(*table.notes, *notes))


def matrix_table(matrix: Any) -> Table:
    """An array with one row for each example. Pictures are flattened."""
    matrix = _array(matrix)
    if not matrix.size or not matrix.ndim:
        raise InputError(f"there is no data in an array of shape {matrix.shape}")
    matrix = matrix.reshape(len(matrix), -1)
    columns = [Column(values) for values in matrix.T]
    return Table(columns=columns, names=None, rows=np.arange(1, len(matrix) + 1), matrix=matrix)


def named_table(arrays: dict[str, Any], request: Request) -> Table:
    """The arrays of a .npz or .mat file."""
    if len(arrays) == 1:
        (only,) = arrays.values()
        if getattr(only, "dtype", np.dtype(float)).names:
            import pandas as pd

            return frame_table(pd.DataFrame(only))
        return replace(matrix_table(only), matrix=None)
    parts = ("test", "val", "") if request.training else ("train", "")
    X, y = _usual(arrays, _FEATURES, parts), _usual(arrays, _TARGETS, parts)
    if (wanted := request.options.target) is not None:
        named = _usual(arrays, re.escape(str(wanted)), parts)
        if not named and not request.training:
            raise unknown("array for --target", wanted, arrays)
        y = named or y
    y = y or _sole(arrays, X, vector=True)
    X = X or _sole(arrays, y, vector=False) or _sole(arrays, y, vector=True)
    if not X or not y or y == X:
        raise InputError(
            f"cannot tell the features and the target among its arrays ({listing(arrays)}); "
            "call them X and y, or pass --target"
        )
    tests = [_usual(arrays, names, ("test",)) for names in (_FEATURES, _TARGETS)]
    has_test = all(tests) and X not in tests and wanted is None
    return replace(pair_table(arrays[X], arrays[y], y), has_test=has_test)


def _usual(arrays: dict[str, Any], names: str, parts: tuple[str, ...]) -> str | None:
    for part in parts:
        pattern = re.compile(f"({names})_?{part}|{part}_?({names})", re.IGNORECASE)
        if found := [name for name in arrays if pattern.fullmatch(name)]:
            return found[0] if len(found) == 1 else None
    return None


def _sole(arrays: dict[str, Any], taken: str | None, *, vector: bool) -> str | None:
    """The only vector, or the only matrix, apart from `taken`."""
    axes = {name: sum(size > 1 for size in np.shape(array)) for name, array in arrays.items()}
    found = [name for name, n in axes.items() if n and (n == 1) == vector and name != taken]
    return found[0] if len(found) == 1 else None


def _joined(X: Any, y: Column, target: str) -> Table:
    rows = len(y.values)
    notes: tuple[str, ...] = ()
    if hasattr(X, "iloc"):
        table = frame_table(X.to_frame() if X.ndim == 1 else X)
        twin = dict(zip(table.names or (), table.columns, strict=True)).get(target)
        if twin and list(map(str, twin.values)) == list(map(str, y.values)):
            raise InputError(f"the target {target!r} is among the features; take it out of X")
    else:
        X = _array(X)
        if X.ndim == 1 and rows == 1:
            X = X[None]
        elif X.ndim > 1 and len(X) != rows == X.shape[-1]:
            X = np.moveaxis(X, -1, 0)
            notes += ("The examples run along the last axis of X, which was transposed.",)
        table = matrix_table(X)
    if len(table.rows) != rows:
        raise InputError(f"X has {len(table.rows):,} rows but {target} has {rows:,}")
    return replace(
        table,
        columns=[*table.columns, y],
        names=table.names and [*table.names, target],
        target=target,
        notes=table.notes + notes,
    )


def _check_index(X: Any, y: Any) -> None:
    if hasattr(X, "iloc") and not X.index.equals(y.index) and set(X.index) == set(y.index):
        raise InputError("X and y have the same index in different orders; use y.loc[X.index]")


def _array(values: Any) -> np.ndarray:
    if hasattr(values, "toarray"):
        check_size(*values.shape)
        return values.toarray()
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("the rows of an array have different lengths") from None
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        return np.asarray(values, object)  # NumPy would spell a NaN among words "nan"
    if array.dtype.kind not in "biufUSO":
        raise InputError(f"cannot learn from values of type {array.dtype}")
    if np.ma.is_masked(values):
        return np.where(values.mask, math.nan, array)
    return array
