"""What runs inside a worker: the only place where the harness calls a backend.

A worker reports times and raw answers. Scoring is left to the harness, out of a backend's reach.
"""

import faulthandler
import importlib
import importlib.util
import os
import re
import socket
import sys
import time
import timeit
import traceback
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..backends.answer import BadAnswer, as_predictions, as_weights, interpret
from ..backends.interface import Backend, Info
from ..backends.sources import Source
from ..errors import InputError, Skip
from ..problems.base import Array, Objective, OutOfTime, Problem
from ..tables.records import Sample
from . import channel, memory
from .environment import library_folders, thread_pools

# Known to be safe to import once, before the fork; any other library loads in its own worker.
SHARED_LIBRARIES = ("numpy", "scipy", "sklearn")
BATCH_S = 0.005  # shorter calls are repeated until they fill this
_COLD_S = 0.003  # a single call that is shorter says more about the caches than the backend
_ALREADY_LISTED = {*sys.modules, *sys.stdlib_module_names, "sklearn"}


@dataclass(frozen=True)
class Workload:
    problem: Problem
    train: Problem | None = None  # the rows that `test` was held out from
    test: Problem | None = None


@dataclass(frozen=True)
class Outcome:
    """One whole fit."""

    values: Array
    seconds: float
    cores_used: float
    cut: bool  # by the budget
    uses: int  # of the problem's methods: a measure of work that has no noise
    peak_mb: float | None
    count: int | None
    warm_share: float  # `seconds` over the time of the call that sent the checkpoints


@dataclass(frozen=True)
class Audit:
    """What a backend did to its process."""

    pools: list[dict[str, Any]]
    libraries: dict[str, str]
    unknown_code: bool  # it imported a module that is neither installed nor among its files
    changed_input: bool


def serve(link: socket.socket, workload: Workload) -> None:
    faulthandler.enable()
    np.random.seed()  # or every fork would draw the same numbers, and look seeded
    # Bytecode is trusted by size and second, so after a quick edit it could run the old code.
    sys.dont_write_bytecode = True
    warnings.simplefilter("default")
    # The harness judges convergence for itself, and these would only repeat its verdict.
    warnings.filterwarnings("ignore", r"(?is).*(converge|line search|maximum iterations)")
    session, pid = Session(link, workload), os.getpid()
    while True:
        request, args = channel.receive(link)
        try:
            session.busy_s = 0.0
            reply: tuple[str, Any] = ("result", (getattr(session, request)(*args), session.busy_s))
        except Skip as reason:
            reply = ("skipped", (str(reason), ""))
        except BadAnswer as error:  # found after the backend returned, so it has no traceback
            reply = ("error", (str(error), ""))
        except BaseException as error:
            reply = ("error", (_explain(error), traceback.format_exc()))
        if os.getpid() != pid:  # the backend forked, and its child came back too
            return
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        channel.send(link, reply)


class Session:
    """Each public method is a request that the harness can make."""

    source: Source
    backend: Backend

    def __init__(self, link: socket.socket, workload: Workload) -> None:
        self.link, self.workload, self.checksum = link, workload, 0
        self.busy_s = 0.0  # inside the backend's own calls, during this request

    def describe(self, source: Source) -> list[Info]:
        before, infos = set(sys.modules), [backend.info for backend in source.load()]
        # What the file itself imports can be loaded once too, and not again in every worker.
        public = re.compile(rf"({'|'.join(SHARED_LIBRARIES)})\.[a-z]\w*").fullmatch
        shared = tuple(name for name in sys.modules if name not in before and public(name))
        return [
            replace(
                info,
                defaults={key: _plain(value) for key, value in info.defaults.items()},
                imports=info.imports + shared,
            )
            for info in infos
        ]

    def load(self, source: Source, index: int) -> None:
        self.source, self.backend = source, source.load()[index]
        info = self.backend.info
        for module in info.imports:
            if not importlib.util.find_spec(package := module.partition(".")[0]):
                raise Skip(f"needs {package}: {info.install or f'pip install {package}'}")
            importlib.import_module(module)
        if self.workload:
            self.hold(self.workload)

    def hold(self, workload: Workload) -> None:
        self.workload, self.checksum = workload, _checksum(workload)

    def probe(self, params: dict[str, Any], budget: float, again: bool) -> Outcome:
        """One fit, with its memory and checkpoints. With `again`, a short one is timed warm."""
        recorder = _Recorder(self.link, self.workload.problem)
        resident = memory.reset_peak()
        problem = replace(self.workload.problem, on_checkpoint=recorder)
        cpu, recorder.started = time.process_time(), time.perf_counter()
        result, cut, uses = self._fit_within(budget, problem, params)
        wall, cpu = time.perf_counter() - recorder.started, time.process_time() - cpu
        peak_mb = memory.peak_mb_since(resident)
        seconds = cold = wall - recorder.paused
        answer = interpret(problem, result)
        if again and seconds < _COLD_S:
            seconds = min(self._timed_fit(params)[0] for _ in range(3))
        return Outcome(
            answer.values, seconds, cpu / wall, cut, uses, peak_mb, answer.count, seconds / cold
        )

    def held_out(self, params: dict[str, Any], budget: float) -> Array:
        """Fit the training part. Returns the weights, or for `other` the test predictions."""
        train, test = self.workload.train, self.workload.test
        assert train and test
        result, _, _ = self._fit_within(budget, train, params)
        if isinstance(train, Objective):
            return interpret(train, result).values
        return as_predictions(result.predict(test.X), len(test.X))

    def sample(self, params: dict[str, Any], round: int) -> tuple[Sample, Array]:
        """A batch of fits and one of predictions, with the last fit's answer."""
        problem = self.workload.problem
        calls, seconds, result = _batch(lambda: self._timed_fit(params))
        pace_s = min(timeit.repeat("[i * i for i in range(3000)]", number=1, repeat=3))
        answer = interpret(problem, result)
        if not (predict := answer.predict):
            return Sample(round, calls, None, seconds, pace_s), answer.values
        predict_s = _batch(lambda: self._timed(predict, problem.X, {}), BATCH_S / 5)[1]
        return Sample(round, calls, seconds, predict_s, pace_s), answer.values

    def audit(self) -> Audit:
        known = {str(Path(self.source.root or "", name)) for name in self.source.files}
        libraries, unknown_code = {}, False
        for name, module in list(sys.modules.items()):
            names = getattr(module, "__dict__", {})
            file, version = str(names.get("__file__")), names.get("__version__")
            if not file.startswith("/") or name.partition(".")[0] in ("fitbench", "__main__"):
                continue
            if not file.startswith(library_folders()):
                unknown_code |= file not in known
            elif (
                re.fullmatch(r"[a-z]\w*", name)
                and name not in _ALREADY_LISTED
                and isinstance(version, str)
            ):
                libraries[name] = str(version)
        return Audit(
            thread_pools(), libraries, unknown_code, _checksum(self.workload) != self.checksum
        )

    def _fit_within(self, budget: float, problem: Problem, params: Any) -> tuple[Any, bool, int]:
        deadline, uses = time.perf_counter() + budget, 0

        def watch(weights: Any) -> None:
            nonlocal uses
            uses += 1
            if time.perf_counter() > deadline:
                raise OutOfTime(weights)

        try:
            _, result = self._timed(self.backend.function, replace(problem, on_use=watch), params)
        except OutOfTime as stop:
            return stop.weights, True, uses
        return result, False, uses

    def _timed(self, function: Callable[..., Any], argument: Any, params: Any) -> tuple[float, Any]:
        start = time.perf_counter()
        try:
            result = function(argument, **params)
        finally:
            seconds = time.perf_counter() - start
            self.busy_s += seconds
        return seconds, result

    def _timed_fit(self, params: dict[str, Any]) -> tuple[float, Any]:
        # A new problem for each fit, so that nothing cached on it carries over.
        return self._timed(self.backend.function, replace(self.workload.problem), params)


class _Recorder:
    """Sends checkpoints to the harness as they come, with the clock stopped."""

    def __init__(self, link: socket.socket, problem: Any) -> None:
        self.link, self.problem = link, problem
        self.started = self.paused = self.last = 0.0
        self.count = 0

    def __call__(self, weights: Any) -> None:
        now = time.perf_counter()
        elapsed = now - self.started - self.paused
        if self.count < 6 or elapsed > 1.2 * self.last:  # evenly spaced on a log scale
            self.count, self.last = self.count + 1, elapsed
            channel.send(self.link, ("checkpoint", (elapsed, as_weights(self.problem, weights))))
            self.paused += time.perf_counter() - now


def _batch(
    timed_call: Callable[[], tuple[float, Any]], fill_s: float = BATCH_S
) -> tuple[int, float, Any]:
    calls, total, end = 0, 0.0, time.perf_counter() + fill_s
    while not calls or time.perf_counter() < end:
        seconds, result = timed_call()
        calls, total = calls + 1, total + seconds
    return calls, total / calls, result


def _checksum(workload: Workload) -> int:
    arrays = workload.problem.X, workload.problem.y
    return hash(tuple(zlib.adler32(array.data) for array in arrays))


def _explain(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, SystemExit):
        return f"exited with code {error.code}"
    if isinstance(error, MemoryError):
        return f"ran out of memory: {error}"
    if isinstance(error, ValueError) and ("read-only" in str(error) or "WRITEABLE" in str(error)):
        return "changes its input: problem.X and problem.y are read-only, so work on a copy"
    return f"{type(error).__name__}: {error}"


def _plain(value: Any) -> Any:
    """A default that the harness can unpickle without importing the backend's code."""
    return value if type(value) in (bool, int, float, str, type(None)) else repr(value)
