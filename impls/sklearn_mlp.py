"""scikit-learn's multi-layer perceptrons."""

from typing import Any

from fitbench import Array, Fitted, ForwardProblem, NetworkProblem, Problem, backend

SKLEARN = ["sklearn.neural_network"]
PUBLISHED_EPOCHS = 10_000
TUNED_STEP = {"rate": 0.02, "dtype": "float32"}


@backend("sklearn-mlp", models=["network"], variants=[TUNED_STEP], imports=SKLEARN)
def classifier(
    problem: NetworkProblem,
    *,
    epochs: int = PUBLISHED_EPOCHS,
    solver: str = "adam",
    rate: float = 0.001,
    batch: int = 200,
    dtype: str = "float64",
) -> Fitted:
    """MLPClassifier with 26 hidden units; the solver is adam, sgd or lbfgs."""
    model = problem.mlp_classifier(batch=len(problem.X) if solver == "lbfgs" else batch)
    model.set_params(solver=solver, learning_rate_init=rate, max_iter=epochs)
    if epochs != PUBLISHED_EPOCHS:  # the count alone decides, not the library's own early stop
        model.set_params(tol=0, n_iter_no_change=epochs, max_fun=100 * epochs)
    model.fit(problem.X.astype(dtype, copy=False), problem.y)
    return Fitted(problem.weights_of(model), model.predict, count=model.n_iter_)


@backend("sklearn-mlp", models=["other"], tasks=["regress"], effort=None, imports=SKLEARN)
def regressor(
    problem: Problem, *, epochs: int = 1000, solver: str = "adam", rate: float = 0.001
) -> Any:
    """MLPRegressor with 26 hidden units."""
    from sklearn.neural_network import MLPRegressor

    model = MLPRegressor(hidden_layer_sizes=(NetworkProblem.hidden,), random_state=problem.seed)
    model.set_params(solver=solver, learning_rate_init=rate, max_iter=epochs)
    return model.fit(problem.X, problem.y)


@backend("sklearn-mlp", models=["forward"], imports=SKLEARN)
def forward(problem: ForwardProblem) -> Array:
    """MLPClassifier, loaded with the given weights."""
    from sklearn.neural_network import MLPClassifier

    thetas = problem.theta1, problem.theta2
    model = MLPClassifier(activation="logistic")
    model.coefs_ = [theta[:, 1:].T for theta in thetas]
    model.intercepts_ = [theta[:, 0] for theta in thetas]
    # Only the largest output matters, so the output layer needs no activation.
    model.n_layers_, model.n_outputs_, model.out_activation_ = 3, len(thetas[1]), "identity"
    return model.predict_proba(problem.X).argmax(axis=1)
