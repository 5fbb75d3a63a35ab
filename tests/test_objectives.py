import numpy as np
import pytest
from scipy.optimize import minimize

from fitbench.problems.basis import Bases
from fitbench.problems.catalog import pose
from fitbench.problems.reference import reference

MODELS = [("linear", 0), ("logistic", 2), ("logistic", 4), ("network", 2), ("network", 4)]


def random_problem(model, n_classes, seed, rows=30, features=5, **settings):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    y = rng.permutation(np.arange(rows) % n_classes) if n_classes else rng.normal(size=rows)
    settings = {"l2": rng.uniform(0.1, 3), "intercept": bool(seed % 2)} | settings
    problem = pose(model, X, y, n_classes=n_classes, **settings)
    return problem, rng.normal(size=problem.size), rng.normal(size=problem.size)


def slope(function, w, v, step=1e-6):
    return (function(w + step * v) - function(w - step * v)) / (2 * step)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("model", "n_classes"), MODELS)
def test_gradient_matches_finite_differences(model, n_classes, seed):
    problem, w, v = random_problem(model, n_classes, seed)
    assert problem.gradient(w) @ v == pytest.approx(slope(problem.objective, w, v), rel=1e-5)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("model", "n_classes"), MODELS[:3])
def test_hessian_product_matches_finite_differences(model, n_classes, seed):
    problem, w, v = random_problem(model, n_classes, seed)
    for _ in range(2):  # the second time in the same buffer, as SciPy does it
        expected = slope(problem.gradient, w, v)
        np.testing.assert_allclose(problem.hessian_product(w, v), expected, atol=1e-7)
        w += v


@pytest.mark.parametrize(("model", "n_classes"), MODELS)
def test_float32_agrees_with_float64(model, n_classes):
    problem, w, _ = random_problem(model, n_classes, 1)
    np.testing.assert_allclose(
        problem.astype("float32").gradient(w), problem.gradient(w), atol=1e-4
    )


def test_confident_rows_keep_their_tiny_loss():
    problem = pose("logistic", np.array([[-40.0], [40.0]]), [0, 1], n_classes=2, intercept=False)
    assert problem.objective([1.0]) == pytest.approx(4.248e-18, rel=1e-3, abs=0)
    assert problem.objective([-1000.0]) == 40_000


@pytest.mark.parametrize("shape", [(4,), (4, 1), (1, 4)])
@pytest.mark.parametrize("dtype", [np.uint8, bool, float])
def test_labels_of_any_shape_and_type_cost_the_same(shape, dtype):
    y = np.array([0, 1, 1, 1], dtype).reshape(shape)
    problem = pose("logistic", np.arange(4.0)[:, None], y, n_classes=2)
    cost, gradient = problem.objective_and_gradient(problem.start())
    assert cost == pytest.approx(0.693147, abs=1e-6)
    assert gradient == pytest.approx([-0.25, -0.75])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_network_objective_is_the_one_that_mlpclassifier_minimises(n_classes):
    problem, _, _ = random_problem("network", n_classes, 1)
    model = problem.mlp_classifier().set_params(solver="lbfgs", tol=1e-2).fit(problem.X, problem.y)
    assert problem.objective(problem.weights_of(model)) == pytest.approx(model.loss_)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("features", [5, 45])
@pytest.mark.parametrize(("model", "n_classes"), MODELS[:3])
def test_reference_is_the_optimum(model, n_classes, features, seed):
    problem, _, _ = random_problem(model, n_classes, seed, features=features)
    other = minimize(problem.objective_and_gradient, problem.start(), jac=True, tol=1e-10)
    assert reference(problem).objective == pytest.approx(other.fun, rel=1e-9)


@pytest.mark.parametrize(("model", "n_classes"), MODELS[:2])
def test_reference_ignores_units_and_redundant_columns(model, n_classes):
    plain, _, _ = random_problem(model, n_classes, 1, rows=80, l2=0.0)
    X = np.column_stack([(plain.X + 1e4) * np.logspace(-6, 6, 5), np.full(80, 0.1)])
    awkward = pose(model, np.column_stack([X, X[:, 0]]), plain.y, n_classes=n_classes)
    assert reference(awkward).objective == pytest.approx(reference(plain).objective, rel=1e-9)


@pytest.mark.parametrize("ordered", [False, True])
def test_reference_finds_nothing_more_in_a_full_set_of_standardised_one_hot_columns(ordered):
    random = np.random.default_rng(0)
    hot = random.multinomial(1, random.dirichlet(np.ones(10)), size=100_000)
    hot = hot[hot.argmax(axis=1).argsort()] if ordered else hot
    X = np.hstack([(hot - hot.mean(axis=0)) / hot.std(axis=0), random.normal(size=(len(hot), 2))])
    problem = pose("linear", X, random.normal(size=len(X)))
    assert Bases(problem).for_rows(np.ones(len(X))).B.shape[1] == 12
    without_one = reference(pose("linear", X[:, 1:].copy(), problem.y))
    assert reference(problem).objective == pytest.approx(without_one.objective, rel=1e-9)


def test_separable_classes_without_a_penalty_have_no_optimum():
    found = reference(pose("logistic", np.array([[-1.0], [1.0]]), [0, 1], n_classes=2))
    assert np.isnan(found.objective)
    assert "no optimum" in found.note


@pytest.mark.parametrize("l2", [0, 1e-6])
@pytest.mark.parametrize("spread", [1, 1e-4, 1e-7])
def test_a_huge_outlier_hides_nothing_from_the_reference(spread, l2):
    random = np.random.default_rng(0)
    X = random.standard_normal((400, 4))
    y = X[:, 0] + X[:, 1] + random.logistic(size=400) > 0
    X[:, 0] *= spread
    rest = pose("logistic", X[1:].copy(), y[1:], n_classes=2, l2=l2)
    X[0, 0], y[0] = 1e9, True  # far out on its own side, where it adds no loss
    whole = pose("logistic", X, y, n_classes=2, l2=l2)
    assert 400 * reference(whole).objective == pytest.approx(399 * reference(rest).objective, 1e-8)
