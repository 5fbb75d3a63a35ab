"""What a backend is handed: the data and, for a model that has one, the objective."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]


class OutOfTime(BaseException):
    """Ends a fit that has used up its budget, with the weights that it had reached.

    It is no `Exception`, so that a backend's own error handling lets it through.
    """

    def __init__(self, weights: ArrayLike) -> None:
        self.weights = weights


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """Rows to learn from. Used as it is for the model `other`, which has no objective."""

    model: ClassVar[str] = "other"

    X: Array  # (rows, features), float64, C order, read-only
    y: Array  # (rows,): float64 targets, or int64 class codes from 0 to n_classes - 1
    n_classes: int = 0  # 0 for regression
    l2: float = 0.0
    intercept: bool = True
    seed: int = 0
    threads: int = 1
    # The harness sets these two while it searches, and neither in a timed round.
    on_use: Callable[[ArrayLike], None] | None = None  # may raise OutOfTime
    on_checkpoint: Callable[[ArrayLike], None] | None = None

    def __post_init__(self) -> None:
        # A column of labels would broadcast to m×m, and unsigned ones wrap around when negated.
        y = np.asarray(self.y, dtype=np.int64 if self.n_classes else np.float64)
        object.__setattr__(self, "y", y.ravel())

    @property
    def task(self) -> str:
        return "classify" if self.n_classes else "regress"

    def astype(self, dtype: DTypeLike) -> Self:
        """This problem with `X` in another precision, in which its products then run."""
        return replace(self, X=self.X.astype(dtype, copy=False))

    def score(self, predicted: Array) -> float:
        """Accuracy or R² of one prediction for each row."""
        if self.n_classes:
            return float(np.mean(predicted == self.y))
        spread = np.var(self.y)
        return float(1 - np.mean((predicted - self.y) ** 2) / spread) if spread else math.nan


class Objective(Problem, ABC):
    """A problem with a function to minimise over one flat vector of weights.

    The vector is the model's layers, one after another and row by row. A layer has one row for
    each output; the row starts with the intercept, where the layer has one.
    """

    @property
    def outputs(self) -> int:
        """Two classes share one output."""
        return self.n_classes if self.n_classes > 2 else 1

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """(outputs, inputs) of each layer, without intercepts."""
        return [(self.outputs, self.X.shape[1])]

    @property
    def size(self) -> int:
        return sum(outputs * (inputs + self.intercept) for outputs, inputs in self.shapes)

    def start(self) -> Array:
        """The usual starting weights."""
        return np.zeros(self.size)

    def pack(self, *parts: ArrayLike) -> Array:
        """The flat weights from `coef, intercept` of each layer; `coef` is (outputs, inputs)."""
        layers = []
        for shape, coef, bias in zip(self.shapes, parts[::2], parts[1::2], strict=True):
            coef = np.atleast_2d(coef)
            if coef.shape != shape:
                raise ValueError(f"wrong shape: coef is {coef.shape}, expected {shape}")
            layer = np.empty((shape[0], shape[1] + self.intercept))
            layer[:, int(self.intercept) :] = coef
            if self.intercept:
                layer[:, 0] = bias
            layers.append(layer.ravel())
        return layers[0] if len(layers) == 1 else np.concatenate(layers)

    def unpack(self, w: ArrayLike) -> list[Array]:
        """The inverse of `pack`, in the precision of `X`. Absent intercepts are zeros."""
        rest, parts = np.asarray(w, dtype=self.X.dtype).ravel(), []
        for outputs, inputs in self.shapes:
            end = outputs * (inputs + self.intercept)
            layer, rest = rest[:end].reshape(outputs, -1), rest[end:]
            bias = layer[:, 0] if self.intercept else np.zeros(outputs, layer.dtype)
            parts += [layer[:, int(self.intercept) :], bias]
        return parts

    def objective(self, w: ArrayLike) -> float:
        self._check_clock(w)
        return self._evaluate(self.unpack(w))[0]

    def gradient(self, w: ArrayLike) -> Array:
        return self.objective_and_gradient(w)[1]

    def objective_and_gradient(self, w: ArrayLike) -> tuple[float, Array]:
        """Both for the price of one pass. The gradient has the shape of `w`."""
        self._check_clock(w)
        value, backward = self._evaluate(self.unpack(w))
        return value, self.pack(*backward()).reshape(np.shape(w))

    def predict(self, w: ArrayLike, X: Array) -> Array:
        """Targets or class codes for the rows of `X`."""
        scores = self.decision(w, X)
        if not self.n_classes:
            return scores[0]
        return scores.argmax(axis=0) if self.outputs > 1 else (scores[0] > 0).astype(np.int64)

    def decision(self, w: ArrayLike, X: Array) -> Array:
        """The model's raw outputs, (outputs, rows)."""
        return affine(X, *self.unpack(w))

    def checkpoint(self, w: ArrayLike) -> None:
        """Offer the current weights for the time-against-quality curve. Off the clock."""
        self._check_clock(w)
        if self.on_checkpoint is not None:
            self.on_checkpoint(w)

    def _check_clock(self, w: ArrayLike) -> None:
        if self.on_use is not None:
            self.on_use(w)

    @abstractmethod
    def _evaluate(self, parts: list[Array]) -> tuple[float, Callable[[], list[Array]]]:
        """The objective, and a function that gives its gradient in the layout of `parts`."""


def affine(X: Array, coef: Array, bias: Array) -> Array:
    """coef·Xᵀ + bias, (outputs, rows)."""
    # OpenBLAS is about 1.6x faster with X on the left in float32, and on the right in float64.
    scores = np.ascontiguousarray((X @ coef.T).T) if X.dtype == np.float32 else coef @ X.T
    scores += bias[:, None]
    return scores


def squared_norm(values: Array) -> float:
    return float(np.square(values).sum(dtype=np.float64))
