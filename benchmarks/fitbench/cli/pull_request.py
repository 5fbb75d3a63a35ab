"""The output of `compare`: Markdown that fits a pull request."""

from collections import Counter

from ..report import markdown, numbers
from ..tables.compare import REGRESSIONS, Change
from ..tables.records import Case
from ..tables.results import timing

_MOST_ROWS = 50
_HEADER = ["Change", "Problem", "Backend", "Old", "New", "New ÷ old (95% interval)", "Note"]


def as_markdown(changes: list[Change], differences: list[str], noise_percent: float) -> str:
    counts = Counter(change.kind for change in changes)
    regressions = sum(counts[kind] for kind in REGRESSIONS)
    headline = f"{regressions or 'No'} regression{'' if regressions == 1 else 's'}"
    tally = ", ".join(f"{count} {kind}" for kind, count in counts.items())
    parts = [f"**{headline}.** Cases: {tally}. Allowing for {noise_percent:g}% noise between runs."]
    if differences:
        parts.append("The environments differ, so a change may not be the code's:")
        parts.append("\n".join(f"- {markdown.escape(line)}" for line in differences))
    if shown := [change for change in changes if change.kind != "same"]:
        parts.append(markdown.table(_HEADER, [_row(change) for change in shown[:_MOST_ROWS]]))
    if len(shown) > _MOST_ROWS:
        parts.append(f"And {len(shown) - _MOST_ROWS} more.")
    return "\n\n".join(part.strip() for part in parts)


def _row(change: Change) -> list[str]:
    value, lo, hi = change.slowdown
    ratio = f"{value:.2f} ({lo:.2f} to {hi:.2f})" if lo > 0 else ""
    states = _state(change.old), _state(change.new)
    return [change.kind, change.problem, change.label, *states, ratio, change.detail[:120]]


def _state(case: Case | None) -> str:
    if case is None:
        return ""
    return numbers.seconds(timing(case).value) if case.status == "ok" else case.status
