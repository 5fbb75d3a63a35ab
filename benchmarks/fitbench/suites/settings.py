"""The keys that the command line, the Python API and suite files share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from itertools import product
from typing import Any, Self

from ..errors import InputError, unknown
from ..inputs.options import ReadOptions

TASKS = ("regress", "classify", "forward")
MODELS = ("linear", "logistic", "network", "other")
_READ_KEYS = [option.name for option in fields(ReadOptions)]
Check = Callable[[str, Any], Any]


def _number(least: float, *, whole: bool = False, exclusive: bool = False) -> Check:
    kind = "a whole number" if whole else "a number"
    bound = f"above {least}" if exclusive else f"of {least} or more"

    def check(key: str, value: Any) -> float:
        number = not isinstance(value, bool | str) and hasattr(value, "__float__")
        if not (number and math.isfinite(value) and value >= least) or (
            (exclusive and value == least) or (whole and value != int(value))
        ):
            raise InputError(f"{key} must be {kind} {bound}, not {value!r}")
        return int(value) if whole else float(value)

    return check


_positive = _number(0, exclusive=True)


def _one_of(choices: tuple[str, ...]) -> Check:
    def check(key: str, value: Any) -> Any:
        if value not in choices:
            raise unknown(key, value, choices)
        return value

    return check


def _switch(key: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{key} must be true or false, not {value!r}")
    return value


def _listed(value: Any) -> list[Any]:
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _grid(check: Check, *default: Any) -> Any:
    """A key that takes one value or a list."""

    def check_all(key: str, value: Any) -> tuple[Any, ...]:
        if not (values := _listed(value)):
            raise InputError(f"{key} must not be an empty list")
        return tuple(dict.fromkeys(check(key, item) for item in values))

    return field(default=default, metadata={"check": check_all})


def _single(check: Check = lambda _, value: value) -> Any:
    return field(default=None, metadata={"check": check})


def _backends(key: str, value: Any) -> tuple[Any, ...]:
    """A table such as {name = "gd", rate = [0.1, 1]} is a grid over that backend's parameters."""
    specs = []
    for spec in _listed(value):
        if not isinstance(spec, Mapping):
            specs.append(spec)
            continue
        if "name" not in spec:
            raise InputError(f"each table in {key} needs a name")
        grid = {name: _listed(values) for name, values in spec.items() if name != "name"}
        choices = product(*grid.values())
        specs += [(spec["name"], dict(zip(grid, choice, strict=True))) for choice in choices]
    if not specs:
        raise InputError(f"{key} must not be an empty list")
    return tuple(specs)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """One dataset, and everything to run on it. None stands for a default that depends on it."""

    data: Any = _single()
    test_data: Any = _single()
    weights: Any = _single()
    backends: tuple[Any, ...] = field(default=("all",), metadata={"check": _backends})
    task: tuple[str, ...] = _grid(_one_of(TASKS))
    model: tuple[str, ...] = _grid(_one_of(MODELS))
    l2: tuple[float | None, ...] = _grid(_number(0), None)
    rows: tuple[int | None, ...] = _grid(_number(1, whole=True), None)
    features: tuple[int | None, ...] = _grid(_number(1, whole=True), None)
    threads: tuple[int, ...] = _grid(_number(1, whole=True), 1)
    seed: tuple[int, ...] = _grid(_number(0, whole=True), 0)
    intercept: bool | None = _single(_switch)
    budget: float | None = _single(_positive)
    timeout: float | None = _single(_positive)
    memory_limit: float | None = _single(_positive)
    read: dict[str, Any] = field(default_factory=dict)  # the keys of ReadOptions

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        checks = {key.name: key.metadata["check"] for key in fields(cls) if key.metadata}
        for key in given:
            if key not in checks and key not in _READ_KEYS:
                raise unknown("key", key, [*checks, *_READ_KEYS])
        read = {key: value for key, value in given.items() if key in _READ_KEYS}
        ReadOptions.of(read)
        return cls(read=read, **{k: checks[k](k, v) for k, v in given.items() if k in checks})
