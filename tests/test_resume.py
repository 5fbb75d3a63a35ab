"""Nothing that was measured is lost, and nothing stale is reused."""

import json
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import fitbench as api
from running import COMMAND, LINE, backend_file, fitbench, results

RUN = ["run", *LINE, "--backend=mine.py", "--out=out"]
SAVED = Path(__file__).parent / "saved" / "format-1"


@pytest.fixture
def stuck(tmp_path):
    """A run whose first case is finished, and whose second waits for the file `go`."""
    backend_file(
        tmp_path / "mine.py",
        "import os, pathlib, time",
        first="return exact(problem)",
        second="""
            while not os.path.exists("go"):
                os.path.exists("pid") or pathlib.Path("pid").write_text(str(os.getpid()))
                time.sleep(0.01)
            return exact(problem)""",
        third="return exact(problem)",
    )
    with subprocess.Popen([*COMMAND, *RUN], cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        yield process
        process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def first_calls(folder):
    """A time that is the same only if the case was not measured again."""
    return api.read(folder).results.set_index("label").first_call_s


def test_a_killed_run_leaves_no_process_and_resumes(stuck, tmp_path):
    stuck.kill()
    wait_until(lambda: not psutil.pid_exists(int((tmp_path / "pid").read_text())))
    before = first_calls(tmp_path / "out")
    (tmp_path / "go").touch()
    assert fitbench(*RUN, cwd=tmp_path).returncode == 0
    table = results(tmp_path / "out")
    assert sorted(table.index) == ["first", "second", "third"]
    assert (table.status == "ok").all() and (table.rounds >= 3).all()
    assert first_calls(tmp_path / "out")["first"] == before["first"]


def test_ctrl_c_reports_the_finished_cases(stuck, tmp_path):
    stuck.send_signal(signal.SIGINT)
    assert stuck.wait(60) == 130
    statuses = results(tmp_path / "out").status.to_dict()
    assert statuses == {"first": "ok", "second": "skipped", "third": "skipped"}
    assert "first" in (tmp_path / "out" / "report.html").read_text()
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_two_runs_cannot_write_one_folder(stuck, tmp_path):
    done = fitbench(*RUN, cwd=tmp_path)
    assert done.returncode == 2
    assert "another run is writing" in done.stderr


@pytest.mark.parametrize("how", ["from helper import scale", "scale = __import__('helper').scale"])
def test_an_edited_helper_is_measured_again_and_the_old_run_kept(tmp_path, how):
    backend_file(tmp_path / "mine.py", how, mine="return scale * exact(problem)")
    for scale, status in (1, "ok"), (2, "short"):
        (tmp_path / "helper.py").write_text(f"scale = {scale}")
        fitbench(*RUN, cwd=tmp_path)
        assert results(tmp_path / "out").status["mine"] == status
    assert api.read(tmp_path / "out" / "earlier" / "run").results.status.tolist() == ["ok"]


def test_only_an_unchanged_case_is_reused(tmp_path, monkeypatch):
    def measure(data="line", **settings):
        api.run(data, backends=["lstsq"], budget=0.05, out=tmp_path / "out", **settings)
        return first_calls(tmp_path / "out")["lstsq"]

    data = api.load("line")
    seen = [measure()]
    assert measure() == seen[0]
    seen += [measure(l2=1), measure((data.X, data.y)), measure((data.X, data.y + 1))]
    (tmp_path / "site" / "scipy-99.0.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    seen.append(measure((data.X, data.y + 1)))
    assert len(set(seen)) == len(seen)


@pytest.mark.parametrize("name", ["thesis.tex", "run.json", "results.csv"])
def test_a_folder_of_other_files_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    done = fitbench("run", *LINE, "--backend=lstsq", "--out=.", cwd=tmp_path)
    assert done.returncode == 2 and done.stderr.count("\n") == 1
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "{}"}


def test_a_full_disk_gives_a_clear_error_and_destroys_nothing(tmp_path):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    command = ["run", *LINE, "--backend=lstsq", "--out=out"]
    fitbench(*command, cwd=tmp_path)
    before = api.read(tmp_path / "out").results
    for more in [], ["--backend=tuned"]:
        done = fitbench(*command, *more, cwd=tmp_path, preexec_fn=no_room)
        assert done.returncode == 2 and done.stderr.startswith("fitbench: cannot")
        pd.testing.assert_frame_equal(api.read(tmp_path / "out").results, before)


def test_a_run_saved_in_format_1_opens_whole(tmp_path):
    shutil.copytree(SAVED, tmp_path / "run")
    assert fitbench("report", "run", cwd=tmp_path).returncode == 0
    for name in "results.csv", "samples.csv", "curves.csv":
        then, now = pd.read_csv(SAVED / name), pd.read_csv(tmp_path / "run" / name)
        pd.testing.assert_frame_equal(now[then.columns], then)
    assert "tuned" in (tmp_path / "run" / "report.html").read_text()


def test_a_run_from_a_later_release_says_so(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(api.InputError, match="upgrade fitbench"):
        api.read(tmp_path)
