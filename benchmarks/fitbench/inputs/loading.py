"""`load`: from a name, a file or arrays to a `Dataset`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, unknown
from ..params import split_params
from ..problems.base import Array
from .arrays import matrix_table, pair_table
from .builtin import builtin_datasets
from .dataset import Dataset
from .examples import to_dataset, with_test
from .files import read_arrays, read_file
from .options import ReadOptions
from .roles import Request
from .table import Table, frame_table
from .wording import brief, listing

_TASKS = {None: None, "regress": "regress", "classify": "classify", "forward": "classify"}


def load(source: Any, *, task: str | None = None, test_data: Any = None, **options: Any) -> Dataset:
    """Read data, check it, and make it ready to fit.

    source, test_data: a built-in name, a path, a DataFrame, an `(X, y)` pair or a `Dataset`.
    task: `regress` or `classify`; inferred from the target where that is clear.
    options: the fields of `ReadOptions`, such as target, drop, missing and standardize.
    """
    if task not in _TASKS:
        raise unknown("task", task, filter(None, _TASKS))
    request = Request(ReadOptions.of(options), _TASKS[task])
    if ready := _ready_made(source):
        data = _as_asked(ready, request)
        if test_data is not None:
            data = _with_test_rows(data, test_data, request)
    else:
        data = _read(source, test_data, request)
    if request.options.standardize and not data.standardize:
        note = "Standardised each feature by the mean and deviation of the training rows."
        data = replace(data, standardize=True, true_line=None, notes=(*data.notes, note))
    return data


def load_weights(path: str | os.PathLike[str]) -> tuple[Array, Array]:
    """Theta1, (hidden, 1 + features), and Theta2, (classes, 1 + hidden), from .mat or .npz."""
    with _naming(path):
        found = read_arrays(Path(path).expanduser())
        arrays = {name.casefold(): np.atleast_2d(array) for name, array in found.items()}
        if not {"theta1", "theta2"} <= arrays.keys():
            raise InputError(f"it must hold Theta1 and Theta2, but holds: {listing(found)}")
        first, second = arrays["theta1"], arrays["theta2"]
        for theta in first, second:
            if theta.ndim > 2 or theta.dtype.kind not in "iuf" or not np.isfinite(theta).all():
                raise InputError("Theta1 and Theta2 must be matrices of finite numbers")
        if second.shape[1] != len(first) + 1:
            raise InputError(
                f"Theta2 has {second.shape[1]} columns, but needs {len(first) + 1}: the bias, "
                "then one for each row of Theta1"
            )
    return np.ascontiguousarray(first, np.float64), np.ascontiguousarray(second, np.float64)


def _ready_made(source: Any) -> Dataset | None:
    """The dataset, unless `source` is a user's file or arrays. A built-in name beats a file's."""
    if not isinstance(source, str):
        return source if isinstance(source, Dataset) else None
    known, name = builtin_datasets(), source.partition("[")[0]
    if name in known and (name == source or source.endswith("]")):
        entry = known[name]
        made = load(entry(**split_params(source)[1]), task=entry.task)
        return replace(made, name=source, **entry.facts)
    if Path(name).name == name and "." not in name and not os.path.lexists(source):
        raise unknown("dataset or file", source, known)
    return None


def _as_asked(data: Dataset, request: Request) -> Dataset:
    if request.task not in (None, data.task):
        raise InputError(f"{data.name} is for the task {data.task}, not {request.task}")
    options = request.options
    retargeted = str(options.target or data.target).casefold() != data.target.casefold()
    if retargeted or options.drop or options.categorical:
        raise InputError(f"--target, --drop and --categorical are for files, not for {data.name}")
    return data


def _read(source: Any, test_data: Any, request: Request) -> Dataset:
    with _naming(source):
        table = _table(source, request)
        name = _file_name(source) or ("DataFrame" if hasattr(source, "iloc") else "arrays")
        data, roles, levels = to_dataset(name, table, request)
    if test_data is None and not table.has_test:
        return data
    test_data = source if test_data is None else test_data
    request = replace(request, task=data.task, training=(table, roles))
    with _naming(test_data):
        return with_test(data, _table(test_data, request), levels, request)


def _with_test_rows(data: Dataset, test_data: Any, request: Request) -> Dataset:
    """Test data for a dataset whose columns are already numbers."""
    table = _table(data, request)
    roles = Request(ReadOptions()).roles(table)
    request = replace(request, task=data.task, training=(table, roles))
    with _naming(test_data):
        return with_test(data, _table(test_data, request), [None] * len(roles.features), request)


def _table(source: Any, request: Request) -> Table:
    if ready := _ready_made(source):
        if ready.one_hot:
            raise InputError(
                f"{ready.name} is already one-hot encoded, and cannot be matched to other data; "
                "pass both files or frames to one call of load"
            )
        return pair_table(ready.raw, ready.y, ready.target)
    if isinstance(source, str | os.PathLike):
        return read_file(Path(source).expanduser(), request)
    if hasattr(source, "iloc") and source.ndim == 2:
        return frame_table(source)
    if isinstance(source, np.ndarray):
        return replace(matrix_table(source), matrix=None)
    if isinstance(source, tuple | list) and len(source) == 2:
        return pair_table(*source)
    raise InputError(
        f"cannot read a {type(source).__name__}; give a name, a path, a DataFrame or (X, y)"
    )


def _file_name(source: Any) -> str:
    return Path(source).name if isinstance(source, str | os.PathLike) else ""


@contextmanager
def _naming(source: Any) -> Iterator[None]:
    """Start each message with the file that it is about."""
    try:
        yield
    except InputError as error:
        if name := _file_name(source):
            error.args = (f"{brief(name, 100)}: {error}",)
        raise
