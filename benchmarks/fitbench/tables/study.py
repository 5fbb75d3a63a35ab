"""Tables that span comparisons: sweeps of one setting, and summaries over many problems.

Each function takes rows of `cases(run)` that share a task and a model.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .results import OURS
from .run import Run

SIZES = ("rows", "features")
SWEPT = (*SIZES, "l2", "threads")
LEAST_MB = 0.1  # memory is counted in pages, so that less is mostly chance


class Change(NamedTuple):
    """Between two neighbouring values of a setting, the lead passes to another backend."""

    before: float
    after: float
    loser: str
    winner: str


def cases(run: Run) -> pd.DataFrame:
    """The results, with the ranked time, whatever the task, as `seconds`, `lo` and `hi`."""
    table = run.results
    fitted = table.task != "forward"
    return table.assign(
        seconds=table.fit_s.where(fitted, table.predict_s),
        lo=table.fit_lo_s.where(fitted, table.predict_lo_s),
        hi=table.fit_hi_s.where(fitted, table.predict_hi_s),
        budget_s=table.comparison.map({c.id: c.budget_s for c in run.comparisons}),
        intercept=table.comparison.map({c.id: c.intercept for c in run.comparisons}),
    )


def l2_follows_rows(table: pd.DataFrame) -> bool:
    """A network's default λ depends on the number of rows, and is then no setting of its own."""
    return bool(table.model.iloc[0] == "network" and table.groupby("rows").l2.nunique().max() == 1)


def held_settings(table: pd.DataFrame, setting: str) -> list[str]:
    """The settings that must stay the same while this one is swept."""
    free = {setting, "l2"} if setting == "rows" and l2_follows_rows(table) else {setting}
    return [name for name in (*SWEPT, "intercept") if name not in free]


def sweep(table: pd.DataFrame, setting: str) -> pd.DataFrame:
    """The cases of one dataset's longest sweep of a setting: of equals, that on the most data.

    Empty if the setting never varies while the others stand still.
    """
    if table[setting].nunique() < 2:
        return table.iloc[:0]
    slices = (part for _, part in table.groupby(held_settings(table, setting), sort=False))
    best = max(slices, key=lambda part: (part[setting].nunique(), max(part.rows * part.features)))
    return best if best[setting].nunique() > 1 else table.iloc[:0]


def medians(swept: pd.DataFrame, setting: str, column: str) -> pd.DataFrame:
    """The median over seeds, by setting and backend. NaN where any seed missed the target."""
    ran = swept[swept.status != "skipped"]
    values = ran[column].where(ran.status == "ok").groupby([ran[setting], ran.label])
    return values.median().where(values.count() == values.size()).unstack()


def exponent(values: pd.Series, least: float = 0) -> float:
    """k in value ∝ sizeᵏ, by least squares on logarithms. Values under `least` are left out."""
    known = values[values > least]
    if len(known) < 2:
        return np.nan
    return float(np.polyfit(np.log(known.index.to_numpy(float)), np.log(known.to_numpy()), 1)[0])


def winner_changes(swept: pd.DataFrame, setting: str) -> list[Change]:
    """A leader keeps its lead for as long as it ties, so that noise is no change."""
    seconds, ranks = (medians(swept, setting, column) for column in ("seconds", "rank"))
    changes: list[Change] = []
    leaders: list[str] = []
    before = np.nan
    for value, row in seconds.where(ranks.notna()).dropna(how="all").iterrows():
        places = ranks.loc[value]
        ahead = [label for label in row.dropna().sort_values().index if places[label] < 2]
        if not ahead:  # the seeds disagree
            continue
        still = [label for label in leaders if label in ahead]
        if leaders and not still:
            changes.append(Change(before, value, leaders[0], ahead[0]))
        leaders, before = still or ahead, value
    return changes


def slowdowns(table: pd.DataFrame) -> pd.DataFrame:
    """Time over the best time, by problem and backend: inf for a failure, NaN if it did not run."""
    ran = _contenders(table)
    seconds = _by_problem(ran, ran.seconds.where(ran.status == "ok", np.inf))
    best = seconds.min(axis=1)
    return seconds.div(best.where(np.isfinite(best), 1), axis=0)


def summary(table: pd.DataFrame, baseline: str = "") -> pd.DataFrame:
    """For each backend, best first: problems `ran`, `met` and `won`, and `speedup` over `baseline`.

    The speed-up is a geometric mean over the problems that both ran and that some backend
    solved. A failure is charged the time budget, or the slowest success if that took longer.
    The baseline is by default the best peer among those that ran the most problems.
    """
    ran = _contenders(table)
    met = ran.status == "ok"
    counts = pd.DataFrame({"ran": 1, "met": met, "won": ran["rank"] == 1}).groupby(ran.label).sum()
    if not met.any():
        return counts.assign(speedup=np.nan, baseline="")
    slowest = ran.seconds.where(met).groupby(ran.comparison).transform("max")
    charged = ran.seconds.where(met, np.maximum(slowest, ran.budget_s))
    logs = _by_problem(ran, np.log(charged))
    standing = pd.DataFrame(
        {
            "ours": ran.groupby("label").backend.first() == OURS,
            "absent": logs.isna().sum(),
            "behind": logs.sub(logs.min(axis=1), axis=0).mean(),
        }
    )[counts.met > 0]
    baseline = baseline or standing.sort_values(list(standing)).index[0]
    speedup = np.exp(logs.rsub(logs[baseline], axis=0).mean())
    ranked = counts.assign(speedup=speedup.where(counts.met > 0), baseline=baseline)
    # Speed-ups over different sets of problems cannot be ordered; distances from the fastest can.
    return ranked.loc[standing.behind.reindex(ranked.index).sort_values(kind="stable").index]


def seed_spread(table: pd.DataFrame) -> pd.DataFrame:
    """The held-out score's `median`, `min`, `max` and `count` over seeds, best first.

    Of one dataset, at the largest setting that has the most seeds.
    """
    swept = sweep(table[table.test_score.notna()], "seed")
    spread = swept.groupby("label").test_score.agg(["median", "min", "max", "count"])
    return spread.sort_values("median", ascending=False, kind="stable")


def _contenders(table: pd.DataFrame) -> pd.DataFrame:
    """Without what was skipped, or met the target but was never timed in rounds."""
    return table[table["rank"].notna() | ~table.status.isin(["ok", "skipped"])]


def _by_problem(table: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    return table.assign(value=values).pivot(index="comparison", columns="label", values="value")
