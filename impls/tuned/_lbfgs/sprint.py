"""One class's steps on the int16 copy, in compiled code: Python's calls can cost as much as a read.

With a diagonal for its preconditioner, it goes on for as long as there is nothing to decide.
"""

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.line_search import search_all
from .._kernels.logistic_loss import Point
from .._kernels.rounded_scores import foresee
from .diagonal import Diagonal
from .forecast import Forecast, pull_afresh, redeem
from .ledger import pull_back
from .memory import Memory, add_pairs, steer_by_diagonal
from .rounded import RoundedDesign, write_scores

_MOST = 32  # steps at a time

Arrays = tuple[Array, ...]


class Sprint:
    def __init__(
        self,
        design: RoundedDesign,
        point: Point,
        memory: Memory,
        forecast: Forecast | None,
        diagonal: Diagonal,
    ) -> None:
        self.point, self.memory, self.forecast, self.diagonal = point, memory, forecast, diagonal
        self.classes, self.estimates = np.zeros(1, np.intp), np.empty(_MOST)
        self.operands = (
            (point.signs, point.scores, point.residual, point.curvature, point.totals),
            memory.loop(self.classes),
            tuple(design.ledger),
            design.parts,
            *((forecast.room, None) if forecast else (None, design.for_scores + design.for_pull)),
            (point.weights, point.ridge, point.tilt),
            (memory.reach, memory.estimates, *map(np.empty_like, (point.scores, point.weights))),
        )

    def run(self, until: float, gain: float) -> tuple[list[float], float]:
        """A step; and more while each divides the gap's estimate by `gain`, to over `until`.

        Returns the estimates between them, and what `Forecast.start` says is left over.
        """
        gain = float(max(gain, self.diagonal.least_gain))  # an int would be compiled apart
        limits = until, gain, self.forecast.least_mass if self.forecast else 0.0
        count, unpaid = _sprint(self.estimates, *limits, self.diagonal.operands, *self.operands)
        if self.forecast and not unpaid >= 0:
            pull, unpaid = self.forecast.pull_plainly(self.point, self.classes), 0.0
            self.memory.add(self.point, self.classes, self.memory.direction, pull)
        return self.estimates[:count].tolist(), unpaid


@kernel
def _sprint(
    between: Array,
    until: float,
    gain: float,
    least_mass: float,
    diagonal: Arrays,
    rows: Arrays,
    loop: Arrays,
    ledger: Arrays,
    parts: Arrays,
    one_read: Arrays | None,
    two_reads: Arrays | None,
    penalty: Arrays,
    others: Arrays,
) -> tuple[int, float]:
    """What is left over is negative if the last step still lacks its gradient.

    Of the two kinds of room, one is None, and Numba does not compile the lines that need it.
    """
    reach, estimates, change, pull = others
    s, y, sy, pairs, classes, _, gradient, direction = loop
    _, _, residual, curvature, totals = rows
    mass, bends, count, unpaid = totals[0], totals[2], 0, 0.0
    while True:
        if one_read is not None:
            given = residual[0], curvature[0], ledger[0][0]
            foresee(change[0], direction[0], *given, True, *parts, *one_read)
        if two_reads is not None:
            write_scores(change, direction, *parts, *two_reads[:2])
        search_all(classes, *penalty, gradient, direction, change, *rows)
        if two_reads is not None:
            pull_back(pull, residual, classes, *ledger, *parts, *two_reads[2:])
        if one_read is not None:
            if mass[0] < least_mass:
                return count, -1.0
            unpaid = redeem(pull, residual, curvature, *ledger, *parts[1:], *one_read[:2])
            if not unpaid >= 0:
                unpaid = pull_afresh(pull, change, residual, curvature, ledger, parts, one_read)
            if not unpaid >= 0:
                return count, -1.0
        add_pairs(s, y, sy, pairs, reach, classes, direction, gradient, *penalty, bends, pull)
        highest = estimates[0] / gain
        if count == len(between) or not highest > until:
            return count, unpaid
        between[count] = steer_by_diagonal(loop, diagonal, estimates)
        if not until < between[count] < highest:
            return count, unpaid
        count += 1
