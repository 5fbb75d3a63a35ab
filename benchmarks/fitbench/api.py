"""`fitbench.run`: plan, measure, save and report."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import __version__
from .harness import store
from .harness.cluster import connected, measure_on_cluster
from .harness.command import command_line, saved_settings
from .harness.job import Job
from .harness.measure import Listener, measure
from .harness.plan import plan
from .harness.processes import Servers
from .harness.registry import Registry
from .suites.files import make_suite
from .tables import saved
from .tables.records import FORMAT, Case, Comparison, Manifest

if TYPE_CHECKING:
    from .tables.run import Run

_LISTED = ("id", "task", "dataset", "model", "data_hash", "threads", "seed")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run. What had been measured is saved and reported in `run`."""

    def __init__(self, run: "Run") -> None:
        super().__init__(f"the finished cases are in {run.folder}")
        self.run = run


def run(
    data: Any = None,
    y: Any = None,
    *,
    suite: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    scheduler: Any = None,
    progress: Listener | None = None,
    **settings: Any,
) -> "Run":
    """Compare backends, save the run with its report, and return it.

    data: a dataset's name, a file, a DataFrame, or the array X with `y`.
    suite: a built-in suite's name or a TOML file. Without this or `data`, the default suite.
    out: the run's folder; by default a new one under reports/. An earlier run there is resumed.
    scheduler: a `dask.distributed.Client`, or a scheduler's address.
    progress: called with (comparison, case) after each case, and (comparison, None) at its end.
    settings: any key of a suite file, such as backends, task, model, l2, threads or target.
    """
    started = time.perf_counter()
    given = {"data": data if y is None else (data, y), **settings}
    with ExitStack() as stack:
        name, manifest, jobs, servers = stack.enter_context(planned(suite, given))
        client = scheduler and stack.enter_context(connected(scheduler))
        folder = Path(out).expanduser() if out else store.new_folder(name)
        stack.enter_context(store.locked(folder))
        jobs = store.begin(folder, manifest, jobs)

        def changed(comparison: Comparison, case: Case | None) -> None:
            saved.write_comparison(folder, comparison)
            if progress:
                progress(comparison, case)

        try:
            if client:
                measure_on_cluster(jobs, client, changed)
            else:
                for job in jobs:
                    measure(job, servers, changed)
        except KeyboardInterrupt:
            raise Interrupted(_conclude(folder, started)) from None
        return _conclude(folder, started)


@contextmanager
def planned(
    suite: Any, given: dict[str, Any]
) -> Iterator[tuple[str, Manifest, list[Job], Servers]]:
    """The suite's name, its manifest and jobs, and the servers to measure them with."""
    given = {key: value for key, value in given.items() if value is not None}
    chosen = make_suite(suite, given)
    with Servers() as servers:
        first = chosen.parts[0]
        registry = Registry(servers[first.threads[0]], max(first.timeout or 60.0, 10.0))
        import_module("pandas")  # for the tables; free now, while the server starts
        jobs = plan(chosen, registry)
        settings = saved_settings(({"suite": suite} if suite else {}) | given)
        manifest = Manifest(
            format=FORMAT,
            fitbench=__version__,
            created=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            command=command_line(settings),
            settings=settings,
            environment=registry.server.environment,
            comparisons=[{key: getattr(job.record, key) for key in _LISTED} for job in jobs],
            warnings=registry.warnings,
        )
        yield chosen.name, manifest, jobs, servers


def _conclude(folder: Path, started: float) -> "Run":
    from .report import write_report
    from .tables.run import read

    run = read(folder)
    manifest = run.manifest
    for comparison in run.comparisons:
        for case in comparison.cases:
            manifest.environment["packages"] |= case.libraries
    run.write_tables()
    write_report(run)
    manifest.wall_s = time.perf_counter() - started
    saved.write_manifest(folder, manifest)
    return run
