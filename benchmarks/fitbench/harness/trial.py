"""Takes one case from its first call to its last timed round."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..inputs.dataset import Dataset
from ..problems.base import Array, Objective
from ..tables.records import Case, Point
from . import exhibits
from .environment import anonymous
from .job import Entry, Job
from .judge import Judge, Verdict, finite, predictions
from .processes import Fault, Server, Worker
from .search import Attempt, Dial, best, search
from .worker import Audit, Outcome, Workload

IMPORT_TIMEOUT_S = 60.0
_SLOW_S = 0.3


def compiling_s(entry: Entry) -> float:
    """The extra time for a call in which this backend may compile."""
    return IMPORT_TIMEOUT_S * entry.info.compiles


@dataclass(frozen=True)
class Bench:
    """What the cases of one comparison share."""

    job: Job
    data: Dataset
    workload: Workload
    judge: Judge
    server: Server


@dataclass(frozen=True)
class Fit:
    outcome: Outcome
    verdict: Verdict
    checkpoints: list[tuple[float, Array]]


class Trial:
    """Fills in `case`. No method raises for anything that the backend does."""

    def __init__(self, bench: Bench, entry: Entry, case: Case) -> None:
        self.bench, self.entry, self.case = bench, entry, case
        self.record = bench.job.record
        self._worker: Worker | None = None
        self._accepted = b""  # the last answer that was judged to be as good as recorded
        self._misses = 0
        self._aside = ""  # what went wrong at another setting

    def search(self) -> None:
        """Find the setting to time, and record its quality."""
        with self._recording_faults():
            if self.entry.fault:
                raise Fault(*self.entry.fault)
            first = self._fit(None, again=False)
            self.case.first_call_s = first.outcome.seconds
            default = self._fit(None) if self._worth_repeating(first.outcome) else first
            chosen, later = self._turn_effort(default)
            # A slow first call stands for the defaults, unless it turns out to be the odd one.
            if default is first and not first.outcome.cut:
                nearest_s = later[0].outcome.seconds if later else 0
                if chosen is first or first.outcome.seconds > 1.5 * nearest_s:
                    default = self._fit(None)
                    chosen = default if chosen is first else chosen
            self.case.default_s, self.case.default_gap = (
                default.outcome.seconds,
                default.verdict.gap,
            )
            self._audit(chosen)
            self._record(chosen)
            timed = self.case.status == "ok" or (self.case.status == "short" and not self.case.cut)
            self.case.stage = "searched" if timed else "done"
        if self.case.stage == "done":
            self.close()

    def sample(self, round: int) -> None:
        """Time one batch. A fit that misses the target, where the search's met it, is not kept."""
        with self._recording_faults():
            params = self.params(self.case.setting)
            if not (self._worker and self._worker.alive):  # resumed, so not yet warm
                self._ask("sample", params, round, spare=compiling_s(self.entry))
            sample, values = self._ask("sample", params, round, spare=self.case.single_s)
            if self.case.status == "ok" and values.tobytes() != self._accepted:
                if self.bench.judge.verdict(values).status != "ok":
                    self._misses += 1
                    return
                self._accepted = values.tobytes()
            self.case.samples.append(sample)

    def finish(self) -> None:
        if self.case.status == "ok" and self._misses > len(self.case.samples):
            self.case.status = "short"
            self.case.message = "met the target once, but missed it in most of the timed fits"
        self.case.stage = "done"

    def close(self) -> None:
        if self._worker:
            self.case.output = self._anonymous(self._worker.output)
            self._worker.close()

    def _worth_repeating(self, first: Outcome) -> bool:
        """Whether a second call is cheap, or compiling may be what used up the budget."""
        if first.cut:
            return first.uses < 50
        return not _SLOW_S < first.seconds < self.record.budget_s

    def _turn_effort(self, default: Fit) -> tuple[Fit, list[Fit]]:
        """The fit to time, and all those that the search added."""
        effort = self.entry.info.effort
        if not effort or effort in self.entry.params or self.bench.judge.target is None:
            return default, []
        start = self.entry.info.defaults[effort]
        is_count = isinstance(start, int)
        # A convex gap falls with the square of a tolerance, and exponentially with a count.
        dial = Dial(is_count, slope=2 if not is_count or self.record.model == "network" else 14)
        fits: dict[Attempt, Fit] = {}

        def note(setting: float, fit: Fit) -> Attempt:
            outcome, verdict = fit.outcome, fit.verdict
            if is_count and outcome.count:
                setting = min(setting, outcome.count)
            met = verdict.status == "ok"
            last = verdict.status == "diverged" or self._over_budget(outcome)
            attempt = Attempt(setting, outcome.seconds, met, verdict.distance, last, outcome.uses)
            fits[attempt] = fit
            return attempt

        def attempt(setting: float) -> Attempt:
            try:
                return note(setting, self._fit(setting))
            except Fault as fault:
                # We chose this setting. Too slow at it, or unable to start, is no fault of theirs.
                too_loose = not fault.fatal and any(known.met for known in fits)
                if fault.status != "timeout" and not too_loose:
                    fault.message += f" (at {effort}={setting:g})"
                    raise
                self._aside = f"at {effort}={setting:g}: {fault.message}"
                self.case.traceback = self._anonymous(fault.traceback)
                return Attempt(setting, np.inf, False, np.inf, last=True)

        chosen = best(dial, search(dial, note(start, default), attempt))
        self.case.effort, self.case.setting = effort, chosen.setting
        if not chosen.met and any(self._over_budget(fit.outcome) for fit in fits.values()):
            self._aside = self._aside or self._budget_note()
        self.case.curve = [Point(a.seconds, fit.verdict.gap, a.setting) for a, fit in fits.items()]
        return fits[chosen], list(fits.values())[1:]

    def _fit(self, setting: float | None, again: bool = True) -> Fit:
        if again and not (self._worker and self._worker.alive):  # killed at a dearer setting
            self._fit(setting, again=False)
        checkpoints: list[tuple[float, Array]] = []
        # A first call that was cut would leave the rest of its compiling to the second.
        spare = 0 if again else compiling_s(self.entry)
        request = ("probe", self.params(setting), self.record.budget_s + spare, again)
        outcome = self._ask(*request, spare=spare, on_checkpoint=checkpoints.append)
        return Fit(outcome, self.bench.judge.verdict(outcome.values), checkpoints)

    def _audit(self, fit: Fit) -> None:
        audit: Audit = self._ask("audit", spare=IMPORT_TIMEOUT_S)
        self.case.libraries = audit.libraries
        if audit.unknown_code:
            self.case.key = ""
        if audit.changed_input:
            raise Fault("error", "changes its input: it wrote to problem.X or problem.y")
        limit, used = self.record.threads, max((p["threads"] for p in audit.pools), default=0)
        if fit.outcome.seconds > 0.05:  # this also sees threads that belong to no known pool
            used = max(used, round(fit.outcome.cores_used))
        if used > limit:
            raise Fault("error", f"used {used} threads where the limit is {limit} (--threads)")

    def _record(self, fit: Fit) -> None:
        case, outcome, verdict, judge = self.case, fit.outcome, fit.verdict, self.bench.judge
        cause = self._aside
        if outcome.cut and verdict.status == "short":
            cause = self._budget_note()
        case.status, case.cut = verdict.status, outcome.cut
        case.message = "; ".join(filter(None, [verdict.message, self._anonymous(cause)]))
        case.objective, case.gap = verdict.objective, verdict.gap
        if verdict.status == "diverged":
            return
        case.single_s, case.peak_mb = outcome.seconds, outcome.peak_mb
        self._accepted = outcome.values.tobytes()
        case.curve = case.curve or [Point(outcome.seconds, verdict.gap)]
        for seconds, weights in fit.checkpoints:
            case.curve.append(Point(seconds * outcome.warm_share, judge.verdict(weights).gap))
        case.curve = sorted((p for p in case.curve if p.gap is not None), key=lambda p: p.seconds)
        path = [weights for _, weights in fit.checkpoints if np.isfinite(weights).all()]
        case.exhibits = exhibits.of_weights(self.bench.data, judge.problem, [*path, outcome.values])
        self._score(outcome.values)

    def _score(self, values: Array) -> None:
        case, workload = self.case, self.bench.workload
        shown, predicted = workload.problem, predictions(workload.problem, values)
        case.train_score = finite(shown.score(predicted))
        if workload.test:
            if not (workload.train is workload.problem and isinstance(shown, Objective)):
                spare = compiling_s(self.entry)  # other rows may need other code
                request = "held_out", self._held_out_params(), self.record.budget_s + spare
                values = self._ask(*request, spare=spare)
            if np.isfinite(values).all():
                shown, predicted = workload.test, predictions(workload.test, values)
                with np.errstate(all="ignore"):
                    case.test_score = finite(shown.score(predicted))
        case.confusion = exhibits.confusion(shown, predicted)
        case.exhibits |= exhibits.of_mistakes(self.bench.data, shown, predicted)

    def _over_budget(self, outcome: Outcome) -> bool:
        return outcome.cut or outcome.seconds > self.record.budget_s

    def _budget_note(self) -> str:
        return f"stopped by the time budget of {self.record.budget_s:.3g} s (--budget)"

    def _held_out_params(self) -> dict[str, Any]:
        """A loose tolerance can reach the optimum by luck, which other rows will not repeat."""
        effort, setting = self.case.effort, self.case.setting
        if effort and isinstance(setting, float) and self.record.model != "network":
            setting = min(setting, self.entry.info.defaults[effort])
        return self.params(setting)

    def params(self, setting: float | None) -> dict[str, Any]:
        """The backend's parameters with its effort at `setting`."""
        effort = self.entry.info.effort
        return self.entry.params | ({effort: setting} if effort and setting else {})

    def _ask(self, request: str, *args: Any, spare: float | None = 0, **options: Any) -> Any:
        timeout = self.record.timeout_s
        if not (self._worker and self._worker.alive):
            self._worker = Worker(self.bench.server, self.bench.job.memory_mb)
            load = ("load", self.entry.source, self.entry.index)
            self._worker.ask(*load, timeout=max(timeout, IMPORT_TIMEOUT_S))
        result, busy_s = self._worker.ask(request, *args, timeout=timeout + (spare or 0), **options)
        self.case.busy_s += busy_s
        return result

    @contextmanager
    def _recording_faults(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            # Figures from before the fault would pass for a result.
            blank = Case(self.case.backend, self.case.params, self.case.key, stage="done")
            vars(self.case).update(vars(replace(blank, busy_s=self.case.busy_s)))
            self.case.status = fault.status
            self.case.message = " ".join(self._anonymous(fault.message).split())[:500]
            self.case.traceback = self._anonymous(fault.traceback)[-8000:]
            self.close()

    def _anonymous(self, text: str) -> str:
        return anonymous(text, [self.entry.source.root])
