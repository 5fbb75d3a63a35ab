"""The network of one ReLU layer: minimise the mean cross-entropy + λ‖W‖² / 2m.

    network_inputs    chooses coordinates in which descent is fast
    network_layers    computes the gradient and the objective there, in float32
    network_descent   improves the weights, round by round

The rounds do not depend on `tol`, which only says after which of them to stop. All products go
through NumPy, as SciPy has a thread pool of its own.
"""

from collections.abc import Iterator

import numpy as np

from fitbench import Array, NetworkProblem, backend

from .network_descent import Candidate, descend
from .network_inputs import survey
from .network_layers import Layers, flat_weights, initial_layers

MOST_VARIANCE = 0.7  # leading axes that hold less are not worth a stage of their own
STALLED = 0.8  # they are used up once two rounds leave this share of the objective


@backend("tuned", models=["network"])
def tuned_network(problem: NetworkProblem, *, tol: float = 1e-5) -> Array:
    """Averaged momentum in float32, on principal axes and on the rows that are still wrong."""
    history: list[float] = []
    with np.errstate(all="ignore"):  # a round that overflows is never the best
        for candidate in _rounds(problem):
            if not history or candidate.objective < history[-1]:
                best = candidate
            history.append(best.objective)
            if problem.on_checkpoint is not None:
                problem.checkpoint(flat_weights(problem, best.space, best.layers))
            if not _expected_gain(history) > tol:
                break
        return flat_weights(problem, best.space, best.layers)


def _expected_gain(history: list[float]) -> float:
    """What a further round should take off the objective: the mean over the last third.

    A short history shows little, so a doubt is added that fades with the number of rounds.
    """
    window = len(history) // 3 + 1
    earlier = history[max(len(history) - 1 - window, 0)]
    return (earlier - history[-1]) / window + len(history) ** -3


def _rounds(problem: NetworkProblem) -> Iterator[Candidate]:
    """Descent in the principal space while that pays, and then in the full space."""
    random = np.random.default_rng(problem.seed)
    inputs = survey(problem, random)
    if not inputs.is_complete and inputs.explained < MOST_VARIANCE:
        space = inputs.full_space()
        yield from descend(problem, space, initial_layers(problem, space, random), random)
    space, recent = inputs.principal_space(), [np.inf] * 3
    for candidate in descend(problem, space, initial_layers(problem, space, random), random):
        yield candidate
        if not inputs.is_complete and candidate.objective > STALLED * recent[-2]:
            break
        recent = [recent[-1], candidate.objective]
    widened = Layers.of(inputs.widen(candidate.layers.first), candidate.layers.second)
    yield from descend(problem, inputs.full_space(), widened, random)
