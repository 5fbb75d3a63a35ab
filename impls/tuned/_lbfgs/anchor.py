"""A pass over X in float64, which makes the scores and the gradient exact at one point.

The objective is tilted by the int16 copy's error in the gradient there. From then on only changes
go through the copy, so its errors are in proportion to those.
"""

from typing import NamedTuple

from fitbench import Array

from .._kernels.exact_pass import pull_residuals
from .._kernels.logistic_loss import Point
from ..logistic_goal import Goal
from .design import Design
from .rounded import RoundedDesign


class Anchor(NamedTuple):
    """What the weights and the ledger were there."""

    weights: Array
    paid: Array


def drop_anchor(design: Design, point: Point) -> Anchor:
    """The point stays where it is, but its gradient has to be taken again."""
    columns = design.columns
    assert isinstance(design, RoundedDesign) and columns.X is not None
    paid, point.tilt[:, 1:], _ = design.ledger
    for k, layer in enumerate(zip(*Goal.layer(point.weights, columns.offset), strict=True)):
        rows = columns.X, columns.shift, paid[k] / design.units.astype(float)
        pull_residuals(point.tilt[k, 1:], *rows, (-1.0, 0.0), *layer, point.scores[k])
    point.move_to(point.scores)
    return Anchor(point.weights.copy(), paid.copy())
