"""What the commands print."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from ..harness.job import Job
from ..harness.plan import longest_s
from ..report import numbers
from ..tables.records import Case, Comparison

if TYPE_CHECKING:
    from ..tables.run import Run


def say(text: str = "") -> None:
    click.echo(_printable(text))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name in header:
        grid.add_column(name, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(_printable(str(cell))) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else 150
    console.print(grid)


class Progress:
    """One line for each case. Nothing is animated: a spinner would compete with the timing."""

    def __init__(self) -> None:
        self._announced: set[str] = set()

    def __call__(self, comparison: Comparison, case: Case | None) -> None:
        lines = [f"{comparison.dataset}: {comparison.description}", *comparison.notes]
        for line in [*lines, f"{_title(comparison)}: measuring"]:
            if line not in self._announced:
                self._announced.add(line)
                say(line)
        if case:
            took = numbers.seconds(case.single_s) if case.single_s else ""
            say(f"  {case.status:8} {case.label} {took}")


def show_plan(jobs: list[Job], warnings: list[str]) -> None:
    for job in jobs:
        say(f"{_title(job.record)}; budget {job.record.budget_s:.3g} s a fit")
        for case in job.record.cases:
            say(f"  {case.label}")
    cases = sum(len(job.entries) for job in jobs)
    within_budget = math.ceil(sum(longest_s(job, job.record.budget_s) for job in jobs) / 60)
    until_killed = math.ceil(sum(longest_s(job, job.record.timeout_s) for job in jobs) / 60)
    say(f"{cases} cases in {len(jobs)} comparisons.")
    say(f"At most {within_budget:,} min if every fit used up its budget,")
    say(f"and {until_killed:,} min if every call ran until its timeout.")
    for warning in warnings:
        say(f"Warning: {warning}")


def show_run(run: "Run") -> None:
    from ..report.findings import findings

    by_comparison = dict(list(run.results.groupby("comparison")))
    for comparison in run.comparisons:
        rows = list(by_comparison[comparison.id].itertuples())
        say()
        say(
            _title(comparison) + (f"; speed-up over {rows[0].baseline}" if rows[0].baseline else "")
        )
        timed = "predict" if comparison.task == "forward" else "fit"
        header = ["#", "backend", "status", timed, "speed-up", "gap", "train", "test"]
        table(header, map(_cells, rows))
        for row in rows:
            if row.message:
                say(f"{row.label}: {row.message}")
    say()
    for line in [*findings(run), *(f"Warning: {warning}" for warning in run.manifest.warnings)]:
        say(line)
    say(f"Report: {run.folder / 'report.html'}")


def _cells(row: Any) -> list[str]:
    speedup = numbers.times(row.speedup)
    if row.speedup_lo < row.speedup_hi:
        speedup += f" ({row.speedup_lo:.3g}–{row.speedup_hi:.3g})"
    return [
        "" if math.isnan(row.rank) else f"{row.rank:.0f}",
        row.label,
        row.status,
        numbers.seconds(row.predict_s if row.task == "forward" else row.fit_s),
        speedup,
        numbers.gap(row.gap),
        numbers.score(row.train_score, row.task),
        numbers.score(row.test_score, row.task),
    ]


def _title(c: Comparison) -> str:
    penalty = f", λ = {c.l2:g}" if c.task != "forward" and c.model != "other" else ""
    extras = f", {c.threads} threads" * (c.threads > 1) + f", seed {c.seed}" * (c.seed > 0)
    return f"{c.task}, {c.model}, {c.dataset} ({c.rows:,}×{c.features:,}){penalty}{extras}"


def _printable(text: str) -> str:
    """Users' text cannot move the cursor or change colours."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
