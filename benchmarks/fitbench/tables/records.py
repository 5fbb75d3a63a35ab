"""The saved form of a run. Changing a field here means a new FORMAT, and a migration."""

from dataclasses import dataclass, field
from typing import Any

FORMAT = 1
STATUSES = ("ok", "short", "diverged", "timeout", "error", "skipped")


@dataclass
class Point:
    """A point of the time-against-quality curve."""

    seconds: float
    gap: float | None
    setting: float | None = None  # the effort of a whole fit; None for a checkpoint within one


@dataclass
class Sample:
    """One timing: mean seconds for each call, over a batch of calls."""

    round: int
    calls: int
    fit_s: float | None
    predict_s: float | None
    pace_s: float | None = None  # a fixed loop, timed just after: how fast the machine was

    @property
    def seconds(self) -> float:
        """The time that is ranked. A `forward` case has no fit."""
        return self.fit_s or self.predict_s or 0.0


@dataclass
class Case:
    """One backend, with its parameters, on one problem."""

    backend: str
    params: str = ""
    key: str = ""  # a hash of the data, settings and code; empty if it must never be reused
    stage: str = "planned"  # then "searched", when only the timed rounds are left, then "done"
    status: str = "skipped"
    message: str = "the run ended before this case"
    effort: str | None = None  # the parameter that the harness turned
    setting: float | None = None  # its cheapest value that met the target, or else its best
    cut: bool = False  # the budget ended the fit
    objective: float | None = None
    gap: float | None = None
    train_score: float | None = None
    test_score: float | None = None
    peak_mb: float | None = None
    single_s: float | None = None  # the search's one fit at `setting`
    first_call_s: float | None = None
    default_s: float | None = None
    default_gap: float | None = None
    busy_s: float = 0.0  # all the time spent inside the backend's calls
    samples: list[Sample] = field(default_factory=list)
    curve: list[Point] = field(default_factory=list)
    confusion: list[list[int]] | None = None  # [true][predicted]; held-out rows if there are any
    exhibits: dict[str, Any] = field(default_factory=dict)  # see harness/exhibits.py
    libraries: dict[str, str] = field(default_factory=dict)  # versions of what it imported
    traceback: str = ""
    output: str = ""  # the end of what the backend printed, warnings included

    @property
    def label(self) -> str:
        return f"{self.backend}[{self.params}]" if self.params else self.backend


@dataclass
class Comparison:
    """All backends on one problem: the unit that is timed together and ranked."""

    id: str
    task: str
    dataset: str
    model: str
    rows: int
    features: int
    l2: float
    intercept: bool
    threads: int
    seed: int
    data_hash: str
    budget_s: float
    timeout_s: float
    description: str = ""  # what was read
    notes: list[str] = field(default_factory=list)  # on the data
    credit: str = ""
    classes: list[str] = field(default_factory=list)
    held_out: str = "none"  # or "split" (a seeded 20%) or "given" (test data)
    target: float | None = None  # the reference objective
    tolerance: float | None = None  # the largest gap that meets the target
    worker: str = "local"
    environment: dict[str, Any] = field(default_factory=dict)  # of the machine that measured it
    exhibits: dict[str, Any] = field(default_factory=dict)  # see harness/exhibits.py
    cases: list[Case] = field(default_factory=list)


@dataclass
class Manifest:
    """run.json."""

    format: int
    fitbench: str
    created: str
    command: str
    settings: dict[str, Any]
    environment: dict[str, Any]
    comparisons: list[dict[str, Any]]  # the id of each, with its data hash, threads and seed
    warnings: list[str] = field(default_factory=list)
    wall_s: float | None = None
