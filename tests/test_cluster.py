"""A real scheduler and two workers, on loopback."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pandas as pd
import pytest

import fitbench
from running import backend_file

distributed = pytest.importorskip("distributed")

SUITE = """
l2 = [0.1, 1]
budget = 0.3
backends = ["tuned", "minimize-lbfgs", "mine.py"]

[[datasets]]
data = "points.csv"

[[datasets]]
data = "synthetic-classify[rows=100,features=4]"
model = "logistic"
"""
# Says which Dask worker it runs under, for as long as it is asked to wait.
WAITS = """
    while os.path.exists(HOLD) and problem.l2 == 1:
        pathlib.Path(HOLD, str(psutil.Process().parent().ppid())).touch()
        time.sleep(0.02)
    return helper.scale * exact(problem)
"""


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address. The workers start in a folder with none of the user's files."""
    (home := tmp_path / "cluster").mkdir()
    shared = ["--scheduler-file", "s.json", "--host", "127.0.0.1", "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        worker = ["worker", "--no-nanny", "--nthreads", "2"]
        for role in ["scheduler", "--port", "0"], worker, worker:
            command = [sys.executable, "-m", "dask", *role, *shared]
            process = subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
        with distributed.Client(scheduler_file=str(home / "s.json"), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads((home / "s.json").read_text())["address"]


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(cluster, tmp_path):
    (mine := tmp_path / "mine").mkdir()
    hold = tmp_path / "hold"
    prelude = f"import os, pathlib, psutil, time, helper\nHOLD = {str(hold)!r}"
    backend_file(mine / "mine.py", prelude, mine=WAITS)
    (mine / "helper.py").write_text("scale = 1")
    (mine / "points.csv").write_text("".join(f"{i},{i * i / 7}\n" for i in range(20)))
    (mine / "suite.toml").write_text(SUITE)
    local = fitbench.run(suite=mine / "suite.toml", out=tmp_path / "local")
    killed = []

    def kill_a_worker():
        deadline = time.monotonic() + 120
        while not any(hold.iterdir()) and time.monotonic() < deadline:
            time.sleep(0.02)
        mine.rename(tmp_path / "gone")  # the second try can only use what is sent to it
        killed.append(int(next(hold.iterdir()).name))
        os.kill(killed[0], signal.SIGKILL)
        hold.rename(tmp_path / "released")

    hold.mkdir()
    (killer := threading.Thread(target=kill_a_worker)).start()
    remote = fitbench.run(suite=mine / "suite.toml", scheduler=cluster, out=tmp_path / "remote")
    killer.join()

    columns = ["comparison", "label", "status", "objective", "train_score", "test_score"]
    here, there = (r.results[columns].set_index(columns[:2]).sort_index() for r in (local, remote))
    pd.testing.assert_frame_equal(here, there)
    assert killed and len(there) == 10
    assert remote.results.worker.str.fullmatch(r"worker \d").all()
    assert all(c.environment["cpu"] for c in remote.comparisons)
    assert "127.0.0.1" not in (tmp_path / "remote" / "run.json").read_text()
