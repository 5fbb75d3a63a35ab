"""`fitbench run` and `fitbench.run` on good input, and their answers to bad usage."""

import getpass
import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import fitbench as api
from running import LINE, backend_file, fitbench, results

COLUMNS = """task dataset model backend params threads rows features status message fit_s fit_lo_s
    fit_hi_s predict_s peak_mb objective gap train_score test_score"""


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quick")
    done = fitbench("run", "--suite", "quick", cwd=folder)
    [out] = (folder / "reports").iterdir()
    return done, api.read(out)


def test_the_quick_suite_covers_every_task_and_backend(quick):
    done, run = quick
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.endswith(f"{run.folder.name}/report.html\n")
    table = pd.read_csv(run.folder / "results.csv")
    assert set(COLUMNS.split()) <= set(table.columns)
    assert set(table.task) == {"regress", "classify", "forward"}
    listed = fitbench("list", cwd=run.folder).stdout.rpartition("─")[2]
    assert set(re.findall(r"^ ([a-z][\w-]+) ", listed, re.M)) == set(table.backend)
    unfinished = table[table.status != "ok"]
    assert unfinished.message.str.contains("pip install|time budget").all(), unfinished
    assert (table.status[table.backend == "tuned"] == "ok").sum() == 4


def test_backends_that_meet_the_target_agree(quick):
    table = quick[1].results.query("status == 'ok' and model in ['linear', 'logistic']")
    for _, rows in table.groupby("model"):
        assert len(rows) >= 8
        assert np.ptp(rows.objective) <= 1e-6 * rows.objective.min()
        assert np.ptp(rows.test_score) < 0.04
        assert ((rows.fit_lo_s < rows.fit_s) & (rows.fit_s < rows.fit_hi_s)).all()


def test_no_library_warns(quick):
    assert {c.label: c.output for p in quick[1].comparisons for c in p.cases if c.output} == {}


def test_run_json_describes_the_machine_and_names_nobody(tmp_path):
    data = tmp_path / "home" / "someone" / "data.csv"
    data.parent.mkdir(parents=True)
    data.write_text("x,y\n1,2.1\n2,3.9\n3,6.2\n4,7.9\n")
    (tmp_path / "work").mkdir()
    env = os.environ | {"HOME": str(data.parent)}
    args = ["--data", data, "--backend=lstsq", "--budget=0.1", "--seed=3", "--out", tmp_path / "o"]
    fitbench("run", *args, cwd=tmp_path / "work", env=env)
    text = (tmp_path / "o" / "run.json").read_text()
    saved = json.loads(text)
    assert {"cpu", "os", "python", "blas"} <= saved["environment"].keys()
    assert saved["environment"]["packages"]["numpy"] == np.__version__
    assert saved["comparisons"][0]["seed"] == 3
    assert "--data ~/data.csv" in saved["command"]
    for private in "someone", str(tmp_path), getpass.getuser(), socket.gethostname():
        assert not re.search(rf"(?<!\w){re.escape(private)}(?!\w)", text)


def test_the_digits_reach_the_published_optimum(tmp_path):
    run = api.run("digits", model="logistic", backends=["tuned"], budget=0.5, out=tmp_path)
    [row] = run.results.itertuples()
    assert run.comparisons[0].target == pytest.approx(0.579730747053, abs=1e-11)
    assert (row.status, row.train_score, row.rows, row.features) == ("ok", 0.9446, 5000, 400)
    assert 0.88 < row.test_score < 0.92


@pytest.mark.parametrize(
    ("files", "flags", "objective", "train", "test"),
    [
        (["ex1data1.txt"], ["--model=linear"], 8.953943, None, None),
        (["ex2data1.txt"], ["--model=logistic", "--l2=0"], 0.203498, 0.89, None),
        (["spamTrain.mat", "spamTest.mat"], ["--model=logistic"], 0.0270678246, 0.99975, 0.994),
    ],
)
def test_the_course_files(course_file, tmp_path, files, flags, objective, train, test):
    data = [
        f"{flag}={course_file(name)}"
        for flag, name in zip(["--data", "--test-data"], files, strict=False)
    ]
    fitbench("run", *data, *flags, "--backend=tuned", "--budget=1", "--out=o", cwd=tmp_path)
    row = results(tmp_path / "o").loc["tuned"]
    assert row.objective == pytest.approx(objective, rel=3e-6)
    assert train in (None, row.train_score) and test in (None, row.test_score)


def test_the_courses_weights(course_file, tmp_path):
    weights = course_file("ex3weights.mat")
    backends = ["tuned", "numpy", "sklearn-mlp"]
    run = api.run(task="forward", weights=weights, backends=backends, budget=0.1, out=tmp_path)
    assert run.results.train_score.tolist() == [0.9752] * 3
    assert run.results.fit_s.isna().all() and (run.results.predict_s > 0).all()


def test_a_fixed_step_that_is_too_large_diverges(tmp_path):
    x = np.array([10.0, 20, 30])
    backends = ["gd[rate=0.01]", "tuned"]
    run = api.run(
        x[:, None], 2 * x + 5, task="regress", backends=backends, budget=0.5, out=tmp_path
    )
    assert run.results.set_index("backend").status.to_dict() == {"tuned": "ok", "gd": "diverged"}


def test_a_flipped_gradient_is_short(tmp_path):
    @api.backend("flipped", models=["linear"])
    def flipped(problem, *, tol=1e-5):
        from scipy.optimize import fmin_cg

        return fmin_cg(problem.objective, problem.start(), lambda w: -problem.gradient(w), gtol=tol)

    assert (
        api.run("line", backends=[flipped], budget=0.2, out=tmp_path).results.status[0] == "short"
    )


def test_separable_classes_without_a_penalty_say_so(tmp_path):
    settings = {"model": "logistic", "l2": 0, "backends": ["tuned"], "budget": 0.2}
    [row] = api.run([[-1], [1]], [0, 1], **settings, out=tmp_path).results.itertuples()
    assert (row.status, row.train_score) == ("short", 1)
    assert "no optimum" in row.message


def test_the_cheapest_count_is_found_and_the_default_recorded(tmp_path):
    @api.backend("=counts", models=["linear"])
    def counts(problem, *, max_iter=3):
        return np.linalg.lstsq(problem.X, problem.y)[0] * min(max_iter / 40, 1)

    run = api.run("line", backends=[counts], budget=0.2, out=tmp_path)
    [row] = run.results.itertuples()
    assert row.status == "ok" and 40 <= row.setting < 46
    assert row.default_gap > 1 and row.default_s > 0
    assert len(run.curves) > 2
    assert pd.read_csv(tmp_path / "results.csv").backend[0] == "'=counts"  # not a formula


def test_a_dataframe_with_estimators_displays_as_a_table(tmp_path):
    data = api.load("breast-cancer")
    frame = pd.DataFrame(data.X).add_prefix("x").assign(Diagnosis=data.y)
    stump = "sklearn.tree:DecisionTreeClassifier[max_depth=1]"
    backends = [stump, DecisionTreeClassifier()]
    run = api.run(frame, target="diagnosis", backends=backends, budget=0.1, out=tmp_path)
    scores = run.results.set_index("label").train_score
    assert 0.9 < scores[stump] < scores["DecisionTreeClassifier"] == 1
    assert run.results["rank"].isna().all()
    assert "<table" in run._repr_html_() and stump in repr(run)


def test_new_then_check_then_run(tmp_path):
    assert "fitbench check my-solver.py" in fitbench("new", "my-solver", cwd=tmp_path).stdout
    file = tmp_path / "my-solver.py"
    file.write_text(edited := file.read_text().replace("0.9", "0.8"))
    assert fitbench("new", "my-solver", cwd=tmp_path).returncode == 2
    assert file.read_text() == edited
    assert fitbench("check", file, cwd=tmp_path).returncode == 0
    fitbench("run", *LINE, f"--backend={file}", "--backend=lstsq", "--out=o", cwd=tmp_path)
    assert results(tmp_path / "o").status.to_dict() == {"my-solver": "ok", "lstsq": "ok"}


def test_entry_points_and_name_clashes(tmp_path):
    backend_file(tmp_path / "plugin.py", shipped="return exact(problem)", lstsq="return [0]")
    (info := tmp_path / "plugin-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[fitbench.backends]\na = plugin\nb = no_such_module\n")
    backends = ["--backend=shipped", "--backend=lstsq"]
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = fitbench("run", *LINE, *backends, "--out=o", cwd=tmp_path, env=env)
    assert results(tmp_path / "o").status.to_dict() == {"shipped": "ok", "lstsq": "ok"}
    assert "two backends are named lstsq" in done.stdout
    assert "no_such_module cannot be imported" in done.stdout


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--task cluster", "regress, classify, forward"),
        ("--model tree", "linear, logistic, network, other"),
        ("--backend sgd", "fmin-cg"),
        ("--backend gd[speed=1]", "tol, rate, max_iter"),
        ("--backend gd[tol=small]", "must be a number"),
        ("--backend sklearn.tree:Oak", "Oak"),
        ("--backend absent.py", "does not exist"),
        ("--data mnist", "digits-8x8"),
        ("--suite slow", "quick"),
        ("--l2 -1", "0 or more"),
        ("--l2 nan", "0 or more"),
        ("--threads 0", "1 or more"),
        ("--threads many", "not a valid integer"),
        ("--data line --backend numpy", "no chosen backend serves"),
        ("--task regress --model logistic", "regress has linear, other"),
        ("--colour", "--colour"),
    ],
)
def test_bad_usage_gives_one_line_and_writes_nothing(tmp_path, flags, expected):
    done = fitbench("run", *flags.split(), cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert expected in done.stderr
    assert not list(tmp_path.iterdir())


def test_help_imports_no_numerical_library(tmp_path):
    done = fitbench("--help", cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "reproduce" in done.stdout and "click" in done.stderr
    assert "numpy" not in done.stderr


def test_pytest_benchmark_times_the_same_cases_and_fails_a_miss(tmp_path):
    backend_file(tmp_path / "lazy.py", lazy="return problem.start()")
    (tmp_path / "s.toml").write_text('data = "line"\nbackends = ["tuned", "lazy.py"]')
    folder = Path(__file__).parents[1] / "benchmarks"
    command = [sys.executable, "-m", "pytest", folder, "--suite=s.toml", "--benchmark-json=b.json"]
    env = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=env)
    assert "1 failed, 1 passed" in done.stdout, done.stdout + done.stderr
    [timed] = json.loads((tmp_path / "b.json").read_text())["benchmarks"]
    assert timed["group"] == "regress: line"
    assert timed["extra_info"]["gap"] < 1e-6 and timed["extra_info"]["r2"] > 0.9
