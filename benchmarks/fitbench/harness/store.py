"""Claims a run's folder, and keeps it whole while results come in."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError
from ..tables import saved
from ..tables.records import Comparison, Manifest
from .job import Job
from .measure import reusable

_LOCK, _EARLIER, _FIGURES = ".fitbench.lock", "earlier", "figures"
_DERIVED = ("results.csv", "samples.csv", "curves.csv", "report.html", "report.md")


def new_folder(name: str) -> Path:
    """A folder under reports/ that no other run has."""
    return _unused(Path("reports"), f"{datetime.now():%Y-%m-%d-%H%M%S}-{name}")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder that is new, empty or an earlier run's."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if (folder / saved.MANIFEST).exists():
            saved.read_saved(folder)
        elif others := [p.name for p in folder.iterdir() if not _is_scrap(p)]:
            raise InputError(f"{folder} holds other files ({others[0]}); choose another --out")
        lock = FileLock(folder / _LOCK, timeout=0)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {folder}; choose another --out") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def begin(folder: Path, manifest: Manifest, jobs: list[Job]) -> list[Job]:
    """Save the plan. Returns the jobs, each with what an earlier run here had measured."""
    earlier: dict[str, Comparison] = {}
    if (folder / saved.MANIFEST).exists():
        earlier = {comparison.id: comparison for comparison in saved.read_saved(folder)[1]}
    else:
        saved.write_manifest(folder, replace(manifest, comparisons=[]))  # marks the folder as ours
    jobs = [replace(job, earlier=earlier.get(job.record.id)) for job in jobs]
    if _would_lose_results(earlier, jobs, manifest.environment["hash"]):
        _keep_a_copy(folder)
    for job in jobs:
        saved.write_comparison(folder, _as_resumed(job, manifest.environment["hash"]))
    saved.write_manifest(folder, manifest)
    for id in earlier.keys() - {job.record.id for job in jobs}:
        saved.comparison_path(folder, id).unlink()
    return jobs


def _as_resumed(job: Job, environment_hash: str) -> Comparison:
    """What the folder shows until this job's turn comes: only results that still hold."""
    if not job.earlier:
        return job.record
    # A cluster worker's results can only be checked by the worker that gets the job.
    if job.earlier.worker != "local":
        environment_hash = job.earlier.environment.get("hash", "")
    cases = [reusable(case, job.earlier, environment_hash) or case for case in job.record.cases]
    return replace(job.earlier, cases=cases)


def _would_lose_results(earlier: dict[str, Comparison], jobs: list[Job], environment: str) -> bool:
    kept = [reusable(case, job.earlier, environment) for job in jobs for case in job.record.cases]
    measured = [case for c in earlier.values() for case in c.cases if case.stage != "planned"]
    finished = all(case.stage == "done" for c in earlier.values() for case in c.cases)
    return sum(map(bool, kept)) < len(measured) or bool(measured and finished and not all(kept))


def _keep_a_copy(folder: Path) -> None:
    copy = _unused(folder / _EARLIER, "run")
    try:
        shutil.copytree(folder / saved.COMPARISONS, copy / saved.COMPARISONS)
        if (folder / _FIGURES).is_dir():
            shutil.copytree(folder / _FIGURES, copy / _FIGURES)
        for name in (*_DERIVED, saved.MANIFEST):
            if (folder / name).exists():
                shutil.copy2(folder / name, copy)
    except OSError as error:
        shutil.rmtree(copy)
        raise InputError(f"cannot keep a copy of the run in {folder}: {error}") from error
    for name in _DERIVED:  # they describe the copy now
        (folder / name).unlink(missing_ok=True)


def _unused(parent: Path, name: str) -> Path:
    for number in count(1):
        folder = parent / (name if number == 1 else f"{name}-{number}")
        try:
            with suppress(FileExistsError):
                parent.mkdir(parents=True, exist_ok=True)
            folder.mkdir()
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"cannot create {folder}: {error.strerror}; try --out") from error
        break
    return folder


def _is_scrap(path: Path) -> bool:
    return path.name in (_LOCK, f".{saved.MANIFEST}{saved.PARTIAL}", ".DS_Store")
