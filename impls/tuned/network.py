"""The network of one ReLU layer, by Adam on centred float32 rows."""

from dataclasses import replace

import numpy as np

from fitbench import Array, NetworkProblem, backend


@backend("tuned", models=["network"])
def tuned_network(problem: NetworkProblem, *, tol: float = 1e-5) -> Array:
    """Adam in float32, with a step that halves when progress stalls."""
    centre = problem.X.mean(axis=0)
    centred = replace(problem, X=(problem.X - centre).astype(np.float32))
    rng, rows = np.random.default_rng(problem.seed), len(problem.X)
    w, mean, square = problem.start(), 0.0, 0.0
    rate, best, stalls, steps = 0.01, np.inf, 0, 0

    def weights() -> Array:
        first, bias, *rest = problem.unpack(w)
        return problem.pack(first, bias - first @ centre, *rest)

    while stalls < 30:
        for batch in np.array_split(rng.permutation(rows), -(-rows // 200)):
            share = problem.l2 * len(batch) / rows
            slope = replace(centred, X=centred.X[batch], y=problem.y[batch], l2=share).gradient(w)
            steps += 1
            mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
            w -= rate * mean / (np.sqrt(square / (1 - 0.99**steps)) + 1e-8)
        value = centred.objective(w)
        stalls, best = (stalls + 1 if value > best - tol else 0), min(best, value)
        if stalls and stalls % 10 == 0:
            rate /= 2
        if problem.on_checkpoint is not None:
            problem.checkpoint(weights())
    return weights()
