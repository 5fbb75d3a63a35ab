"""Runs jobs on a Dask cluster: one whole comparison on one worker at a time.

Jobs are placed by hand, because Dask's own placement would run several at once on a worker
with several threads, and would retry a lost one any number of times.
"""

import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..tables.records import Comparison
from .environment import anonymous
from .job import Job
from .measure import Listener, abandon, measure
from .processes import Servers

_POLL_S = 0.1
_ONE_AT_A_TIME = threading.Lock()  # on a worker, against the jobs of other clients


@dataclass(frozen=True)
class _Running:
    job: Job
    sent: Any  # the scattered job, which Dask keeps only while we hold it
    future: Any


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A Client as it is, or a new one for an address."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=10, set_as_default=False)
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "dask[distributed]"') from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client


def measure_on_cluster(jobs: list[Job], client: Any, changed: Listener) -> None:
    waiting = deque(jobs)
    running: dict[str, _Running] = {}
    names: dict[str, str] = {}  # an address would give away a host
    lost_once: set[str] = set()
    try:
        while waiting or running:
            workers = sorted(client.nthreads())
            for address in workers:
                if waiting and address not in running:
                    running[address] = _submit(client, waiting.popleft(), address)
            time.sleep(_POLL_S)
            for address, task in list(running.items()):
                if address in workers and task.future and task.future.status == "pending":
                    continue
                del running[address]
                record = _collect(task)
                if record is None and task.job.record.id not in lost_once:
                    lost_once.add(task.job.record.id)
                    waiting.appendleft(task.job)
                    continue
                if record is None:
                    record = task.job.record
                    abandon(record, "error", "two cluster workers were lost while running this")
                if record.worker == "local":
                    record.worker = names.setdefault(address, f"worker {len(names) + 1}")
                changed(record, None)
    finally:
        client.cancel([task.future for task in running.values() if task.future])


def _submit(client: Any, job: Job, address: str) -> _Running:
    # `forward` trains its default weights on the whole dataset; others need only their rows.
    parcel = job if job.record.task == "forward" else replace(job, whole=job.data())
    try:
        [sent] = client.scatter([_Parcel(parcel)], workers=[address], hash=False, timeout=5)
    except (OSError, KeyError):  # the worker went away just now
        return _Running(job, None, None)
    future = client.submit(_measure_here, sent, workers=[address], pure=False)
    return _Running(job, sent, future)


def _collect(task: _Running) -> Comparison | None:
    """The result, or None if the worker was lost."""
    from distributed import KilledWorker

    future, record = task.future, task.job.record
    if future is None:
        return None
    try:
        if future.status in ("finished", "error"):
            return future.result(timeout=60)
    except (KilledWorker, CancelledError, TimeoutError):
        pass
    except Exception as error:
        abandon(record, "error", anonymous(f"the cluster worker failed: {error!r}"))
        return record
    future.cancel()
    return None


class _Parcel:
    """Keeps Dask from looking inside a job, as it does with dataclasses."""

    def __init__(self, job: Job) -> None:
        self.job = job


def _measure_here(parcel: _Parcel) -> Comparison:
    job = parcel.job
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory() as folder, Servers() as servers:
        entries = [
            replace(entry, source=entry.source.copied_to(Path(folder, str(number))))
            for number, entry in enumerate(job.entries)
        ]
        return measure(replace(job, entries=entries), servers, lambda *_: None)
