"""The end of a report: failures in detail, the method, the environment and the raw tables."""

from collections.abc import Iterator
from typing import Any

from ..tables.run import Run, to_csv
from .content import Block, Code, Details, Download, Finding, Findings, Heading, Table, Text
from .outline import Section, grouped
from .wording import counted, listed, shortened

_MOST_TRACEBACKS = 20
_CARRIED_BYTES = 500_000  # of CSV inside the page, which has to stay small enough to mail
_TABLES = {
    "results": "one row for each case",
    "curves": "one row for each point of a time-against-quality curve",
    "samples": "one row for each timing",
}
_METHOD = {
    "Equal quality": (
        "A backend only fits. The harness scores what it returns, in float64, and ranks only "
        "whole fits that meet the target. The gap is the objective’s distance above the target, "
        "relative to it; for a forward pass, it is the share of labels that differ."
    ),
    "Effort": (
        "Where a backend has a tolerance or an iteration count, the harness searches for the "
        "cheapest value that meets the target. The tables give that value beside its name."
    ),
    "Time": (
        "All of a backend’s work is on the clock, casts and copies included; imports and the "
        "first call are not. Each runs in its own process, and those of one comparison take "
        "turns in shuffled rounds, so that drift hits all alike. Times are medians."
    ),
    "Intervals and ties": (
        "Intervals are 95%. A speed-up’s interval comes from the ratios within each round, where "
        "drift cancels. Backends share a rank (=) with the fastest one that they cannot be "
        "told apart from. The baseline is the fastest ranked backend other than tuned, "
        "fitbench’s own. Intervals cover this run’s noise, not other machines or other data."
    ),
    "Memory": "The most that one fit added to its process’s resident memory. Linux only.",
    "Scores": (
        "The training score is that of the timed fit, on all rows. The held-out score comes from "
        "the test data if there is any, or else from a second fit that leaves out a seeded 20%."
    ),
}


def appendix(run: Run, sections: list[Section]) -> Iterator[Block]:
    yield from _failures(sections)
    yield Heading("How this was measured", anchor="method")
    yield Findings([Finding(*item) for item in _METHOD.items()])
    yield Heading("Environment", 3)
    yield _environment(run)
    yield Heading("Repeat this run", 3)
    yield Code(run.manifest.command)
    yield Heading("Tables as CSV", 3)
    room = _CARRIED_BYTES
    for name, about in _TABLES.items():
        text = to_csv(getattr(run, name))
        room -= len(text.encode(errors="replace"))
        yield Download(f"{name}.csv", about, text if room >= 0 else None)


def _failures(sections: list[Section]) -> Iterator[Block]:
    cases = [
        (f"{case.label} on {topic.place_of(contest)}", case)
        for section in sections
        for topic in section.topics
        for contest in topic.contests
        for case in contest.comparison.cases
        if case.traceback or (case.output.strip() and case.status != "ok")
    ]
    alike = list(grouped(cases, lambda pair: pair[1].traceback or pair[1].output).values())
    if alike:
        yield Heading("Tracebacks and output", anchor="tracebacks")
    for (place, case), *others in alike[:_MOST_TRACEBACKS]:
        also = f", and {counted(len(others), 'more case')}" if others else ""
        texts = [Code(text[-8000:]) for text in (case.traceback, case.output) if text.strip()]
        yield Details(f"{place}{also}: {shortened(case.message) or case.status}", texts)
    if left := len(alike[_MOST_TRACEBACKS:]):
        yield Text(f"Another {left} are in the run’s comparisons/ folder.", "aside")


def _environment(run: Run) -> Table:
    here = run.manifest.environment
    threads = listed(map(str, sorted({record.threads for record in run.comparisons})), 8)
    facts = _facts(here) | {"Threads for each fit": threads}
    remote = [record for record in run.comparisons if record.worker != "local"]
    for worker, (record, *_) in grouped(remote, lambda record: record.worker).items():
        differences = [v for name, v in _facts(record.environment).items() if v != facts[name]]
        facts[f"Worker {worker}"] = "; ".join(filter(None, differences)) or "the same"
    return Table.plain(["Part", "Details"], [pair for pair in facts.items() if pair[1]])


def _facts(environment: dict[str, Any]) -> dict[str, str]:
    if not environment:  # the comparison never reached a worker
        return dict.fromkeys(["Machine", "System", "BLAS", "Packages"], "")
    machine = [environment["cpu"], counted(environment["cores"], "core")]
    packages = sorted(environment["packages"].items())
    return {
        "Machine": ", ".join([*machine, f"{environment['memory_gb']} GB"]),
        "System": f"{environment['os']}, {environment['python']}",
        "BLAS": ", ".join(environment["blas"]),
        "Packages": ", ".join(f"{name} {version}" for name, version in packages),
    }
