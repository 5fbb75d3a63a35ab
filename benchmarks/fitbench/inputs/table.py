"""What every reader gives: columns of numbers or words, with no meaning attached yet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from unicodedata import normalize

import numpy as np

from ..errors import InputError
from ..problems.base import Array
from . import cells
from .wording import quoted

# Short text is read, and compared, as fast as the numbers that share its bytes.
PACKED = {np.dtype("S4"): np.uint32, np.dtype("S8"): np.uint64}
_USUAL_WORDS = 1000  # a hash table for all the rows would not stay in the cache


@dataclass(frozen=True, eq=False)
class Column:
    values: Any  # a NumPy array, or a pandas array
    mark: str | None = None  # the decimal mark of its words, where the file shows it
    categorical: bool = False  # by its type in a DataFrame or a Parquet file

    @property
    def typed(self) -> bool:
        """Whether the reader has already made numbers of it."""
        return isinstance(self.values, np.ndarray) and self.values.dtype.kind in "biuf"

    @cached_property
    def distinct(self) -> tuple[list[Any], Array]:
        """The distinct values, and each row's position among them. "" is an empty cell."""
        if self.typed:
            found, codes = np.unique(self.values, return_inverse=True)
            return ["" if value != value else value for value in found.tolist()], codes
        import pandas as pd

        packed = isinstance(self.values, np.ndarray) and PACKED.get(self.values.dtype)
        try:
            keys = self.values.view(packed) if packed else self.values
            codes, found = pd.factorize(keys, size_hint=_USUAL_WORDS)
        except (TypeError, NotImplementedError):  # lists or records in the cells
            codes, found = pd.factorize(np.array([str(value) for value in self.values], object))
        found = found.view(self.values.dtype) if packed else found
        words = [self._spell(value) for value in found.tolist()]
        return ([*words, ""], codes % (len(words) + 1)) if (codes < 0).any() else (words, codes)

    @cached_property
    def numbers(self) -> Array:
        """Each row's number, or NaN."""
        return self.values if self.typed else self.distinct_numbers[self.distinct[1]]

    @cached_property
    def sizes(self) -> Array:
        """The number of rows with each distinct value."""
        return np.bincount(self.distinct[1])

    @cached_property
    def distinct_numbers(self) -> Array:
        """The number that each distinct word spells, or NaN."""
        words = self.distinct[0]
        mark = self.mark or cells.decimal_mark(words)
        # With no mark to go by, 1,234 is left unread, and is refused with its row.
        unread = [mark is None and cells.is_ambiguous(word, ",") for word in words]
        return np.where(unread, np.nan, [cells.to_number(w, mark or ".") for w in words])

    @cached_property
    def numeric(self) -> bool:
        """Whether it is meant to hold numbers, whatever else has strayed into it."""
        if self.typed:
            return True
        words = self.distinct[0]
        amounts = self.sizes[[cells.is_quantity(word) for word in words]]
        others = self.sizes[[cells.is_word(word) for word in words]]
        return bool(amounts.sum() >= others.sum() or len(amounts) > len(others))

    @property
    def empty(self) -> Array:
        """A mask of the empty cells."""
        if self.typed:
            return np.isnan(self.values)
        return self.rows_with([word == "" for word in self.distinct[0]])

    def rows_with(self, chosen: list[bool]) -> Array:
        """A mask of the rows whose distinct value is chosen."""
        codes = self.distinct[1]
        return np.array(chosen).take(codes) if any(chosen) else np.zeros(len(codes), bool)

    def text(self, row: int) -> str:
        if self.typed:
            return str(self.values[row]).replace("nan", "")
        words, codes = replace(self, values=self.values[[row]]).distinct
        return str(words[codes[0]])

    def _spell(self, value: Any) -> str:
        if isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
        if isinstance(value, float):  # pandas mixes floats with words in a long column
            return str(value).replace(".", self.mark or ".")
        text = normalize("NFC", str(value).strip())  # one way to write each accent
        return "" if text in cells.SHEET_ERRORS else text


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    columns: Sequence[Column]
    names: Sequence[str] | None  # None without a header
    rows: Any  # each row's number as its owner sees it, from 1
    target: str | None = None  # set when the target came apart, and is now the last column
    matrix: Any = None  # all the other columns in one array, where they came that way
    notes: tuple[str, ...] = ()
    has_test: bool = False  # the file also holds test rows

    def name(self, column: int) -> str:
        if self.target and column == len(self.columns) - 1:
            return self.target
        return (self.names[column] if self.names else "") or f"column {column + 1}"

    def title(self, column: int) -> str:
        """How a message refers to a column."""
        name = self.name(column)
        return name if name == f"column {column + 1}" else f"column {quoted(name)}"

    def argument(self, column: int) -> str:
        """How a flag refers to a column: by a name that is safe to type, or else by position."""
        name = self.name(column)
        plain = name.isidentifier() and list(self.names or ()).count(name) == 1
        return name if plain else str(column + 1)

    def error(self, row: int, column: int, problem: str) -> InputError:
        return InputError(f"row {self.rows[row]}, {self.title(column)}: {problem}")

    def take(self, rows: Array | slice, *notes: str) -> Self:
        columns = [replace(column, values=column.values[rows]) for column in self.columns]
        notes = self.notes + notes
        return replace(self, columns=columns, rows=self.rows[rows], matrix=None, notes=notes)


def array_of(series: Any) -> Any:
    """The values of a pandas Series, as NumPy's if they are numbers."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufOS":
        return series.to_numpy()
    return series.to_numpy(float, na_value=np.nan) if series.dtype.kind in "iuf" else series.array


def frame_table(frame: Any) -> Table:
    """A pandas DataFrame. Its index is not data."""
    import pandas as pd

    columns = []
    for _, series in frame.items():
        if series.dtype.kind == "c":
            raise InputError(f"column {quoted(series.name)} holds complex numbers")
        categorical = isinstance(series.dtype, pd.CategoricalDtype)
        columns.append(Column(array_of(series), categorical=categorical))
    index = [quoted(name) for name in frame.index.names if name is not None]
    return Table(
        columns=columns,
        names=[str(name).strip() for name in frame.columns],
        rows=np.arange(1, len(frame) + 1),
        notes=tuple(f"Left out the index {name}." for name in index),
    )
