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
from .network_layers import Layers, class_shares, flat_weights, initial_layers

MOST_VARIANCE = 0.7  # leading axes that hold less are not worth a stage of their own
STALLED = 0.8  # they are used up once two rounds leave this share of the objective


@backend("tuned", models=["network"])
def tuned_network(problem: NetworkProblem, *, tol: float = 3e-5) -> Array:
    """Averaged momentum in float32, on principal axes and on the rows that are still wrong."""
    shares = class_shares(problem)
    best, history = None, [-float(shares @ np.log(shares))]
    with np.errstate(all="ignore"):  # a round that overflows is never the best
        for candidate in _rounds(problem):
            if candidate.objective < history[-1]:
                best = candidate
            history.append(best.objective if best else history[0])
            if problem.on_checkpoint is not None:
                problem.checkpoint(_weights(problem, best))
            if _expected_gain(history[1:]) <= tol:
                break
    return _weights(problem, best)


def _weights(problem: NetworkProblem, best: Candidate | None) -> Array:
    """Until a round does better, the classes' shares alone: the optimum under a large λ."""
    if best:
        return flat_weights(problem, best.space, best.layers)
    odds = np.log(class_shares(problem))
    *zeros, _ = problem.unpack(np.zeros(problem.size))
    return problem.pack(*zeros, (odds - odds[0])[-problem.outputs :])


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
    if inputs.is_complete or inputs.explained > MOST_VARIANCE:
        space, recent = inputs.principal_space(), [np.inf, np.inf]
        for candidate in descend(problem, space, initial_layers(problem, space, random), random):
            yield candidate
            if not inputs.is_complete and candidate.objective > STALLED * recent[0]:
                break
            recent = [recent[1], candidate.objective]
        space = inputs.full_space()
        start = Layers.of(inputs.widen(candidate.layers.first), candidate.layers.second)
    else:
        space = inputs.full_space()
        start = initial_layers(problem, space, random)
    yield from descend(problem, space, start, random)
