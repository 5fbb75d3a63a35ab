"""The tuned least squares, against the reference solve that scores every backend."""

import tracemalloc

import numpy as np
import pytest

from arrays import frozen
from fitbench import LinearProblem, read
from fitbench.impls.tuned import linear, linear_dual, linear_gram
from fitbench.impls.tuned._kernels import dithered_gram
from fitbench.impls.tuned._kernels.vectors import MULTIPLIES_PAIRS
from fitbench.impls.tuned._linear_rounded import RoundedPasses
from fitbench.impls.tuned.linear import tuned_linear
from fitbench.impls.tuned.linear_costs import Costs, best_stride
from fitbench.impls.tuned.linear_dual import solve_dual
from fitbench.impls.tuned.linear_dual_descent import steps_worth_trying
from fitbench.impls.tuned.linear_gram import solve_normal, suits_float32
from fitbench.impls.tuned.linear_sampled import solve_sampled
from fitbench.problems.reference import reference
from running import LINE, fitbench
from test_tuned_categories import table

SHAPES = [
    (1, 1),
    (2, 3),
    (20, 1),
    (12, 40),
    (1100, 7),
    (9000, 4),
    (3500, 26),
    (2901, 70),
    (50, 700),
    (200, 2000),
    (400, 170),
    (40_001, 3),
    (20_001, 9),
]


def make(X, y, **settings):
    return LinearProblem(X=frozen(X), y=frozen(y), **settings)


def gap(problem, weights):
    return reference(problem).gap(problem.objective(weights))


def noisy_line(X, noise=0.3):
    random = np.random.default_rng(0)
    return X @ random.normal(size=X.shape[1]) / X.shape[1] ** 0.5 + random.normal(1, noise, len(X))


def normal(*shape):
    return np.random.default_rng(1).normal(size=shape)


def columns(kind, random, shape):
    X = random.normal(size=shape)
    match kind:
        case "binary":
            return 0.1 * (X > 1)
        case "correlated":
            return random.choice([0.1, 1e-3, 1e-5]) * X + random.normal(size=(len(X), 1))
        case "heavy":
            return random.standard_cauchy(shape)
        case "constant":
            X[:, 0] = 0.1
        case "duplicate":
            X[:, 0] = X[:, -1]
        case "repeated row":
            X[0] = X[-1]
        case "one-hot":
            levels = min(shape[1], 4)
            X[:, :levels] = np.eye(levels)[random.integers(levels, size=len(X))]
    return X


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize(
    "kind",
    ["plain", "binary", "correlated", "heavy", "constant", "duplicate", "repeated row", "one-hot"],
)
def test_meets_the_target_over_scales_offsets_and_penalties(shape, kind):
    random = np.random.default_rng([*shape, *kind.encode()])
    for l2 in 0, 1e-3, 1e4:
        X = columns(kind, random, shape)
        y = noisy_line(X, random.choice([0, 1e-3, 1])) + random.choice([0, 1e4])
        X = (X + random.choice([0, 3, 1e3])) * np.geomspace(1, random.choice([1, 1e4]), shape[1])
        problem = make(X, y, l2=l2, intercept=bool(random.integers(4)))
        assert gap(problem, tuned_linear(problem)) <= 1e-6


@pytest.mark.parametrize(
    "shape", [(3000, 30), (2900, 70), (40, 900), (200, 2000), (8000, 190)], ids=str
)
@pytest.mark.parametrize("x_scale", [1e-42, 1e-30, 1e-21, 1, 1e25, 1e40])
@pytest.mark.parametrize("y_scale", [1e-42, 1e40])
def test_values_beyond_the_range_of_float32(shape, x_scale, y_scale):
    X = normal(*shape)
    problem = make(X * x_scale, noisy_line(X) * y_scale)
    assert gap(problem, tuned_linear(problem)) <= 1e-6


def test_keeps_the_accuracy_of_qr_where_the_normal_equations_lose_it():
    x = np.linspace(0, 1, 4000)
    problem = make(x[:, None] ** np.arange(1, 13), np.sin(12 * x) + 1e-3 * normal(4000))
    assert solve_normal(problem, np.float64) is None
    assert gap(problem, tuned_linear(problem)) <= 1e-6


def test_a_nearly_repeated_column_is_not_dropped_like_a_repeated_one():
    X, difference = normal(9000, 5), np.cos(np.arange(9000))
    X[:, 0] = X[:, 1]
    repeated = make(X, difference)
    assert gap(repeated, solve_normal(repeated, np.float64)) <= 1e-6
    X[:, 0] += 1e-8 * difference
    nearly = make(X, difference)
    assert nearly.objective(tuned_linear(nearly)) < 1e-12


@pytest.mark.parametrize("shape", [(3000, 30), (1500, 200), (200, 2000)], ids=str)
@pytest.mark.parametrize("stamp", [1.7e15, 1.7e18])
def test_a_constant_column_may_hold_a_timestamp(shape, stamp):
    X = normal(*shape)
    y = noisy_line(X, 1e-3)  # so close a fit needs corrections
    problem = make(np.column_stack([X, np.full(len(X), stamp)]), y, l2=1e-3)
    assert gap(problem, tuned_linear(problem)) <= 1e-6


@pytest.mark.parametrize("l2", [0, 1, 1e4])
@pytest.mark.parametrize(("offset", "intercept"), [(0, False), (0, True), (100, True)])
def test_wide_data_with_independent_features_needs_no_factor(monkeypatch, l2, offset, intercept):
    monkeypatch.delattr(linear_dual, "factorise")
    X = normal(500, 5000)
    problem = make(X + offset, noisy_line(X), l2=l2, intercept=intercept)
    assert gap(problem, tuned_linear(problem)) <= 1e-6


def test_steps_on_wide_data_give_way_to_the_factor_where_rows_are_nearly_dependent(monkeypatch):
    factors, factorise = [], linear_dual.factorise
    monkeypatch.setattr(linear_dual, "factorise", lambda *a: factors.append(1) or factorise(*a))
    X = normal(300, 4000)
    X[1::12] = X[2::12] + np.geomspace(1e-2, 1, 25)[:, None] * X[1::12]
    assert steps_worth_trying(X), "the few rows that it looks at do not show this"
    assert not steps_worth_trying(X + normal(300, 1))
    problem = make(X, noisy_line(X), l2=1e-3)
    assert gap(problem, solve_dual(problem, np.float32)) <= 1e-6
    assert factors


@pytest.fixture
def fixed_costs(monkeypatch):
    """Else the processor decides whether a sample is worth while."""
    copy = 0.5 if MULTIPLIES_PAIRS else np.inf
    monkeypatch.setattr(Costs, "of", lambda *shape: Costs(shape, 4, 0.3, 0.09, copy))


@pytest.mark.usefixtures("fixed_costs")
@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("offset", [0, 100])
def test_each_fast_method_is_enough_for_ordinary_data(noise, offset):
    tall, wide = normal(20_000, 400), normal(60, 800)
    tall, wide = (make(X + offset, noisy_line(X, noise), l2=noise) for X in (tall, wide))
    assert gap(tall, solve_normal(tall, np.float32)) <= 1e-6
    assert gap(tall, solve_sampled(tall, 3)) <= 1e-6
    assert gap(wide, solve_dual(wide, np.float32)) <= 1e-6


@pytest.mark.usefixtures("fixed_costs")
@pytest.mark.parametrize(("factor", "copes"), [(1e-3, False), (0.9, True), (1e3, True)])
def test_a_misleading_sample_is_overcome_or_given_up(factor, copes):
    X = normal(20_000, 400)
    X[::3, :3] *= factor
    problem = make(X, noisy_line(X))
    weights = solve_sampled(problem, 3)
    assert gap(problem, weights) <= 1e-6 if copes else weights is None


def sampled_problem(seed):
    """Tall enough for a sample and an int16 copy, with flaws that the sample may not show."""
    random = np.random.default_rng(seed)
    shape = [(15_003, 101), (8001, 190), (23_002, 71)][seed % 3]
    kind = random.choice(["plain", "plain", "binary", "heavy", "constant", "one-hot"])
    X = columns(kind, random, shape)

    def sometimes():
        return random.random() < 0.25

    if sometimes():
        X += random.choice([1, 10]) * random.normal(size=(len(X), 1))
    if sometimes():  # few distinct rows, so that their errors could add up
        X = X[random.integers(3 * shape[1], size=len(X))]
    y = noisy_line(X, random.choice([0, 1e-4, 1e-2, 0.1, 1, 1, 100]))
    if sometimes():  # a signal in a fine difference
        y += X[:, -1]
        X[:, -1] = X[:, -2] + 10 ** random.uniform(-4, 0) * X[:, -1]
    if sometimes():
        X[random.integers(len(X)), random.integers(shape[1])] = 10 ** random.uniform(1, 8)
    if sometimes():
        y[random.integers(len(X))] = 10 ** random.uniform(1, 8)
    X = (X + random.choice([0, 3, 1e3])) * np.geomspace(1, random.choice([1, 1e6]), shape[1])
    X, y = X * random.choice([1e-9, 1, 1]), y * random.choice([1e-20, 1, 1, 1e20])
    return make(X, y, l2=random.choice([0, 0, 1e-3, 1, 1e4]), intercept=bool(random.integers(5)))


@pytest.mark.skipif(not MULTIPLIES_PAIRS, reason="int16 products need AVX2")
@pytest.mark.usefixtures("fixed_costs")
def test_an_int16_copy_never_costs_the_target(monkeypatch):
    arrivals, blur = [], RoundedPasses.blur
    monkeypatch.setattr(RoundedPasses, "blur", lambda *args: arrivals.append(1) or blur(*args))
    monkeypatch.setattr(linear, "best_stride", lambda *_: 5)
    for problem in map(sampled_problem, [*range(30), 403, 1066]):
        assert gap(problem, tuned_linear(problem)) <= 1e-6
    assert len(arrivals) >= 8


def tabular_problem(seed):
    """Its one-hot columns, and any redundant ones, leave directions that only λ curves."""
    random = np.random.default_rng(seed)
    X = table(seed, [3000, 9000, 20_000][seed % 3], random.integers(2, 30, size=3))[0]
    if random.random() < 0.5:
        X = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9)
    y = noisy_line(X, random.choice([0, 1e-3, 0.1, 1]))
    if random.random() < 0.4:  # what is left of it may hold a signal
        y, X[:, 0] = y + X[:, 0], X[:, 1] - X[:, 2] + 10 ** random.uniform(-7, -1) * X[:, 0]
    X = X * random.choice([0.1, 1, 1, 5]) + random.choice([0, 0, 100])
    return make(X, y, l2=random.choice([0, 1e-2, 0.1, 1, 1]), intercept=bool(random.integers(5)))


def test_a_penalty_vouches_where_the_factor_cannot(monkeypatch):
    answers, solve = [], linear_gram._solve_by_penalty
    monkeypatch.setattr(
        linear_gram, "_solve_by_penalty", lambda *a: answers.append(solve(*a)) or answers[-1]
    )
    for problem in map(tabular_problem, range(90)):
        assert gap(problem, tuned_linear(problem)) <= 1e-6
    assert sum(answer is not None for answer in answers) >= 5


def redundant_problem(seed):
    """Wide enough for int16, with directions that only λ curves."""
    random = np.random.default_rng(seed)
    X = columns(["plain", "binary", "one-hot"][seed % 3], random, (5000, 50))
    X[:, -1] = X[:, -2] - X[:, -3]
    X = X[random.integers([5000, 200][seed % 2], size=5000)]
    y = noisy_line(X / X.std(), random.choice([0.05, 0.5, 3]))
    return make(X, y, l2=random.choice([0.3, 1, 10]), intercept=bool(seed % 5))


@pytest.mark.skipif(not MULTIPLIES_PAIRS, reason="int16 products need AVX2")
def test_the_bound_on_random_rounding_holds_and_spares_a_pass(monkeypatch):
    bounds, bound, spared = [], dithered_gram.dither_excess, 0
    monkeypatch.setattr(
        dithered_gram, "dither_excess", lambda *a: bounds.append(bound(*a)) or bounds[-1]
    )
    for problem in [*map(redundant_problem, range(40)), sampled_problem(30_479)]:  # it takes two
        bounds.clear()
        weights = tuned_linear(problem)
        assert (left := gap(problem, weights)) <= 1e-6
        if bounds and (most := bounds[-1] / len(problem.X) / problem.objective(weights)) < 8e-7:
            assert left <= most + 1e-12
            spared += len(bounds) == 1
    assert spared >= 10


def test_rare_and_constant_features_need_no_float64():
    X = normal(20_000, 30)
    X[:, :5], X[:, 5] = X[:, :5] > 3.2, 0.1
    problem = make(X, noisy_line(X))
    assert suits_float32(problem)
    assert gap(problem, solve_normal(problem, np.float32)) <= 1e-6


def test_a_column_whose_squares_underflow_is_not_taken_for_a_constant():
    X = normal(5000, 30)
    problem = make(X * np.append(1e-30, np.ones(29)), noisy_line(X))
    assert gap(problem, tuned_linear(problem)) <= 1e-6


def test_sampling_is_for_very_tall_data_with_many_features():
    assert best_stride(1_000_000, 500)
    assert not any(best_stride(*shape) for shape in [(1000, 100), (3000, 2000), (10**6, 50)])


@pytest.mark.parametrize("near_duplicate", [False, True])
def test_needs_less_memory_than_a_float32_copy(near_duplicate):
    X = normal(40_000, 30)
    if near_duplicate:  # which takes it through every method, down to QR
        X[:, 0] = X[:, 1] + 1e-9 * X[:, 0]
    problem = make(X + 50, noisy_line(X))
    tuned_linear(problem)  # compiling takes memory too
    tracemalloc.start()
    tuned_linear(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


def test_the_course_example(course_file):
    table = np.loadtxt(course_file("ex1data1.txt"), delimiter=",")
    weights = tuned_linear(make(table[:, :1], table[:, 1]))
    assert weights == pytest.approx([-3.895781, 1.193034], abs=1e-6)


def test_loading_tuned_and_a_small_fit_do_not_import_numba(tmp_path):
    fitbench("run", *LINE, "--backend=tuned", "--out=o", cwd=tmp_path)
    [case] = read(tmp_path / "o").comparisons[0].cases
    assert case.status == "ok" and "numba" not in case.libraries
