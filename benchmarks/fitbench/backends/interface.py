"""The `@backend` decorator: all that a backend's file needs."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError, unknown

# What a backend can serve. All but `forward`, which is a task, are models to be fitted.
KINDS = ("linear", "logistic", "network", "forward", "other")
_EFFORT_NAMES = ("tol", "max_iter", "iterations", "n_iter", "epochs", "steps")


@dataclass(frozen=True)
class Fitted:
    """Weights, and what else a backend can offer."""

    weights: Any
    predict: Callable[[Any], Any] | None = None  # timed in place of the model's formula
    count: int | None = None  # the steps taken, where the effort is a count and it stopped early


@dataclass(frozen=True)
class Info:
    """What the harness knows of a backend without loading its code."""

    name: str
    models: tuple[str, ...]
    summary: str = ""
    defaults: dict[str, Any] = field(default_factory=dict)
    effort: str | None = None
    tasks: tuple[str, ...] = ()
    variants: tuple[dict[str, Any], ...] = ()
    imports: tuple[str, ...] = ()
    install: str = ""
    compiles: bool = False


@dataclass(frozen=True)
class Backend:
    """A declared backend. Calling it calls the function."""

    info: Info
    function: Callable[..., Any]
    module: str = ""  # where it was declared

    def __call__(self, problem: Any, **params: Any) -> Any:
        return self.function(problem, **params)


def backend(
    name: str,
    *,
    models: Sequence[str],
    effort: str | None = "auto",
    tasks: Sequence[str] = (),
    variants: Sequence[Mapping[str, Any]] = (),
    imports: Sequence[str] = (),
    install: str = "",
    compiles: bool = False,
) -> Callable[[Callable[..., Any]], Backend]:
    """Declare `function(problem, **params)` as a backend.

    models: any of linear, logistic, network, forward and other.
    effort: the parameter that the harness turns to meet the target. A float is a tolerance and
        an int is a count. By default `tol` or a usual name for a count; None turns nothing.
    tasks: limits the model `other` to `regress` or `classify`.
    variants: parameter sets that get rows of their own when all backends run. The key `models`
        limits a set to some of the models.
    imports: modules to load before the clock starts. If one is missing, the case is skipped
        and its message gives the `install` command.
    compiles: its first call may compile code, and so gets more time than the others.
    """
    models = (models,) if isinstance(models, str) else tuple(models)
    for model in models:
        if model not in KINDS:
            raise unknown("model", model, KINDS)
    module = sys._getframe(1).f_globals.get("__name__", "")

    def declare(function: Callable[..., Any]) -> Backend:
        defaults = _defaults(function)
        info = Info(
            name=name,
            models=models,
            summary=(inspect.getdoc(function) or "").partition("\n")[0],
            defaults=defaults,
            effort=_effort(effort, defaults),
            tasks=tuple(tasks),
            variants=tuple(map(dict, variants)),
            imports=tuple(imports),
            install=install,
            compiles=compiles,
        )
        return Backend(info, function, module)

    return declare


def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    defaults = {}
    for param in list(inspect.signature(function).parameters.values())[1:]:
        if param.default is not param.empty:
            defaults[param.name] = param.default
        elif param.kind not in (param.VAR_KEYWORD, param.VAR_POSITIONAL):
            raise InputError(f"parameter {param.name!r} of a backend needs a default value")
    return defaults


def _effort(effort: str | None, defaults: dict[str, Any]) -> str | None:
    numeric = [key for key, value in defaults.items() if type(value) in (int, float) and value > 0]
    if effort == "auto":
        return next((name for name in _EFFORT_NAMES if name in numeric), None)
    if effort is not None and effort not in numeric:
        raise unknown("effort parameter (it needs a positive default)", effort, numeric)
    return effort
