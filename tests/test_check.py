import pytest

from fitbench.backends.sources import installed_sources
from running import backend_file, fitbench

PRELUDE = """
from dataclasses import replace
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
memory = {}

def solve(problem, start=None, sign=1):
    start = problem.start() if start is None else start
    jac = lambda w: sign * problem.gradient(w)
    return minimize(problem.objective, start, jac=jac, tol=1e-7).x
"""
MISTAKES = {
    "transposed": ("return solve(problem).reshape(problem.outputs, -1).T", "wrong shape"),
    "idle": ("return problem.start()", "does nothing"),
    "climbs": ("return problem.gradient(problem.start())", "goes uphill"),
    "flipped": ("return solve(problem, sign=-1)", "sign is not flipped"),
    "shrinks_bias": (
        """
        X = np.column_stack([np.ones(len(problem.X)), problem.X])[:, 1 - problem.intercept :]
        return solve(replace(problem, X=X, intercept=False))""",
        "penalises the intercept",
    ),
    "inverse": ("return solve(replace(problem, l2=1 / problem.l2))", "uses C for λ"),
    "unpenalised": ("return solve(replace(problem, l2=0))", "ignores the penalty"),
    "multinomial": (
        """
        model = LogisticRegression(tol=1e-9, fit_intercept=problem.intercept)
        model.fit(problem.X / problem.l2**0.5, problem.y)
        return problem.pack(model.coef_ / problem.l2**0.5, model.intercept_)""",
        "fits softmax for one-vs-all",
    ),
    "centres": ("X = problem.X; X -= X.mean(0)", "changes its input"),
    "unseeded": ("return solve(problem, np.random.rand(problem.size))", "ignores the seed"),
    "warm": (
        """
        memory[problem.size] = solve(problem, memory.get(problem.size, problem.start()) / 2)
        return memory[problem.size]""",
        "keeps state between fits",
    ),
    "memoises": (
        "return memory.setdefault(problem.X.shape, solve(problem))",
        "keeps state between fits",
    ),
    "hasty": ("return 0.9 * solve(problem)", "stops short"),
}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check")
    bodies = {name: body for name, (body, _) in MISTAKES.items()}
    backend_file(folder / "b.py", PRELUDE, ["logistic"], sound="return solve(problem)", **bodies)
    return fitbench("check", "b.py", cwd=folder)


def faults_of(name, done):
    return [line for line in done.stdout.splitlines() if line.startswith(f"fault   {name},")]


@pytest.mark.parametrize("name", MISTAKES)
def test_each_mistake_is_named(checked, name):
    assert any(MISTAKES[name][1] in line for line in faults_of(name, checked)), checked.stdout
    assert checked.returncode == 1


def test_a_sound_backend_is_not_accused(checked):
    assert "ok      sound," in checked.stdout
    assert not faults_of("sound", checked)


def test_a_network_with_a_seed_of_its_own_is_named(tmp_path):
    body = "return solve(problem, np.random.default_rng(7).normal(0, 0.3, problem.size))"
    backend_file(tmp_path / "b.py", PRELUDE, ["network"], fixed=body)
    assert "seeds 0 and 1 gave the same" in fitbench("check", "b.py", cwd=tmp_path).stdout


def test_every_built_in_backend_passes(tmp_path):
    done = fitbench("check", "all", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    for source in installed_sources():
        for backend in source.load():
            assert f" {backend.info.name}, {backend.info.models[0]}," in done.stdout
