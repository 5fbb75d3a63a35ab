"""Runs the checks on one backend, in worker processes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..harness.environment import anonymous
from ..harness.job import Entry
from ..harness.judge import Judge
from ..harness.processes import Fault, Server, Worker
from ..harness.trial import IMPORT_TIMEOUT_S, compiling_s
from ..harness.worker import Outcome, Workload
from ..problems.base import Objective, Problem
from .examples import examples
from .mistakes import diagnose

_BUDGET_S, _TIMEOUT_S = 1.0, 10.0
_STATE = (
    "keeps state between fits: after another fit, the same problem gave a different answer. "
    "Keep nothing in globals, attributes or default arguments"
)
_UNSEEDED = (
    "ignores the seed: the same problem gave two different answers. "
    "Draw random numbers from np.random.default_rng(problem.seed)"
)
_FIXED_SEED = (
    "ignores the seed: seeds 0 and 1 gave the same network. "
    "Begin at problem.start(), or draw from np.random.default_rng(problem.seed)"
)


@dataclass(frozen=True)
class Result:
    subject: str
    status: str  # ok, fault or skipped
    message: str = ""
    traceback: str = ""


def examine(entry: Entry, server: Server) -> Iterator[Result]:
    if entry.fault:
        status, message, traceback = entry.fault
        yield Result(entry.label, "fault" if status == "error" else status, message, traceback)
        return
    server.ask("preload", entry.info.imports)
    for kind in entry.info.models:
        problems = examples(kind, entry.info.tasks)
        exam, (first, *others) = _Exam(entry, server), problems.values()
        steps = {about: partial(exam.right_answer, problem) for about, problem in problems.items()}
        steps["repeated fits"] = partial(exam.repeatable, first, others)
        for about, step in steps.items():
            subject = f"{entry.label}, {kind}, {about}"
            try:
                message = step()
                yield Result(subject, "fault" if message else "ok", message)
            except Fault as fault:
                status = "skipped" if fault.status == "skipped" else "fault"
                details = anonymous(fault.traceback, [entry.source.root])
                yield Result(subject, status, fault.message, details)
                break  # the other problems would only say it again


@dataclass(frozen=True)
class _Exam:
    """Each check returns what is wrong, or nothing."""

    entry: Entry
    server: Server

    def right_answer(self, problem: Problem) -> str:
        judge = Judge(problem)
        with self._worker() as worker:
            for params in self._efforts():
                outcome = self._fit(worker, problem, params)
                verdict = judge.verdict(outcome.values)
                if verdict.status != "short" or outcome.cut:
                    break
            if worker.ask("audit", timeout=_TIMEOUT_S)[0].changed_input:
                return "changes its input: it wrote to problem.X or problem.y; work on a copy"
        if verdict.status == "ok":
            return ""
        if not isinstance(problem, Objective):
            return verdict.message
        advice = f"stops short: it {verdict.message}. Check the gradient, or let it run for longer"
        return diagnose(problem, outcome.values) or advice

    def repeatable(self, problem: Problem, others: list[Problem]) -> str:
        """The answer must depend on the problem and its seed, and on nothing else."""
        with self._worker() as worker:
            fresh = self._fit(worker, problem)
        if fresh.cut:  # where the clock stops it varies
            return ""
        with self._worker() as worker:
            if not _same(fresh, self._fit(worker, problem)):
                return _UNSEEDED
            if not _same(fresh, self._fit(worker, problem)):
                return _STATE
        with self._worker() as worker:
            try:  # each of these went well in a worker of its own
                for other in others[::-1]:
                    self._fit(worker, other)
                if not _same(fresh, self._fit(worker, problem)):
                    return _STATE
            except Fault:
                return _STATE
            if problem.task != "forward" and problem.model == "network":
                reseeded = self._fit(worker, replace(problem, seed=1))
                return _FIXED_SEED if fresh.values.any() and _same(fresh, reseeded) else ""
        return ""

    def _efforts(self) -> list[dict[str, Any]]:
        """The defaults, and then more effort: a loose default is no mistake."""
        effort = self.entry.info.effort
        if not effort or effort in self.entry.params:
            return [{}]
        start = self.entry.info.defaults[effort]
        factors = (10, 100) if isinstance(start, int) else (1e-2, 1e-4, 1e-7)
        return [{}, *({effort: start * factor} for factor in factors)]

    def _worker(self) -> Worker:
        worker = Worker(self.server)
        worker.ask("load", self.entry.source, self.entry.index, timeout=IMPORT_TIMEOUT_S)
        return worker

    def _fit(self, worker: Worker, problem: Problem, params: Any = None) -> Outcome:
        worker.ask("hold", Workload(problem), timeout=_TIMEOUT_S)
        params = self.entry.params | (params or {})
        spare = compiling_s(self.entry)
        request = "probe", params, _BUDGET_S + spare, False
        outcome: Outcome = worker.ask(*request, timeout=_TIMEOUT_S + spare)[0]
        return outcome


def _same(a: Outcome, b: Outcome) -> bool:
    return b.cut or np.allclose(a.values, b.values, rtol=1e-10, atol=1e-12, equal_nan=True)
