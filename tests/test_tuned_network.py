"""The tuned network, against the objective and the accuracy that MLPClassifier reaches."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

from arrays import frozen
from fitbench import NetworkProblem
from fitbench.impls.tuned.network import tuned_network
from fitbench.impls.tuned.network_descent import descend
from fitbench.impls.tuned.network_inputs import survey
from fitbench.impls.tuned.network_layers import Layers, flat_weights, initial_layers, loss_gradient
from fitbench.problems.network import default_l2
from fitbench.problems.reference import reference


def make(rows, features, classes, *, l2=None, noise=0.1, change=lambda X: X, rank=None):
    random = np.random.default_rng([rows, features, classes])
    X = random.normal(size=(rows, features))
    if rank:
        X = X[:, :rank] @ random.normal(size=(rank, features)) / rank**0.5 + 0.3 * X
    scores = X @ random.normal(size=(features, classes)) / features**0.5
    y = (scores + noise * random.normal(size=scores.shape)).argmax(axis=1)
    y[:classes] = range(classes)
    X = frozen(change(X))
    return NetworkProblem(X=X, y=y, n_classes=classes, l2=default_l2(rows) if l2 is None else l2)


def spread(X):
    return (X + 5) * np.geomspace(1e-2, 1e3, X.shape[1])


CASES = {
    "two rows": make(2, 1, 2),
    "tiny": make(9, 3, 3),
    "several batches": make(900, 8, 4, l2=3),
    "no penalty": make(80, 6, 2, l2=0),
    "large penalty": make(200, 10, 3, l2=20),
    "overwhelming penalty": make(100, 4, 5, l2=1e6),
    "weak signal": make(400, 12, 3, l2=8, noise=30),
    "noisy labels": make(150, 20, 3, noise=2),
    "many classes": make(120, 15, 30, l2=0.3),
    "unscaled": make(100, 12, 2, l2=1, change=spread),
    "tiny values": make(60, 5, 2, change=lambda X: X * 1e-25),
    "binary": make(150, 30, 2, change=lambda X: X > 1),
    "constant": make(30, 3, 3, change=np.ones_like),
    "duplicates": make(80, 3, 2, l2=0.1, change=lambda X: np.c_[X, X, np.ones(len(X))]),
    "wide": make(90, 300, 3),
    "wide, of low rank": make(200, 150, 3, l2=1, noise=1, rank=8),
}


@pytest.mark.parametrize("problem", CASES.values(), ids=CASES)
def test_meets_the_target_by_default(problem):
    target = reference(problem)
    assert target.gap(problem.objective(tuned_network(problem))) <= target.tolerance


def test_held_out_accuracy_is_within_a_point_of_mlp_classifier():
    X, y = load_digits(return_X_y=True)
    held = np.arange(len(y)) % 5 == 0
    problem = NetworkProblem(X=X[~held], y=y[~held], n_classes=10, l2=default_l2(len(y[~held])))
    theirs = problem.mlp_classifier().fit(problem.X, problem.y).score(X[held], y[held])
    for tol in 1e-2, 1e-5:
        ours = np.mean(problem.predict(tuned_network(problem, tol=tol), X[held]) == y[held])
        assert ours >= theirs - 0.01


def test_a_tighter_tol_goes_further_along_the_same_path():
    problem, paths = CASES["several batches"], []
    for tol in 1, 1e-1, 1e-2, 1e-3, 1e-4:
        path = []
        weights = tuned_network(replace(problem, on_checkpoint=path.append), tol=tol)
        assert_array_equal(weights, path[-1])
        assert_array_equal(weights, tuned_network(problem, tol=tol))
        paths.append([problem.objective(w) for w in path])
    assert all(np.diff([len(path) for path in paths]) > 0)
    assert all(path == paths[-1][: len(path)] for path in paths)
    assert np.diff(paths[-1]).max() < 1e-6


def test_the_seed_decides_the_weights():
    problem = CASES["tiny"]
    assert not np.allclose(*(tuned_network(replace(problem, seed=s), tol=0.1) for s in (0, 1)))


def test_one_class_is_always_predicted():
    problem = make(5, 2, 1)
    assert problem.objective(tuned_network(problem)) < 1e-6


@pytest.mark.parametrize("kind", ["principal_space", "full_space"])
@pytest.mark.parametrize("case", ["unscaled", "wide, of low rank"])
def test_the_float32_objective_is_the_problems_own(case, kind):
    problem, random = CASES[case], np.random.default_rng(0)
    space = getattr(survey(problem, random), kind)()
    for found in islice(descend(problem, space, initial_layers(problem, space, random), random), 3):
        true = problem.objective(flat_weights(problem, space, found.layers))
        assert found.objective == pytest.approx(true, rel=1e-4)


def test_widening_keeps_the_function():
    problem, random = CASES["wide, of low rank"], np.random.default_rng(0)
    inputs = survey(problem, random)
    narrow = inputs.principal_space()
    first = initial_layers(problem, narrow, random).first
    widened = inputs.full_space().rows @ inputs.widen(first).T
    assert_allclose(widened, narrow.rows @ first.T, atol=1e-4)


def test_the_gradient_is_the_problems_own():
    problem, random = make(40, 5, 3, l2=0), np.random.default_rng(0)
    first, first_bias, second, second_bias = problem.unpack(random.normal(size=problem.size))
    first = np.vstack([np.eye(1, 6), np.c_[first_bias, first]])
    layers = Layers.of(first, np.c_[second_bias, second])
    out, rows = layers.times(0), np.c_[np.ones(40), problem.X].astype(np.float32)
    loss_gradient(layers, rows, problem.y, np.full(40, 1 / 40, np.float32), out)
    expected = problem.gradient(np.r_[first[1:].ravel(), layers.second.ravel()])
    assert_allclose(np.r_[out.first[1:].ravel(), out.second.ravel()], expected, atol=1e-4)
