"""The `@dataset` decorator, and the scan that finds the built-in datasets."""

import inspect
import math
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from ..errors import InputError, unknown
from .limits import check_size

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Builtin:
    """A declared dataset. Calling it calls the function."""

    name: str
    task: str
    summary: str
    defaults: dict[str, Any]
    facts: dict[str, Any]
    function: Callable[..., Any]

    def __call__(self, **params: Any) -> Any:
        params = self.defaults | {key: self._checked(key, value) for key, value in params.items()}
        check_size(params.get("rows", 0), params.get("features", 0))
        return self.function(**params)

    def _checked(self, key: str, value: Any) -> Any:
        if key not in self.defaults:
            raise unknown(f"parameter of {self.name}", key, self.defaults)
        kind = type(self.defaults[key])
        number = type(value) in (int, float) and math.isfinite(value)
        if kind is str or (number and (kind is float or (kind is int and value == int(value)))):
            return kind(value)
        if kind in _KINDS and not (kind is bool and isinstance(value, bool)):
            raise InputError(f"{key} of {self.name} must be {_KINDS[kind]}, not {value!r}")
        return value


def dataset(name: str, *, task: str, **facts: Any) -> Callable[[Callable[..., Any]], Builtin]:
    """Declare a function that returns `(X, y)` or a `Dataset` as a built-in dataset.

    Its keyword parameters are the dataset's. `facts` are fields of `Dataset`: target, notes,
    credit, intercept, image_shape, image_order and true_line.
    """

    def declare(function: Callable[..., Any]) -> Builtin:
        params = inspect.signature(function).parameters
        defaults = {key: param.default for key, param in params.items()}
        summary = (inspect.getdoc(function) or "").partition("\n")[0]
        return Builtin(name, task, summary, defaults, facts, function)

    return declare


@cache
def builtin_datasets() -> Mapping[str, Builtin]:
    """Every dataset that a file in data/ declares, by name."""
    package = import_module("fitbench.datasets")
    found = {}
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        for value in vars(import_module(module.name)).values():
            if isinstance(value, Builtin):
                found[value.name] = value
    return dict(sorted(found.items()))
