"""How often the harness's verdicts are wrong on this machine: python benchmarks/calibrate.py"""

import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

# This folder holds the package without its impls/ and data/, and would hide the installed one.
sys.path.remove(str(Path(__file__).resolve().parent))

import click
import numpy as np

import fitbench
from fitbench.cli.saved import NOISE_PERCENT
from fitbench.tables.compare import REGRESSIONS, changes
from fitbench.tables.records import Comparison


def solver(
    name: str, repeats: int = 20, sleep_s: float = 0, ballast_mb: int = 0
) -> fitbench.Backend:
    """A backend whose work is `repeats` equal solves."""

    @fitbench.backend(name, models=["linear"])
    def solve(problem: fitbench.Problem) -> fitbench.Array:
        np.ones(ballast_mb * 10**6, np.uint8)
        if sleep_s:
            time.sleep(sleep_s)
        return [np.linalg.lstsq(problem.X, problem.y)[0] for _ in range(repeats)][-1]

    return solve


def run(*backends: object) -> fitbench.Run:
    with tempfile.TemporaryDirectory() as out:
        data = "synthetic-regress[rows=500,features=20]"
        return fitbench.run(data, backends=list(backends), model="linear", intercept=False, out=out)


def told_apart(other: fitbench.Backend) -> int:
    """1 if `other` ranks below the plain solver, -1 if above, 0 if they share a rank."""
    ranks = run(solver("plain"), other).results.set_index("backend")["rank"]
    return int(np.sign(ranks[other.info.name] - ranks["plain"]))


@click.command()
@click.option("--trials", default=100, show_default=True)
def main(trials: int) -> None:
    _held_by_the_parent = np.ones(2 * 10**9, np.uint8)
    added = run(solver("plain"), solver("sleep", sleep_s=0.2), solver("ballast", ballast_mb=200))
    del _held_by_the_parent
    results = added.results.set_index("backend")[["fit_s", "peak_mb"]]
    extra = results - results.loc["plain"]
    print(f"200 ms of sleep measured as {extra.fit_s['sleep'] * 1000:.1f} ms")
    print(f"200 MB of ballast measured as {extra.peak_mb['ballast']:.1f} MB", flush=True)

    alarms = sum(told_apart(solver("twin")) != 0 for _ in range(trials))
    print(f"the same backend called different: {alarms} of {trials}", flush=True)
    caught = sum(told_apart(solver("slower", repeats=23)) == 1 for _ in range(trials))
    print(f"15% more work caught: {caught} of {trials}", flush=True)

    pairs, others = trials // 5, ["tuned", "lstsq", "minimize-lbfgs"]
    runs = [run(solver("plain"), *others).comparisons for _ in range(pairs + 1)]
    passed = sum(not regressed(old, new) for old, new in pairwise(runs))
    print(f"compare of identical runs passed: {passed} of {pairs}", flush=True)
    caught = sum(
        regressed(old, run(solver("plain", repeats=40), *others).comparisons) for old in runs[1:]
    )
    print(f"compare caught twice the work: {caught} of {pairs}")


def regressed(old: list[Comparison], new: list[Comparison]) -> bool:
    return any(change.kind in REGRESSIONS for change in changes(old, new, NOISE_PERCENT / 100))


if __name__ == "__main__":
    main()
