"""The tuned logistic solver meets the target at its defaults, against the reference optimum."""

import math
import tracemalloc
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from scipy.io import loadmat

import fitbench
from arrays import frozen
from fitbench import LogisticProblem
from fitbench.impls.tuned._lbfgs.copies import fastest_copy
from fitbench.impls.tuned._lbfgs.floats import SparseDesign
from fitbench.impls.tuned._lbfgs.sampling import Sample, evenly
from fitbench.impls.tuned._lbfgs.sparse_gram import SparseGram
from fitbench.impls.tuned._newton import method as newton
from fitbench.impls.tuned.logistic import tuned_logistic
from fitbench.impls.tuned.logistic_goal import Goal
from fitbench.problems.reference import reference

# (rows, features): for Newton's method, for L-BFGS, tall enough for a warm start, and wide.
SHAPES = [(6, 2), (80, 5), (600, 30), (900, 110), (6000, 70), (30000, 24), (60, 150), (150, 500)]


def problem_of(X, y, l2=1.0, classes=None, **settings):
    classes = classes or int(np.max(y)) + 1
    return LogisticProblem(X=frozen(X), y=y, n_classes=classes, l2=l2, **settings)


def labelled(random, rows, features, classes=2, signal=1.0):
    X = random.standard_normal((rows, features))
    scores = X @ random.standard_normal((features, classes)) * signal / math.sqrt(features)
    return X, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def awkward_problem(seed):
    """Each seed has its own mix of the things that make real data hard."""
    random = np.random.default_rng(seed)
    rows, features = SHAPES[seed % len(SHAPES)]
    classes = int(random.choice([2, 2, 3, 6]))
    X, y = labelled(random, rows, features, classes, signal=random.choice([0.3, 2, 30]))

    def sometimes():
        return random.random() < 0.25

    if sometimes():  # a rare class
        y[(y == 0) & (random.random(rows) < 0.97)] = 1
    if sometimes():  # correlated
        X = X.cumsum(axis=1)
    if sometimes():  # heavy tails
        X = X**3
    if sometimes():  # mostly zero
        X *= random.random(X.shape) < random.choice([0.002, 0.03])
    if sometimes():  # a repeated column, exactly or nearly
        X[:, 1] = X[:, 0] + random.choice([0, 1e-3, 1e-7]) * X[:, 1]
    if sometimes():  # a feature that only a few rows of one class have
        X[:, -1] = (y == 1) & (random.random(rows) < 5 / rows)
    if sometimes():  # a constant column
        X[:, features // 2] = random.choice([0, 0.1])
    if sometimes():  # an outlier
        X[random.integers(rows), 0] = 999999
    if sometimes():
        X += random.choice([3, 1000])
    if sometimes():
        X *= 10 ** random.uniform(-3, 4, features)
    y[:classes] = np.arange(classes)
    l2 = random.choice([0, 1e-6, 1e-2, 1, 1, 100, 1e8])
    return problem_of(X, y, l2, intercept=bool(random.random() < 0.8))


def without_newton(problem):
    with mock.patch.object(newton, "is_small", return_value=False):
        return tuned_logistic(problem)


def assert_meets_target(problem):
    """A small problem must also meet it by L-BFGS, which takes over where Newton's method fails."""
    best = reference(problem)
    assert_is_optimal(problem, tuned_logistic(problem), best)
    if newton.is_small(*problem.X.shape, problem.outputs):
        assert_is_optimal(problem, without_newton(problem), best)


def assert_is_optimal(problem, weights, best):
    assert np.isfinite(weights).all()
    if math.isnan(best.objective):  # a class is separable, so there is no optimum
        penalised = tuned_logistic(replace(problem, l2=1e-2))
        separated = problem.objective(weights) * len(problem.X) < math.log(2)
        assert separated or problem.objective(weights) <= problem.objective(penalised)
    else:
        assert best.gap(problem.objective(weights)) <= 1e-6


# In these, a value of 999999 gives one row a curvature that hides most of the gap.
HIDDEN_BY_AN_OUTLIER = [219, 346, 349, 469, 533, 592, 668, 933, 1701, 1884, 1995, 2476, 5661]
ROUNDING_LOOKS_LIKE_A_FEATURE = [2126, 3233, 5202]
STUCK_AT_AN_EXPONENTIAL_WALL = [2663, 2998, 10135]
ONE_ROW_DWARFS_THE_RESIDUALS = [1198, 3690, 5263]
NEEDS_A_FIT_WITHOUT_THE_OUTLIER = [665, 1172, 2257, 2409, 8523, 10675, 80401]
SCORES_DRIFT_FROM_THE_WEIGHTS = [11149]
RESIDUALS_FADE_UNDER_EARLY_ERRORS = [9211]
A_STEP_RUNS_FAR_PAST_THE_MINIMUM = [2734, 12424, 14957]
A_SAMPLE_OVERSTATES_A_RARE_FEATURE = [6069]
ABSENT_ROWS_IN_WIDE_DATA = [70175, 70199]
THE_REFERENCE_NEEDS_MANY_BASES = [2835, 15577]


@pytest.mark.parametrize(
    "seed",
    [
        *range(64),
        *HIDDEN_BY_AN_OUTLIER,
        *ROUNDING_LOOKS_LIKE_A_FEATURE,
        *STUCK_AT_AN_EXPONENTIAL_WALL,
        *ONE_ROW_DWARFS_THE_RESIDUALS,
        *NEEDS_A_FIT_WITHOUT_THE_OUTLIER,
        *SCORES_DRIFT_FROM_THE_WEIGHTS,
        *RESIDUALS_FADE_UNDER_EARLY_ERRORS,
        *A_STEP_RUNS_FAR_PAST_THE_MINIMUM,
        *A_SAMPLE_OVERSTATES_A_RARE_FEATURE,
        *ABSENT_ROWS_IN_WIDE_DATA,
        *THE_REFERENCE_NEEDS_MANY_BASES,
    ],
)
def test_meets_the_target_on_awkward_data(seed):
    assert_meets_target(awkward_problem(seed))


@pytest.mark.parametrize("shape", [(5000, 1), (3001, 7), (70_000, 13)])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("l2", [0, 1])
def test_long_narrow_data(shape, classes, l2):
    X, y = labelled(np.random.default_rng(8), *shape, classes, signal=3)
    assert_meets_target(problem_of(X.cumsum(axis=1) * np.geomspace(1, 1e3, shape[1]) + 50, y, l2))


@pytest.mark.parametrize("shape", [(200, 4), (3000, 100), (100, 300)])
@pytest.mark.parametrize("code", [1e8, 1e30])
@pytest.mark.parametrize("labels", [[1], [0], [0, 1, 1], [1] * 30], ids=["1", "0", "both", "many"])
def test_a_huge_code_for_a_missing_value(shape, code, labels):
    random = np.random.default_rng(9)
    X = random.standard_normal(shape)
    y = 2 * X[:, 0] + random.logistic(size=len(X)) > 0
    X[: len(labels), 0], y[: len(labels)] = code, labels
    assert_meets_target(problem_of(X, y))


def test_rare_unscaled_features_take_few_steps():
    random = np.random.default_rng(6)
    X, y = labelled(random, 12000, 120, classes=3, signal=8)
    X[:, 40:] *= random.random((12000, 80)) < 0.001
    problem, steps = problem_of(X * 255, y), []
    weights = tuned_logistic(replace(problem, on_checkpoint=steps.append))
    assert reference(problem).gap(problem.objective(weights)) <= 1e-6
    assert len(steps) < 26


@pytest.mark.parametrize("scale", [1e-30, 1e30])
@pytest.mark.parametrize("shape", [(300, 20), (2000, 110)])
def test_units_beyond_the_range_of_float32(shape, scale):
    X, y = labelled(np.random.default_rng(0), *shape)
    plain, scaled = problem_of(X, y, l2=0), problem_of(X * scale, y, l2=0)
    assert reference(plain).gap(scaled.objective(tuned_logistic(scaled))) <= 1e-6


def test_dense_rows_that_the_survey_of_zeros_misses():
    X, y = labelled(np.random.default_rng(7), 3200, 100)
    X[::201] = 0
    assert_meets_target(problem_of(X, y, intercept=False))


@pytest.mark.parametrize("rows", [2, 3, 4, 5])
def test_fewer_rows_than_a_tile(rows):
    X = np.random.default_rng(rows).standard_normal((rows, 130))
    assert_meets_target(problem_of(X, np.arange(rows) % 2))


def test_digits_reach_the_known_optimum():
    digits = fitbench.load("digits")
    problem = problem_of(digits.X, digits.codes)
    assert problem.objective(tuned_logistic(problem)) == pytest.approx(0.579730747053, rel=1e-6)


def test_spam_reaches_the_known_optimum(course_file):
    spam = loadmat(course_file("spamTrain.mat"))
    problem = problem_of(spam["X"], spam["y"])
    assert problem.objective(tuned_logistic(problem)) == pytest.approx(0.0270678246, rel=1e-6)


def test_two_rows():
    weights = tuned_logistic(problem_of([[-1], [1]], [0, 1], l2=0.1))
    assert weights == pytest.approx([0, 2.128035], abs=5e-3)


@pytest.mark.parametrize("shape", [(2, 1), (50, 3), (3000, 120), (40, 300)])
def test_separable_classes_without_a_penalty_end_promptly(shape):
    X = np.random.default_rng(1).standard_normal(shape)
    y, steps = X[:, 0] > np.median(X[:, 0]), []
    problem = problem_of(X, y, l2=0, on_checkpoint=steps.append)
    assert (problem.predict(tuned_logistic(problem), X) == y).all()
    assert len(steps) < 100


@pytest.mark.parametrize("shape", [(30, 2), (2000, 110), (20, 200)])
def test_a_class_without_rows_adds_no_loss(shape):
    X, y = labelled(np.random.default_rng(2), *shape, classes=3)
    y[:3] = 0, 1, 2
    problem = problem_of(X, y, classes=4)
    objective = problem.objective(tuned_logistic(problem))
    assert reference(problem_of(X, y)).gap(objective) <= 1e-6


@pytest.mark.parametrize("l2", [0, 1])
@pytest.mark.parametrize("shape", [(8, 1), (2000, 110), (8, 200)])
def test_constant_features_leave_the_base_rate(shape, l2):
    problem = problem_of(np.full(shape, 0.1), np.arange(shape[0]) % 4 == 0, l2)
    entropy = -0.25 * math.log(0.25) - 0.75 * math.log(0.75)
    assert problem.objective(tuned_logistic(problem)) == pytest.approx(entropy, rel=1e-6)


@pytest.mark.parametrize("shape", [(100, 4), (3000, 110), (60, 400)])
def test_checkpoints_descend_and_change_nothing(shape):
    X, y = labelled(np.random.default_rng(3), *shape, classes=3, signal=3)
    problem, seen = problem_of(X.cumsum(axis=1) + 5, y), []
    weights = tuned_logistic(replace(problem, on_checkpoint=seen.append))
    assert np.array_equal(weights, tuned_logistic(problem))
    first, last = problem.objective(seen[0]), problem.objective(seen[-1])
    assert problem.objective(problem.start()) > first > last
    assert last == pytest.approx(problem.objective(weights), rel=1e-3)


def test_extra_memory_is_about_one_float32_copy():
    problem = problem_of(*labelled(np.random.default_rng(4), 40000, 200))
    tuned_logistic(problem)  # compiling takes memory too
    tracemalloc.start()
    try:
        tuned_logistic(problem)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.4 * problem.X.nbytes / 2


@pytest.mark.parametrize(("density", "offset"), [(1, 0), (1, 1e6), (0.005, 0)])
@pytest.mark.parametrize("features", [1, 6, 15, 90, 900])
@pytest.mark.parametrize("outputs", [1, 7])
def test_float32_products_match_the_centred_matrix(outputs, features, density, offset):
    random = np.random.default_rng(5)
    X = random.random((3001, features)) * (random.random((3001, features)) < density) + offset
    design = fastest_copy(frozen(X), outputs, Goal(1, True, 1e-6), may_round=False)
    A = np.column_stack([np.ones(len(X)), X - X.mean(axis=0)])
    weights = random.standard_normal((outputs, 1 + features))
    per_row = random.standard_normal((outputs, len(X)), dtype=np.float32)
    np.testing.assert_allclose(design.scores(weights), weights @ A.T, atol=1e-4)
    np.testing.assert_allclose(design.pull_back(per_row), per_row @ A, atol=1e-3)


@pytest.mark.parametrize("may_round", [True, False])
@pytest.mark.parametrize(("features", "density"), [(5, 1), (37, 1), (300, 1), (300, 0.01)])
@pytest.mark.parametrize("least", [0.5, 0.99])
def test_each_design_finds_the_values_over_a_limit(features, density, may_round, least):
    random = np.random.default_rng(10)
    X = random.integers(-200, 201, (2001, features)) * (random.random((2001, features)) < density)
    design = fastest_copy(X := frozen(X), 1, Goal(1, False, 1e-3), may_round)
    limits = random.integers(least * 200, 200, features) + 0.5
    rows, columns, values = design.values_over(limits)
    assert sorted(rows * features + columns) == np.flatnonzero(abs(X) > limits).tolist()
    np.testing.assert_allclose(values, X[rows, columns], atol=0.01)


@pytest.mark.parametrize("intercept", [True, False])
def test_a_sparse_gram_matrix_is_that_of_the_dense_rows(intercept):
    random = np.random.default_rng(11)
    X = random.random((2000, 300)) * (random.random((2000, 300)) < 0.02)
    design, features = fastest_copy(frozen(X), 1, Goal(1, intercept, 1e-6)), np.arange(3, 300, 2)
    assert isinstance(design, SparseDesign)
    sample = Sample(design, np.arange(0, 2000, 2), random.random(1000, np.float32), features)
    ridge, out = random.random(150), np.empty((150, 160), np.float32)
    SparseGram(design, features, ridge).write(sample, out)
    expected = sum((block.T @ block for block in sample.blocks()), np.diag(ridge))
    np.testing.assert_allclose(np.triu(out[:, :150]), np.triu(expected), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("features", [1, 3, 16, 50, 400])
def test_a_head_start_samples_sorted_and_periodic_rows_fairly(features):
    rows = evenly((m := 200_003, features), 1 / 8)
    assert (np.diff(rows) > 0).all() and rows[-1] < m
    assert np.diff(rows).max() < 16 * features
    for count in 2, 7, 24, 64:
        for groups in rows * count // m, rows % count:
            assert np.bincount(groups, minlength=count) == pytest.approx(m / 8 / count, rel=0.25)
