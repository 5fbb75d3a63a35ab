"""A pass over X in float64, which makes the int16 copy's scores and ledger exact at one point.

From then on only changes go through the copy, so its errors are in proportion to those.
"""

from typing import NamedTuple

from fitbench import Array

from .._kernels.exact_pass import pull_residuals
from .._kernels.logistic_loss import Point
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
    paid, totals, _ = design.ledger
    totals.fill(0)
    for k, weights in enumerate(point.weights):
        bias = columns.intercept * weights[0] - columns.offset @ weights[1:]
        rows = columns.X, columns.shift, paid[k] / design.units.astype(float)
        pull_residuals(totals[k], *rows, 1.0, weights[1:], bias, point.scores[k])
    point.move_to(point.scores)
    return Anchor(point.weights.copy(), paid.copy())
