"""A comparison that is ready to be measured, here or on a cluster."""

from dataclasses import dataclass, field
from typing import Any

from ..backends.interface import Info
from ..backends.sources import Source
from ..inputs.dataset import Dataset
from ..params import with_params
from ..problems.base import Array, Problem
from ..problems.catalog import pose
from ..problems.forward import ForwardProblem, default_weights
from ..tables.records import Comparison
from .worker import Workload


@dataclass(frozen=True)
class Entry:
    """A backend with its parameters."""

    info: Info
    source: Source
    index: int = 0  # among the source's backends
    params: dict[str, Any] = field(default_factory=dict)
    fault: tuple[str, str, str] | None = None  # status, message, traceback: why it cannot run

    @property
    def label(self) -> str:
        return with_params(self.info.name, self.params)


@dataclass(frozen=True)
class Job:
    record: Comparison  # with a planned case for each entry
    entries: list[Entry]
    whole: Dataset  # before rows and features are taken
    weights: tuple[Array, Array] | None = None
    memory_mb: float | None = None
    earlier: Comparison | None = None  # as saved by the run that is being resumed

    def data(self) -> Dataset:
        return self.whole.subset(self.record.rows, self.record.features, self.record.seed)

    def workload(self, data: Dataset) -> Workload:
        record = self.record
        settings = {name: getattr(record, name) for name in ("l2", "intercept", "seed", "threads")}

        def problem(X: Array, y: Array) -> Problem:
            model = "other" if record.task == "forward" else record.model
            return pose(model, X, y, n_classes=len(data.classes), **settings)

        full = problem(data.X, data.codes)
        if record.task == "forward":
            theta1, theta2 = self.weights or default_weights(
                problem(self.whole.X, self.whole.codes)
            )
            if not self.weights:
                theta1 = theta1[:, : 1 + record.features].copy()
            return Workload(ForwardProblem(**vars(full), theta1=theta1, theta2=theta2))
        if not (split := data.holdout(record.seed)):
            return Workload(full)
        train = full if split.given else problem(split.X_train, split.y_train)
        return Workload(full, train, problem(split.X_test, split.y_test))
