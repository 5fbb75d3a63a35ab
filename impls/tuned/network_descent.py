"""Stochastic descent in rounds, each of which dwells on the rows that are still wrong.

A round keeps each row with a chance that grows with its loss, and weights it by about the
inverse. It steps through those rows in batches, and then assesses the running average of the
weights on all the rows. The average is far better than the last step, which allows large steps.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitbench import Array, NetworkProblem

from .network_inputs import Space
from .network_layers import (
    TINY,
    Layers,
    assess,
    dead_units,
    initial_layers,
    loss_gradient,
    unit_norms,
)

BATCH = 400
MIN_STEPS = 10  # in a round; a few rows are stepped through more than once
FIRST_RATE = 0.4  # the length of a unit's step
SECOND_RATE = 0.013  # the typical step of one outward weight
MOMENTUM = 0.85
SLOWING = 0.7  # the rates fall as this power of the round's number
EASING = 4  # rounds until the full penalty; at once, it kills units before they have learnt
REVIVAL = 10  # rounds between fresh starts for the units that no row turns on
SURE_LOSS = 0.65  # a row with this share of the mean loss is always kept
LEAST_CHANCE = 0.025


@dataclass(frozen=True)
class Candidate:
    objective: float
    space: Space
    layers: Layers


class Stepper:
    """Nesterov's momentum, with each step divided by the recent size of the steps.

    Unlike Adam, it keeps one size for each unit and not for each weight. That is cheaper, and
    leaves the direction to the space's preconditioner.
    """

    def __init__(self, space: Space, start: Layers) -> None:
        self.space, self.steps = space, 0
        self.layers, self.average = start.times(1), start.times(1)
        self.velocity = np.zeros_like(start.flat)
        self.first_power, self.second_power = np.zeros(len(start.first), np.float32), 0.0

    def step(self, gradient: Layers, pace: float) -> None:
        """Move against `gradient`, which is overwritten."""
        self.steps += 1
        flat, first, second = gradient.flat, gradient.first, gradient.second
        first[0] = 0  # the unit of ones stays as it is
        self.velocity *= MOMENTUM
        self.velocity += flat
        flat += MOMENTUM * self.velocity

        direction = self.space.precondition(first)
        news = max(0.3, 1 / self.steps)
        self.first_power += news * (np.vecdot(direction, first) - self.first_power)
        self.second_power += news * (float(np.vdot(second, second)) - self.second_power)
        floor = 1e-3 * np.add.reduce(self.first_power) + TINY  # an idle unit takes shorter steps
        np.multiply(
            direction, (pace * FIRST_RATE / np.sqrt(self.first_power + floor))[:, None], first
        )
        second *= pace * SECOND_RATE / (self.second_power / second.size + TINY) ** 0.5

        weights, average = self.layers.flat, self.average.flat
        weights -= flat
        average += 20 / (70 + self.steps) * (weights - average)  # over a window that widens

    def replace(self, units: Array, fresh: Layers) -> None:
        """Give these units new inward weights, and no say in the scores as yet."""
        for layers in self.layers, self.average:
            layers.first[units], layers.second[:, units] = fresh.first[units], 0


def descend(
    problem: NetworkProblem, space: Space, start: Layers, random: np.random.Generator
) -> Iterator[Candidate]:
    """The weights after each round, without end."""
    stepper, gradient = Stepper(space, start), start.times(0)
    layers, chances = stepper.layers, np.ones(len(problem.y), np.float32)
    first, second = gradient.first, gradient.second
    for number in itertools.count():
        pace = (1 + number / 3) ** -SLOWING
        first_decay, second_decay = _decays(problem, space, layers, min((number + 1) / EASING, 1))
        # The full inverse is unbiased but noisy, so it is approached as the pace slackens.
        for batch, shares in _batches(chances, 1 - 0.3 * pace, random):
            loss_gradient(
                layers, space.rows.take(batch, 0), problem.y.take(batch), shares, gradient
            )
            first += first_decay * space.penalise(layers.first)
            second += second_decay * layers.second
            stepper.step(gradient, pace)
        stretched, objective, losses = assess(problem, space, stepper.average)
        yield Candidate(objective, space, stretched)
        chances = _chances(losses)
        if (number + 1) % REVIVAL == 0:
            stepper.replace(dead_units(space, stretched), initial_layers(problem, space, random))


def _decays(
    problem: NetworkProblem, space: Space, layers: Layers, share: float
) -> tuple[float, Array]:
    """This share of each layer's weight decay, as if the two had been rescaled to the same norm."""
    inward, outward = unit_norms(space, layers)
    ratio = float(outward @ outward / (inward @ inward)) ** 0.5
    decay = share * problem.l2 / len(problem.y) * space.unit
    second_decay = np.full(len(layers.first), decay / ratio * layers.outward_weight, np.float32)
    second_decay[0] = 0  # the biases
    return decay * ratio, second_decay


def _chances(losses: Array) -> Array:
    least = max(LEAST_CHANCE, 100 / len(losses))  # under 100 rows, sampling saves no time
    return np.fmin(np.maximum(losses / (SURE_LOSS * losses.mean() + TINY), least), 1)


def _batches(
    chances: Array, correction: float, random: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """The rows of each of a round's batches, and each row's share of the batch's loss."""
    kept = np.flatnonzero(random.random(len(chances), np.float32) < chances)
    count = len(kept) // BATCH + 1
    shares = chances**-correction * (count / len(chances))
    for _ in range(-(-MIN_STEPS // count)):
        if count > 1:
            random.shuffle(kept)
        for start in range(count):
            yield kept[start::count], shares.take(kept[start::count])
