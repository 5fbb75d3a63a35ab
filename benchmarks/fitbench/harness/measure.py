"""Measures one comparison. Local runs and cluster workers both come through here."""

import copy
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress

from threadpoolctl import threadpool_limits

from ..tables.records import Case, Comparison
from . import exhibits
from .environment import anonymous, cores
from .job import Job
from .judge import Judge
from .processes import Servers
from .rounds import time_rounds
from .trial import Bench, Trial

Listener = Callable[[Comparison, Case | None], None]


def measure(job: Job, servers: Servers, changed: Listener) -> Comparison:
    """Fill in `job.record`, calling `changed` after each case's search and at the end."""
    record = job.record
    record.environment = servers[record.threads].environment
    if _resume(job):
        changed(job.record, None)
        return record
    # The harness's own BLAS threads would spin on after scoring, into the next timing.
    with threadpool_limits(1), ExitStack() as workers:
        if bench := set_up(job, servers):
            workers.callback(_release, bench)
            trials = [Trial(bench, *pair) for pair in zip(job.entries, record.cases, strict=True)]
            for trial in trials:
                workers.callback(trial.close)
                if trial.case.stage == "planned":
                    trial.search()
                    changed(record, trial.case)
            timed = [trial for trial in trials if trial.case.stage == "searched"]
            time_rounds(record, timed, allowance_s(record, len(timed)))
    changed(record, None)
    return record


def allowance_s(record: Comparison, cases: int) -> float:
    """The time that the rounds may take, beyond the fewest, to make their intervals narrow."""
    return record.budget_s * min(cases, 3) / 2


def reusable(case: Case, earlier: Comparison | None, environment_hash: str) -> Case | None:
    """The earlier result of this very case: same data, settings, code and libraries."""
    if earlier and earlier.environment.get("hash") == environment_hash:
        return next((c for c in earlier.cases if c.key == case.key and c.stage != "planned"), None)
    return None


def _resume(job: Job) -> bool:
    """Take over what an earlier run measured. Returns whether that leaves nothing to do."""
    record, earlier = job.record, job.earlier
    found = [reusable(case, earlier, record.environment["hash"]) for case in record.cases]
    if not (earlier and any(found)):
        return False
    record.cases = [copy.deepcopy(old or new) for old, new in zip(found, record.cases, strict=True)]
    for name in ("held_out", "target", "tolerance", "exhibits"):
        setattr(record, name, getattr(earlier, name))
    if all(case.stage == "done" for case in record.cases):
        record.worker = earlier.worker
        return True
    # Times are only comparable within one set of rounds, so these are all timed again.
    for case in record.cases:
        if case.samples:
            case.stage, case.samples = "searched", []
    return False


def set_up(job: Job, servers: Servers) -> Bench | None:
    """Find the target and hand the data to the fork server. None if no case can run."""
    record, server = job.record, servers[job.record.threads]
    if record.threads > cores():
        abandon(record, "skipped", f"this machine has only {cores()} cores")
        return None
    data = job.data()
    try:
        workload = job.workload(data)
        judge = Judge(workload.problem)
    except (ArithmeticError, ValueError, MemoryError) as error:
        message = f"the target could not be computed: {error}"
        abandon(record, "error", message, anonymous(traceback.format_exc()))
        return None
    record.target, record.tolerance = judge.target, judge.tolerance
    record.exhibits = exhibits.of_data(data)
    if workload.test:
        record.held_out = "given" if workload.train is workload.problem else "split"
    server.ask("preload", [module for entry in job.entries for module in entry.info.imports])
    server.ask("hold", workload)
    return Bench(job, data, workload, judge, server)


def abandon(record: Comparison, status: str, message: str, details: str = "") -> None:
    """Give every case a reason for having no result. A resumed run tries them again."""
    record.cases = [
        Case(case.backend, case.params, status=status, message=message, traceback=details)
        for case in record.cases
    ]


def _release(bench: Bench) -> None:
    with suppress(EOFError, ConnectionError):
        bench.server.ask("hold", None)
