"""Times a comparison's cases in interleaved rounds, so that drift hits all alike.

Rounds come in sets of five. A quick case is timed in every round, and a slow one only in the
first few of each set, so all are spread over the same stretch of time.
"""

import random
import time

from ..tables.records import Comparison
from ..tables.results import speedup, timing
from .trial import Trial

FEWEST_SETS, ROUNDS_PER_SET = 3, 5
_MOST_SETS, _ENOUGH_ROUNDS = 12, 10
_PRECISION = 0.05  # the relative half-width of the intervals at which timing can stop
_SET_S = 0.4  # a case's share of one set, unless a single fit takes longer


def time_rounds(comparison: Comparison, trials: list[Trial], allowance_s: float) -> None:
    """Go on until every speed-up is precise, or another set would overrun the allowance."""
    order, started = random.Random(comparison.seed), time.perf_counter()
    for done in range(1, _MOST_SETS + 1):
        for turn in range(ROUNDS_PER_SET):
            for trial in order.sample(trials, len(trials)):
                if _has_turn(trial, turn):
                    trial.sample((done - 1) * ROUNDS_PER_SET + turn)
        out_of_time = (time.perf_counter() - started) * (done + 1) / done > allowance_s
        if done >= FEWEST_SETS and (out_of_time or _is_precise(comparison)):
            break
    for trial in trials:
        trial.finish()


def _has_turn(trial: Trial, turn: int) -> bool:
    case = trial.case
    predict_s = case.samples[-1].predict_s if case.samples else None
    seconds = max(case.single_s or 0, predict_s or 0)
    return case.stage == "searched" and (turn == 0 or (turn + 1) * seconds <= _SET_S)


def _is_precise(comparison: Comparison) -> bool:
    ranked = [case for case in comparison.cases if case.status == "ok" and case.samples]
    ranked.sort(key=lambda case: timing(case).value)
    estimates = [speedup(comparison, ranked[0].label, case.label) for case in ranked[1:]]
    enough = all(len(case.samples) >= _ENOUGH_ROUNDS for case in ranked)
    return enough and all(e.margin <= _PRECISION for e in estimates)
