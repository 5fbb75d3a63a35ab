"""One-hot columns with rare categories, some of which hold only one class."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.preprocessing import scale

from arrays import frozen
from fitbench.impls.tuned import logistic_null
from fitbench.impls.tuned._kernels.one_hot import one_hot_sets
from fitbench.impls.tuned._kernels.telltales import find_telltales
from fitbench.impls.tuned._lbfgs import methods
from fitbench.impls.tuned._lbfgs.copies import fastest_copy
from fitbench.impls.tuned._lbfgs.hessian import Hessians
from fitbench.impls.tuned.logistic import tuned_logistic
from fitbench.impls.tuned.logistic_goal import Goal
from test_tuned_logistic import assert_meets_target, labelled, problem_of

SHAPES = [(40, 2), (300, 6), (1500, 20), (4000, 50)]  # rows, and features besides the categories


def categories(random, rows, count):
    return np.eye(count)[random.choice(count, rows, p=random.dirichlet(np.full(count, 0.4)))]


def categorical_problem(seed):
    random = np.random.default_rng(seed)
    rows, features = SHAPES[seed % len(SHAPES)]
    classes = random.choice([2, 2, 3])
    X, y = labelled(random, rows, features, classes, signal=random.choice([0.3, 1, 4]))
    for _ in range(random.integers(1, 4)):
        hot = categories(random, rows, random.integers(2, 3 + features))
        if random.random() < 0.4:  # a category, even a common one, gives a class away
            y[hot[:, random.integers(hot.shape[1])] > 0] = random.integers(classes)
        if random.random() < 0.2:  # amounts, as of a purchase
            hot *= random.lognormal(sigma=2, size=(rows, 1)) * random.choice([-1, 1])
        X = np.hstack([X, hot[:, random.integers(2) :]])
    if random.random() < 0.5:
        X = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9)
    y[:classes] = np.arange(classes)
    order = y.argsort() if random.random() < 0.25 else np.arange(rows)
    X, l2 = X[order] + random.choice([0, 0, 0, 100]), random.choice([0, 0, 0, 1e-2, 1])
    return problem_of(X, y[order], l2, intercept=bool(random.random() < 0.85))


A_FADING_ROW_STANDS_FOR_MANY, A_FLAT_DIRECTION_HIDES_AMONG_OTHERS = 1311, 810
ROUNDING_CANCELS_A_LONE_ROWS_PULL = 70757


@pytest.mark.parametrize(
    "seed",
    [
        *range(40),
        A_FADING_ROW_STANDS_FOR_MANY,
        A_FLAT_DIRECTION_HIDES_AMONG_OTHERS,
        ROUNDING_CANCELS_A_LONE_ROWS_PULL,
    ],
)
def test_meets_the_target(seed):
    assert_meets_target(categorical_problem(seed))


def test_weights_do_not_run_along_a_direction_that_only_absent_rows_curve():
    assert_meets_target(problem := categorical_problem(21146))
    assert np.abs(tuned_logistic(problem)).max() < 1e6


def with_telltales(rows, classes=2):
    """Columns 0 and 1 give a class away. One row keeps column 2 from doing so."""
    X, y = labelled(np.random.default_rng(0), rows, 60, classes)
    X[:, :3] = 0, 5, 0
    X[np.flatnonzero(y == 1)[3:40:9], 0] = 1
    X[np.flatnonzero(y == 0)[5:9], 1] = 6, 7, 8, 9
    X[[*np.flatnonzero(y == 1)[50:60], np.flatnonzero(y == 0)[-9]], 2] = 1
    return X, y


@pytest.mark.parametrize(("intercept", "expected"), [(True, [1, -1]), (False, [1, 0])])
def test_a_feature_is_a_telltale_only_if_all_of_its_rows_agree(intercept, expected):
    X, y = with_telltales(3000)
    sides = find_telltales(frozen(X), np.float32(2 * y[None] - 1), intercept)[1]
    assert sides[0].tolist() == expected + 58 * [0]
    assert find_telltales(frozen(X[:, 2:]), np.float32(2 * y[None] - 1), intercept) is None


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rows", [600, 6000])
def test_telltales_need_no_float64_descent(monkeypatch, rows, classes):
    monkeypatch.setattr(methods, "DoubleDesign", lambda *_: pytest.fail("it went on in float64"))
    assert_meets_target(problem_of(*with_telltales(rows, classes), l2=0))


def test_nor_does_a_category_that_a_small_sample_would_miss(monkeypatch):
    monkeypatch.setattr(methods, "DoubleDesign", lambda *_: pytest.fail("it went on in float64"))
    random = np.random.default_rng(1)
    X, y = labelled(random, 40_000, 30)
    X[:, 1] += X[:, 0] * 30  # which calls for a Hessian
    X[:, -8:] = random.random((len(X), 8)) < 25 / len(X)
    assert_meets_target(problem_of(X / X.std(axis=0), y, l2=0))


def test_checkpoints_have_the_telltales_weights():
    seen = []
    problem = problem_of(*with_telltales(3000, 3), 0, on_checkpoint=lambda w: seen.append(w.copy()))
    weights = tuned_logistic(problem)
    np.testing.assert_array_equal(seen[-1], weights)
    assert problem.objective(seen[-2]) == pytest.approx(problem.objective(weights), rel=1e-4)


def table(seed, rows, counts=(2, 30, 5, 12)):
    """Features, with sets of one-hot columns among them; and the columns of each set."""
    random = np.random.default_rng(seed)
    parts, sets = [random.standard_normal((rows, 20))], []
    for count in counts:
        start, hot = sum(part.shape[1] for part in parts), categories(random, rows, count)
        parts += [hot, random.random((rows, random.integers(3))) < 0.3]
        sets.append((start + hot.any(axis=0).nonzero()[0]).tolist())
    return np.hstack(parts), [columns for columns in sets if len(columns) > 1]


def sets_in(X):
    columns = fastest_copy(X := frozen(X), 1, Goal(0, True, 1e-6)).columns
    return one_hot_sets(X, columns.shift, columns.offset, columns.variance)


@pytest.mark.parametrize(
    "units", [np.copy, scale, lambda X: X * np.geomspace(1, 9, X.shape[1]) - 7]
)
@pytest.mark.parametrize("seed", range(6))
def test_sets_of_one_hot_columns_are_found_in_any_units(seed, units):
    X, expected = table(seed, 3000 + seed)
    sets = sets_in(X := units(X))
    assert [weights.nonzero()[0].tolist() for weights in sets] == expected
    assert np.ptp(X @ sets.T, axis=0).max() < 1e-13


@pytest.mark.parametrize("row", [1, 751, 1600, 3000])
@pytest.mark.parametrize("flaw", ["a third value", "two are high and none is"])
def test_one_flawed_row_unmakes_a_set(row, flaw):
    X, (*_, columns) = table(0, 3001)
    if flaw == "a third value":
        X[row, columns] *= 1 + 1e-9
    else:  # which leaves every moment as it was
        other = np.flatnonzero((X[:, columns] != X[row, columns]).any(axis=1))[9]
        X[row, columns], X[other, columns] = X[row, columns] + X[other, columns], 0
    assert not sets_in(X)[:, columns].any()


def standardised_problem(seed, l2):
    X, random = scale(table(seed, 8000, [40] * 5)[0]), np.random.default_rng(seed)
    return problem_of(X, X @ random.normal(size=X.shape[1]) / 20 > random.logistic(size=8000), l2)


@pytest.mark.parametrize("seed", range(3))
def test_known_sets_spare_the_search_for_null_directions(monkeypatch, seed):
    searched, search = [0], logistic_null.null_directions
    monkeypatch.setattr(
        logistic_null, "null_directions", lambda *a: searched.append(len(a[3])) or search(*a)
    )
    assert_meets_target(standardised_problem(seed, l2=0))
    assert max(searched) < 60


def test_rare_categories_of_one_class_seldom_cost_a_hessian(monkeypatch):
    built, build = [], Hessians.of
    monkeypatch.setattr(Hessians, "of", lambda *a: built.append(1) or build(*a))
    for seed in range(5):
        assert_meets_target(standardised_problem(seed, l2=1))
    assert len(built) <= 2  # with an even diagonal, each needs one


@pytest.mark.parametrize("seed", range(4))
def test_checkpoints_do_not_change_when_spikes_are_looked_for(seed):
    problem = standardised_problem(seed, l2=1)
    watched = tuned_logistic(replace(problem, on_checkpoint=lambda _: None))
    np.testing.assert_array_equal(watched, tuned_logistic(problem))
