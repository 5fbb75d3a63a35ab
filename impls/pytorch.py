"""PyTorch on the CPU, an optional peer."""

from functools import partial
from typing import Any

from fitbench import Array, ForwardProblem, LogisticProblem, NetworkProblem, Problem, backend

# The first optimiser to be built loads torch._dynamo, which takes a second or more.
declare = partial(
    backend, "pytorch", imports=["torch", "torch._dynamo"], install="pip install torch"
)
FLOAT32 = [{"dtype": "float32"}]
UNLIMITED = 10**7  # the tolerance ends a fit, not a count


@declare(models=["logistic"], variants=FLOAT32)
def logistic(
    problem: LogisticProblem, *, tol: float = 1e-5, history: int = 100, dtype: str = "float64"
) -> Array:
    """torch.optim.LBFGS with a strong Wolfe line search, on all classes at once."""
    torch = _torch(problem)
    X, truth = _tensors(dtype, problem.X, problem.signs > 0)
    (weights,) = _tensors(dtype, problem.start().reshape(problem.outputs, -1))
    weights.grad = slope = torch.zeros_like(weights)
    first = int(problem.intercept)
    coef, bias = weights[:, first:], weights[:, :1] if first else torch.zeros_like(weights[:, :1])

    def evaluate() -> float:
        """The objective. Its gradient is written out, which is faster than autograd."""
        problem.checkpoint(weights.numpy().ravel())
        scores = torch.addmm(bias, coef, X.T)
        losses = torch.nn.functional.binary_cross_entropy_with_logits(
            scores, truth, reduction="none"
        )
        errors = scores.sigmoid_().sub_(truth)
        slope[:, :first] = errors.sum(dim=1, keepdim=True)
        slope[:, first:] = torch.addmm(coef, errors, X, beta=problem.l2)
        slope.div_(len(X))
        # Summed in float64, so that float32 rounding does not blind the line search.
        penalty = problem.l2 * coef.square().sum(dtype=torch.float64) / 2
        return float(losses.sum(dtype=torch.float64) + penalty) / len(X)

    torch.optim.LBFGS(
        [weights],
        max_iter=UNLIMITED,
        tolerance_grad=tol,
        tolerance_change=tol**2 / 100,
        history_size=history,
        line_search_fn="strong_wolfe",
    ).step(evaluate)
    return weights.double().numpy().ravel()


@declare(models=["network"])
def network(
    problem: NetworkProblem,
    *,
    epochs: int = 200,
    rate: float = 0.03,
    batch: int = 250,
    dtype: str = "float32",
) -> Array:
    """Autograd and fused Adam, on shuffled batches."""
    torch = _torch(problem)
    functional = torch.nn.functional
    X, *parts = _tensors(dtype, problem.X, *problem.unpack(problem.start()))
    first, first_bias, second, second_bias = parts = [
        part.contiguous().requires_grad_() for part in parts
    ]
    if problem.outputs > 1:
        truth, loss = torch.from_dlpack(problem.y), functional.cross_entropy
    else:
        (truth,) = _tensors(dtype, problem.y[:, None])
        loss = functional.binary_cross_entropy_with_logits
    groups = [
        {"params": [first, second], "weight_decay": problem.l2 / len(X)},
        {"params": [first_bias, second_bias]},
    ]
    optimiser = torch.optim.Adam(groups, lr=rate, fused=True)
    generator = torch.Generator().manual_seed(problem.seed)

    def weights() -> Array:
        return problem.pack(*(part.detach().numpy() for part in parts))

    for _ in range(epochs):
        for rows in torch.randperm(len(X), generator=generator).split(batch):
            hidden = functional.linear(X.index_select(0, rows), first, first_bias).relu_()
            optimiser.zero_grad()
            loss(functional.linear(hidden, second, second_bias), truth[rows]).backward()
            optimiser.step()
        problem.checkpoint(weights())
    return weights()


@declare(models=["forward"], variants=FLOAT32)
def forward(problem: ForwardProblem, *, dtype: str = "float64") -> Array:
    """Two fused products and a sigmoid, with no copy of X in float64."""
    torch = _torch(problem)
    X, theta1, theta2 = _tensors(dtype, problem.X, problem.theta1, problem.theta2)
    hidden = torch.addmm(theta1[:, :1], theta1[:, 1:], X.T).sigmoid_()
    return torch.addmm(theta2[:, :1], theta2[:, 1:], hidden).numpy().argmax(axis=0)


def _torch(problem: Problem) -> Any:
    import torch

    if torch.get_num_threads() != problem.threads:
        torch.set_num_threads(problem.threads)
    return torch


def _tensors(dtype: str, *arrays: Array) -> list[Any]:
    """Tensors that share the arrays' memory where the precision allows."""
    import torch

    # Unlike from_numpy, from_dlpack takes a read-only array without a warning.
    return [torch.from_dlpack(array).to(getattr(torch, dtype)) for array in arrays]
