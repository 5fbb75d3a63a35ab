"""A network's output layer, of which only each row's leading class is kept."""

import math
from typing import Any

from numba.extending import intrinsic

from .vectors import FLOATS, INTEGERS, LANES, Code, Matrix, written_by

TOGETHER = 4 * LANES  # rows; with fewer, each sum would wait for its last product
_NOBODY = INTEGERS([-1] * LANES)


@intrinsic
def clear_leaders(typing: Any, leaders: Any, margins: Any, coef: Any, hidden: Any) -> Any:
    """For TOGETHER columns: argmax of coef·hidden, or -1 if the runner-up is within the margin."""
    return written_by(_clear_leaders, leaders, margins, coef, hidden)


def _clear_leaders(
    code: Code, leaders: Matrix, margins: Matrix, coef: Matrix, hidden: Matrix
) -> None:
    builder, columns = code.builder, range(0, TOGETHER, LANES)
    races = [_Race(code) for _ in columns]
    with code.loop(coef.shape[0]) as k:
        scores = [code.zero(hidden) for _ in columns]
        with code.loop(coef.shape[1]) as j:
            for score, column in zip(scores, columns, strict=True):
                code.add_to(score, code.spread(coef.item(k, j)), hidden.vector(j, column))
        for race, score in zip(races, scores, strict=True):
            race.enter(code.spread(builder.trunc(k, INTEGERS.element)), builder.load(score))
    for race, column in zip(races, columns, strict=True):
        leaders.put(race.winner(margins.vector(column)), column)


class _Race:
    """The best two scores in each lane. A NaN is in all of a row's scores, and so never wins."""

    def __init__(self, code: Code) -> None:
        self.code, last = code, FLOATS([-math.inf] * LANES)
        self.state = [code.variable(start) for start in (_NOBODY, last, last)]

    def enter(self, label: Any, score: Any) -> None:
        builder = self.code.builder
        leader, best, second = map(builder.load, self.state)
        ahead = builder.fcmp_ordered(">", score, best)
        pairs = (label, leader), (score, best), (best, self.code.larger(score, second))
        for variable, pair in zip(self.state, pairs, strict=True):
            builder.store(builder.select(ahead, *pair), variable)

    def winner(self, margin: Any) -> Any:
        builder = self.code.builder
        leader, best, second = map(builder.load, self.state)
        clear = builder.fcmp_ordered(">", builder.fsub(best, second), margin)
        return builder.select(clear, leader, _NOBODY)
