"""`load`: from a name, a file or arrays to a `Dataset`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError, unknown
from ..params import split_params
from ..problems.base import Array
from .builtin import builtin_datasets
from .dataset import Dataset
from .labels import infer_task, to_classes
from .options import ReadOptions


def load(source: Any, *, task: str | None = None, test_data: Any = None, **options: Any) -> Dataset:
    """Read a built-in dataset or an `(X, y)` pair. `options` are those of `ReadOptions`."""
    how = ReadOptions.of(options)
    task = "classify" if task == "forward" else task
    if isinstance(source, Dataset):
        data = source
    elif isinstance(source, str):
        name, params = split_params(source)
        if name not in builtin_datasets():
            raise unknown("dataset", name, builtin_datasets())
        entry = builtin_datasets()[name]
        data = replace(load(entry(**params), task=entry.task), name=source, **entry.facts)
    else:
        X, y = np.ascontiguousarray(source[0], np.float64), np.ravel(source[1])
        if (task or infer_task(y, "y")) == "regress":
            data = Dataset(name="arrays", task="regress", raw=X, codes=y.astype(np.float64))
        else:
            labels, codes = np.unique(y, return_inverse=True)
            classes, order = to_classes(labels.tolist())
            data = Dataset(
                name="arrays", task="classify", raw=X, codes=order[codes], classes=classes
            )
    if test_data is not None:
        test = load(test_data, task=data.task)
        data = replace(data, test=(test.raw, test.codes))
    return replace(data, standardize=True) if how.standardize else data


def load_weights(path: Any) -> tuple[Array, Array]:
    """Theta1 and Theta2 from a .mat file."""
    from scipy.io import loadmat

    arrays = loadmat(path)
    if "Theta1" not in arrays or "Theta2" not in arrays:
        raise InputError(f"{path} must hold Theta1 and Theta2")
    return np.ascontiguousarray(arrays["Theta1"]), np.ascontiguousarray(arrays["Theta2"])
