"""A saved run, as pandas tables."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from .records import Comparison, Manifest, Point, Sample
from .results import Row, curve_rows, result_rows, sample_rows
from .saved import read_saved, write_text

_TEXT = {"task", "dataset", "model", "backend", "params", "status", "message", "effort"}
_TEXT |= {"baseline", "worker", "comparison", "label"}
_WHOLE = {"threads", "rows", "features", "seed", "rounds", "round", "calls"}
_OVERVIEW = ["task", "dataset", "model", "label", "status", "rank", "fit_s", "speedup"]
_OVERVIEW += ["predict_s", "peak_mb", "gap", "train_score", "test_score", "message"]


@dataclass(frozen=True, repr=False)
class Run:
    folder: Path
    manifest: Manifest
    comparisons: list[Comparison]

    @cached_property
    def results(self) -> pd.DataFrame:
        """One row for each case."""
        return self._table(result_rows)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """One row for each timing."""
        return self._table(sample_rows, Sample)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """One row for each point of a time-against-quality curve."""
        return self._table(curve_rows, Point)

    def write_tables(self) -> None:
        for name in ("results", "samples", "curves"):
            write_text(self.folder / f"{name}.csv", to_csv(getattr(self, name)))

    def __repr__(self) -> str:
        return str(self.results[_OVERVIEW].to_string(index=False, na_rep=""))

    def _repr_html_(self) -> str:
        return str(self.results[_OVERVIEW].to_html(index=False, na_rep="", float_format="%.4g"))

    def _table(self, rows_of: Callable[[Comparison], Iterable[Row]], record: Any = None) -> Any:
        columns = record and ["comparison", "label", *(field.name for field in fields(record))]
        table = pd.DataFrame([row for c in self.comparisons for row in rows_of(c)], columns=columns)
        return table.astype({name: float for name in table if name not in _TEXT | _WHOLE})


def read(folder: str | os.PathLike[str]) -> Run:
    """Open a saved run."""
    manifest, comparisons = read_saved(Path(folder))
    if not comparisons:
        raise InputError(f"{folder} holds no cases: its run was stopped as it began")
    return Run(Path(folder), manifest, comparisons)


def to_csv(table: pd.DataFrame) -> str:
    """CSV in which a spreadsheet takes no text for a formula."""
    text = table.select_dtypes(exclude="number")
    defused = text.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
    return str(table.assign(**defused).to_csv(index=False, lineterminator="\n"))
