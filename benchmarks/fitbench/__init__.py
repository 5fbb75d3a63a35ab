"""fitbench: which way of fitting this model is fastest on your data, and is its answer right?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `fitbench --help` and the workers pay only for what they need.
_HOMES = {
    "Array": "problems.base",
    "Backend": "backends.interface",
    "Dataset": "inputs.dataset",
    "Fitted": "backends.interface",
    "ForwardProblem": "problems.forward",
    "InputError": "errors",
    "LinearProblem": "problems.linear",
    "LogisticProblem": "problems.logistic",
    "NetworkProblem": "problems.network",
    "Objective": "problems.base",
    "Problem": "problems.base",
    "Run": "tables.run",
    "Skip": "errors",
    "backend": "backends.interface",
    "cached": "cache",
    "dataset": "inputs.builtin",
    "estimator": "backends.estimator",
    "load": "inputs.loading",
    "read": "tables.run",
    "run": "api",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from .api import run as run
    from .backends.estimator import estimator as estimator
    from .backends.interface import Backend as Backend
    from .backends.interface import Fitted as Fitted
    from .backends.interface import backend as backend
    from .cache import cached as cached
    from .errors import InputError as InputError
    from .errors import Skip as Skip
    from .inputs.builtin import dataset as dataset
    from .inputs.dataset import Dataset as Dataset
    from .inputs.loading import load as load
    from .problems.base import Array as Array
    from .problems.base import Objective as Objective
    from .problems.base import Problem as Problem
    from .problems.forward import ForwardProblem as ForwardProblem
    from .problems.linear import LinearProblem as LinearProblem
    from .problems.logistic import LogisticProblem as LogisticProblem
    from .problems.network import NetworkProblem as NetworkProblem
    from .tables.run import Run as Run
    from .tables.run import read as read


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fitbench' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
