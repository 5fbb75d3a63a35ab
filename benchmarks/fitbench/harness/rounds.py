"""Times a comparison's cases in interleaved rounds, so that drift hits all alike."""

import random
import time

from ..tables.results import timing
from .trial import Trial
from .worker import BATCH_S

FEWEST_ROUNDS, MOST_ROUNDS = 3, 20
_PRECISION = 0.035  # the relative half-width of the interval at which timing can stop
_TURN_S, _MOST_TURNS = 0.25, 5  # a quick case has several turns in each round


def time_rounds(trials: list[Trial], allowance_s: float, seed: int) -> None:
    """Go on until every time is precise, or the next round would overrun the allowance."""
    shuffle, started = random.Random(seed).shuffle, time.perf_counter()
    for round in range(MOST_ROUNDS):
        round_started = time.perf_counter()
        turns = [trial for trial in trials for _ in range(_turns(trial))]
        shuffle(turns)
        for trial in turns:
            if trial.case.stage == "searched":
                trial.sample(round)
        now = time.perf_counter()
        out_of_time = (now - started) + (now - round_started) > allowance_s
        if round + 1 >= FEWEST_ROUNDS and (out_of_time or all(map(_is_precise, trials))):
            break
    for trial in trials:
        trial.finish()


def _turns(trial: Trial) -> int:
    predict_s = trial.case.samples[-1].predict_s if trial.case.samples else None
    seconds = max(trial.case.single_s or 0, predict_s or 0, BATCH_S)
    return min(max(int(_TURN_S / seconds), 1), _MOST_TURNS)


def _is_precise(trial: Trial) -> bool:
    ranked = trial.case.status == "ok"
    return not ranked or timing(trial.case, trial.record.task).margin <= _PRECISION
