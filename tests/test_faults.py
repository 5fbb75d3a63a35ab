"""Whatever a backend does, it becomes a row and the others finish."""

import os

import psutil
import pytest

import fitbench as api
from running import LINE, backend_file, fitbench, results

PRELUDE = """
import ctypes, os, signal, subprocess, sys, time
calls = []
def leave_children():
    for detach in (False, True):
        child = subprocess.Popen(["sleep", "600"], start_new_session=detach)
        print(child.pid, file=open("pids", "a"), flush=True)
"""
FAULTS = {
    "raises": ("raise RuntimeError('no luck')", "error", "RuntimeError: no luck"),
    "segfaults": ("ctypes.string_at(0)", "error", "SIGSEGV"),
    "exits": ("sys.exit(3)", "error", "exited with code 3"),
    "exits_hard": ("os._exit(0)", "error", "exited with code 0"),
    "hangs": ("leave_children(); ctypes.PyDLL(None).sleep(600)", "timeout", "killed after 3 s"),
    "has_children": ("calls or calls.append(leave_children()); return exact(problem)", "ok", ""),
    "dies_after_forking": ("os.fork() and os.abort(); time.sleep(600)", "error", "SIGABRT"),
    "hoards": ("while True: calls.append(np.ones(10**6))", "error", "memory limit of 150 MB"),
    "floods": ("os.write(1, b'x' * 10**7); print('y'); return exact(problem)", "ok", ""),
    "writes": ("problem.X[0] = 0", "error", "changes its input"),
    "unlocks": ("problem.X.flags.writeable = True", "error", "changes its input"),
    "writes_natively": (
        "ctypes.memset(problem.X.ctypes.data, 0, 8); return exact(problem)",
        "error",
        "changes its input",
    ),
    "not_a_number": ("return problem.start() * np.nan", "diverged", "NaN"),
    "wrong_shape": ("return np.zeros((2, 3))", "error", "wrong shape: returned shape (2, 3)"),
    "nothing": ("pass", "error", "returned NoneType"),
    "zeros": ("return problem.start()", "short", "no lower than it started"),
    "fails_later": ("calls.append(1); assert len(calls) < 20; return exact(problem)", "error", ""),
    "tires": ("calls.append(1); return exact(problem) * (len(calls) < 9)", "short", "timed fits"),
    "declines": ("import fitbench; raise fitbench.Skip('not for me')", "skipped", "not for me"),
    "endless": ("while True: problem.gradient(problem.start() + 1)", "short", "time budget"),
    "sound": ("return exact(problem)", "ok", ""),
}
UNIMPORTABLE = {
    "syntax": ("def (", "SyntaxError"),
    "missing": ("import no_such_module", "no_such_module"),
    "crash": ("import os; os.abort()", "SIGABRT"),
    "empty": ("", "declares no backend"),
}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    backend_file(folder / "faults.py", PRELUDE, **{k: body for k, (body, _, _) in FAULTS.items()})
    for name, (source, _) in UNIMPORTABLE.items():
        (folder / f"{name}.py").write_text(source)
    backends = [f"--backend={name}.py" for name in ["faults", *UNIMPORTABLE]]
    limits = ["--timeout", 3, "--memory-limit", 150]
    return folder, fitbench("run", *LINE, *backends, *limits, "--out", "out", cwd=folder)


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_is_a_row(ran, name):
    row, (_, status, message) = results(ran[0] / "out").loc[name], FAULTS[name]
    assert row.status == status
    assert message in row.message
    assert (row["rank"] > 0) == (status == "ok")


@pytest.mark.parametrize("name", UNIMPORTABLE)
def test_a_file_that_cannot_be_imported_is_a_row(ran, name):
    row = results(ran[0] / "out").loc[name]
    assert row.status == "error"
    assert UNIMPORTABLE[name][1] in row.message


def test_errors_give_exit_1_and_still_a_report(ran):
    folder, done = ran
    assert (done.returncode, done.stderr) == (1, "")
    assert len(done.stdout) < 20_000
    assert "no luck" in (folder / "out" / "report.html").read_text()


def test_tracebacks_are_kept_without_this_machines_paths(ran):
    cases = {case.label: case for case in api.read(ran[0] / "out").comparisons[0].cases}
    for name in "raises", "segfaults":
        assert '"faults.py", line' in cases[name].traceback
        assert str(ran[0]) not in cases[name].traceback


def test_no_process_outlives_the_run(ran):
    pids = [int(pid) for pid in (ran[0] / "pids").read_text().split()]
    assert len(pids) == 4
    assert not any(map(psutil.pid_exists, pids))


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_thread_limits_hold_whatever_the_environment_says(tmp_path):
    backend_file(
        tmp_path / "threads.py",
        "import scipy.linalg, threadpoolctl",
        obeys="""
            assert {p["num_threads"] for p in threadpoolctl.threadpool_info()} == {problem.threads}
            return exact(problem)""",
        cheats="threadpoolctl.threadpool_limits(2); return exact(problem)",
    )
    env = os.environ | {"OPENBLAS_NUM_THREADS": "7", "OMP_NUM_THREADS": "7"}
    fitbench(
        "run", *LINE, "--backend=threads.py", "--threads=1,2", "--out=o", cwd=tmp_path, env=env
    )
    table = results(tmp_path / "o").set_index("threads", append=True)
    assert table.status.to_dict() == {
        ("obeys", 1): "ok",
        ("obeys", 2): "ok",
        ("cheats", 1): "error",
        ("cheats", 2): "ok",
    }
    assert "used 2 threads" in table.message["cheats", 1]


def test_memory_is_that_of_the_fit_alone(tmp_path):
    backend_file(
        tmp_path / "heavy.py",
        "held = np.ones(10**8, np.uint8)",
        light="return exact(problem)",
        heavy="np.ones(200 * 10**6, np.uint8); return exact(problem)",
    )
    fitbench("run", *LINE, "--backend=heavy.py", "--out=o", cwd=tmp_path)
    peak = results(tmp_path / "o").peak_mb
    assert peak["light"] < 5
    assert peak["heavy"] == pytest.approx(200, rel=0.1)


def test_a_backend_that_compiles_gets_longer_for_its_first_call_alone(tmp_path):
    file = backend_file(
        tmp_path / "slow.py",
        "import time; calls = []",
        once="""
        for part in range(2):
            part in calls or calls.append(time.sleep(1.5) or part)
            problem.gradient(problem.start())
        return exact(problem)
        """,
        always="time.sleep(2); return exact(problem)",
    )
    file.write_text(file.read_text().replace("models=", "compiles=True, models="))
    fitbench("run", *LINE, "--backend=slow.py", "--timeout=1", "--out=o", cwd=tmp_path)
    table = results(tmp_path / "o")
    assert table.status.to_dict() == {"once": "ok", "always": "timeout"}
    assert table.first_call_s["once"] > 3 > 10 * table.fit_s["once"]
