"""The network's weights, gradient and objective, in float32 and in a space's coordinates.

    hidden = relu(rows·firstᵀ)      (m, 1 + units); unit 0 is always 1, and carries the biases
    scores = second·hiddenᵀ         (classes, m); two classes have two opposite rows

A ReLU unit does the same when its inward weights are multiplied by c and its outward ones are
divided by c. The best c makes its share of ‖W‖² / 2 equal to ‖inward‖·‖outward‖, so that is
the penalty here, and c is applied when the weights are handed back.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from fitbench import Array, NetworkProblem

from .network_inputs import Space
from .sizes import SMALL_PRODUCT

INITIAL_SIZE = 0.5  # of the inputs to a unit, and of a row of `second`
LOWEST_SCORE = np.float32(-30)  # its odds are negligible, yet their products do not go denormal
MAX_STRETCH = 1.7
TINY = 1e-30


@dataclass(frozen=True)
class Layers:
    """Two matrices that share one flat buffer, so that one call can update both."""

    flat: Array
    first: Array  # (1 + units, 1 + k)
    second: Array  # (classes, 1 + units)

    @classmethod
    def of(cls, first: Array, second: Array) -> Self:
        flat = np.concatenate([first.ravel(), second.ravel()], dtype=np.float32)
        head, tail = flat[: first.size], flat[first.size :]
        return cls(flat, head.reshape(first.shape), tail.reshape(second.shape))

    def times(self, factor: float) -> Self:
        return self.of(self.first * factor, self.second * factor)

    @property
    def outward_weight(self) -> int:
        """Two opposite rows stand for their difference, whose squared norm is twice theirs."""
        return 2 if len(self.second) == 2 else 1


def class_shares(problem: NetworkProblem) -> Array:
    """Each class's share of the rows, kept above 0 so that it has a logarithm."""
    counts = np.bincount(problem.y, minlength=max(problem.n_classes, 2))
    return np.maximum(counts / len(problem.y), 1e-9)


def initial_layers(problem: NetworkProblem, space: Space, random: np.random.Generator) -> Layers:
    units = 1 + problem.hidden
    first = space.precondition(random.standard_normal((units, space.rows.shape[1]), np.float32))
    inputs = space.rows[:: len(space.rows) // 64 + 1] @ first.T
    first *= INITIAL_SIZE / np.sqrt(np.mean(inputs**2))
    first[0], first[0, 0] = 0, 1
    second = random.standard_normal((max(problem.n_classes, 2), units))
    second *= INITIAL_SIZE / np.sqrt(units)
    second[:, 0] = np.log(class_shares(problem))
    return Layers.of(first, second - second.mean(axis=0))


def loss_gradient(layers: Layers, rows: Array, y: Array, shares: Array, out: Layers) -> None:
    """Write into `out` the gradient of Σ share·cross-entropy over these rows."""
    hidden, errors = _forward(layers, rows)
    np.exp(np.maximum(errors, LOWEST_SCORE, out=errors), out=errors)
    errors *= shares / np.add.reduce(errors)
    errors.ravel()[y * len(y) + np.arange(len(y))] -= shares
    errors.dot(hidden, out.second)
    inner = errors.T.dot(layers.second)
    inner *= hidden > 0
    inner.T.dot(rows, out.first)


def unit_norms(space: Space, layers: Layers) -> tuple[Array, Array]:
    """‖inward‖ / space.unit and ‖outward‖ of each unit."""
    inward = np.vecdot(space.penalise(layers.first), layers.first)
    outward = np.square(layers.second).sum(axis=0) * layers.outward_weight
    return np.sqrt(np.maximum(inward[1:], TINY)), np.sqrt(np.maximum(outward[1:], TINY))


def dead_units(space: Space, layers: Layers) -> Array:
    """A mask of the units that are off for every row, and so will never have a gradient again."""
    dead = np.ones(len(layers.first), bool)
    for hidden, _ in _forward_in_blocks(layers, space.rows):
        dead &= ~hidden.any(axis=0)
        if not dead.any():
            break
    return dead


def assess(problem: NetworkProblem, space: Space, layers: Layers) -> tuple[Layers, float, Array]:
    """A copy with its scores stretched by the best factor, its objective, and each row's loss.

    Once most rows are right, the loss falls mainly as the scores grow. Descent gets there
    slowly, and one step of Newton's method in that one factor gets there at once.
    """
    scores = np.hstack([scores for _, scores in _forward_in_blocks(layers, space.rows)])
    own = scores[problem.y, np.arange(len(problem.y))]
    penalty = problem.l2 / len(own) * space.unit * float(np.vdot(*unit_norms(space, layers)))
    stretch = _best_stretch(scores, own, penalty)
    scores *= stretch
    odds = np.exp(np.maximum(scores, LOWEST_SCORE, out=scores), out=scores)
    losses = np.log(odds.sum(axis=0)) - stretch * own
    objective = float(losses.mean(dtype=np.float64)) + stretch * penalty
    return Layers.of(layers.first, stretch * layers.second), objective, losses


def flat_weights(problem: NetworkProblem, space: Space, layers: Layers) -> Array:
    """The problem's own float64 weights, with each unit at its least penalty."""
    first, second = layers.first[1:].astype(np.float64), layers.second.astype(np.float64)
    if problem.outputs == 1:
        second = second[1:] - second[:1]
    coef = space.to_coef(first[:, 1:])
    inward, outward = np.linalg.norm(coef, axis=1), np.linalg.norm(second[:, 1:], axis=0)
    balance = np.sqrt((outward + TINY) / (inward + TINY))
    bias = first[:, 0] - coef @ space.centre
    return problem.pack(
        coef * balance[:, None], bias * balance, second[:, 1:] / balance, second[:, 0]
    )


def _forward(layers: Layers, rows: Array) -> tuple[Array, Array]:
    """The hidden units, and the scores less each row's largest."""
    # OpenBLAS has a much faster kernel for small products where neither side is transposed.
    hidden = rows.dot(np.ascontiguousarray(layers.first.T))
    np.maximum(hidden, 0, out=hidden)
    scores = layers.second.dot(hidden.T)
    scores -= np.maximum.reduce(scores)
    return hidden, scores


def _forward_in_blocks(layers: Layers, rows: Array) -> Iterator[tuple[Array, Array]]:
    size = SMALL_PRODUCT // layers.first.size  # the most rows that the faster kernel takes
    size = min(size, 2048) if size > 64 else 1024
    return (_forward(layers, rows[start : start + size]) for start in range(0, len(rows), size))


def _best_stretch(scores: Array, own: Array, penalty: float) -> float:
    """The derivatives by the factor are the mean and the variance of a score under the softmax."""
    odds = np.maximum(scores, LOWEST_SCORE)
    total = np.exp(odds, out=odds).sum(axis=0)
    odds *= scores
    mean = odds.sum(axis=0) / total
    variance = np.einsum("ij,ij->j", odds, scores) / total - mean**2
    newton = 1 - (float((mean - own).mean()) + penalty) / (float(variance.mean()) + TINY)
    return min(max(newton, 1 / MAX_STRETCH), MAX_STRETCH)
