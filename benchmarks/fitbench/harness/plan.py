"""Expands a suite into jobs. Bad usage and bad input surface here, before anything is written."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from ..cache import digest
from ..errors import InputError
from ..inputs.dataset import Dataset
from ..inputs.loading import load, load_weights
from ..params import format_params
from ..problems.base import Array
from ..problems.catalog import MODELS_OF, kind_of, l2_for
from ..suites.files import Suite
from ..suites.settings import Settings
from ..tables.records import Case, Comparison
from .job import Entry, Job
from .measure import allowance_s
from .registry import EVERY_BACKEND, Registry
from .rounds import FEWEST_SETS
from .search import MOST_FITS

_TASK_OF = {"linear": "regress", "logistic": "classify", "network": "classify"}


def plan(suite: Suite, registry: Registry) -> list[Job]:
    jobs: dict[str, Job] = {}
    wanted: dict[str, Entry] = {}
    for part in suite.parts:
        entries = registry.resolve(part.backends)
        named = registry.resolve(spec for spec in part.backends if spec != EVERY_BACKEND)
        broken = [entry for entry in entries if not entry.info.models]
        for job in _jobs(part, suite, entries):
            wanted |= {entry.label: entry for entry in named + broken}
            earlier = jobs[job.record.id].entries if job.record.id in jobs else []
            merged = {entry.label: entry for entry in earlier + job.entries}
            jobs[job.record.id] = replace(job, entries=list(merged.values()))
    if not jobs:
        offers = "; ".join(f"{task} has {', '.join(models)}" for task, models in MODELS_OF.items())
        raise InputError(f"no dataset here has that task and model: {offers}")
    return [_with_cases(job) for job in _placed(list(jobs.values()), wanted)]


def longest_s(job: Job, call_s: float) -> float:
    """The most time that a job can spend in backends, if no call takes over `call_s`."""
    searches = sum(MOST_FITS for entry in job.entries if entry.info.effort)
    others = len(job.entries) * (3 + 2 * FEWEST_SETS)  # first, default, held-out; fit and predict
    return (searches + others) * call_s + allowance_s(job.record, len(job.entries))


def _placed(jobs: list[Job], wanted: dict[str, Entry]) -> list[Job]:
    """Drop jobs that nobody serves. A backend that was asked for and serves none keeps a row."""
    served = [job for job in jobs if job.entries]
    placed = {entry.label for job in served for entry in job.entries}
    unplaced = [entry for label, entry in wanted.items() if label not in placed]
    if not served and not any(entry.fault for entry in unplaced):
        kinds = dict.fromkeys(f"{job.record.task} ({job.record.model})" for job in jobs)
        raise InputError(f"no chosen backend serves {' or '.join(kinds)}; see `fitbench list`")
    first, *rest = served or jobs[:1]
    reason = ("skipped", "serves no task and model of this run", "")
    rows = [replace(entry, fault=entry.fault or reason) for entry in unplaced]
    return [replace(first, entries=first.entries + rows), *rest]


def _jobs(part: Settings, suite: Suite, entries: list[Entry]) -> Iterator[Job]:
    tasks = part.task or tuple({_TASK_OF[model] for model in part.model if model in _TASK_OF})
    if part.weights is not None and not part.task and len(suite.parts) == 1:
        tasks = ("forward",)
    for offered, selected in (tasks, suite.tasks), (part.model, suite.models):
        if offered and selected and not set(offered) & set(selected):
            return  # before its data is loaded for nothing
    readings = {"classify" if task == "forward" else task for task in tasks}
    if len(readings) > 1:
        raise InputError("one dataset cannot serve both regress and classify: choose one")
    data = load(part.data, task=next(iter(readings), None), test_data=part.test_data, **part.read)
    for task in tasks or (data.task,):
        weights = _weights(part, data) if task == "forward" else None
        for model in MODELS_OF[task]:
            chosen = (part.model, model), (suite.models, model), (suite.tasks, task)
            if any(only and value not in only for only, value in chosen):
                continue
            serving = [e for e in entries if kind_of(task, model) in e.info.models]
            serving = [e for e in serving if task in (e.info.tasks or [task])]
            for record in _records(part, data, task, model, weights):
                yield Job(record, serving, data, weights, part.memory_limit)


def _records(
    part: Settings, data: Dataset, task: str, model: str, weights: tuple[Array, Array] | None
) -> Iterator[Comparison]:
    intercept = model == "network" or (data.intercept if part.intercept is None else part.intercept)
    grid = product(part.l2, part.features, part.rows, part.seed, part.threads)
    for l2, features, rows, seed, threads in grid:
        sample = data.subset(rows, features, seed)
        rows, features = sample.raw.shape
        if task != "forward" and rows < max(len(data.classes), 2):
            raise InputError(f"{rows} rows of {data.name} are too few to fit")
        budget, timeout = _limits(part, rows * features * max(len(data.classes), 1))
        identity: dict[str, Any] = {
            "task": task,
            "dataset": data.name,
            "model": model,
            "rows": rows,
            "features": features,
            "l2": l2_for(kind_of(task, model), rows, l2),
            "intercept": intercept,
            "threads": threads,
            "seed": seed,
            "data_hash": digest(data.fingerprint, weights),
        }
        yield Comparison(
            id=digest(identity)[:12],
            **identity,
            budget_s=budget,
            timeout_s=timeout,
            description=sample.describe(),
            notes=list(data.notes),
            credit=data.credit,
            classes=[str(label) for label in data.classes],
        )


def _limits(part: Settings, work: int) -> tuple[float, float]:
    """A fit's budget grows with the data, so that no backend is starved on a large problem."""
    budget = part.budget or min(max(work / 3e6, 5.0), 600.0)
    timeout = part.timeout or max(60.0, 3 * budget)
    return min(budget, 0.8 * timeout), timeout


def _weights(part: Settings, data: Dataset) -> tuple[Array, Array] | None:
    if part.weights is None:
        return None
    theta1, theta2 = load_weights(part.weights)
    takes = theta1.shape[1] - 1, len(theta2)
    for features in part.features:
        if takes != (has := (features or data.raw.shape[1], len(data.classes))):
            raise InputError(
                f"the weights are for {takes[0]} features and {takes[1]} classes, "
                f"but {data.name} has {has[0]} and {has[1]}"
            )
    return theta1, theta2


def _with_cases(job: Job) -> Job:
    record = job.record
    settings = record.id, record.budget_s, record.timeout_s, job.memory_mb
    for entry in job.entries:
        code = list(entry.source.files.items()), entry.source.pickled, entry.source.name
        key = digest(settings, code, entry.index, entry.label, entry.params, entry.fault)
        record.cases.append(Case(entry.info.name, format_params(entry.params), key))
    return job
