"""The totals and footnotes that people put under a table."""

import re

import numpy as np

from .cells import TOTAL, is_quantity, is_word
from .table import Column, Table
from .wording import quoted

_SUMMARY = re.compile(rf"({TOTAL.pattern}|sum|mean|average|avg):?", re.IGNORECASE)
_SUBTOTAL = re.compile(r"(grand|sub)[- ]?total:?", re.IGNORECASE)
_TOTALS = "a row of totals"
_LONGEST_FOOTER = 10
_FEWEST_TO_SUM = 4


def without_footer(table: Table) -> Table:
    for _ in range(_LONGEST_FOOTER):
        if len(table.rows) < 3 or not (kind := _last_row_kind(table)):
            break
        table = table.take(slice(-1), f"Skipped row {table.rows[-1]}, {kind}.")
    return table


def refuse_subtotals(table: Table, columns: set[int]) -> None:
    """Subtotals in the body of a table would pass for data."""
    for position in sorted(columns):
        column = table.columns[position]
        if column.typed:
            continue
        words, codes = column.distinct
        for code, word in enumerate(words):
            if _SUBTOTAL.fullmatch(word):
                fix = f"remove such rows, or pass --categorical {table.argument(position)}"
                row = int(np.argmax(codes == code))
                raise table.error(row, position, f"{quoted(word)} marks a row of totals; {fix}")


def _last_row_kind(table: Table) -> str | None:
    cells = [(column, text) for column in table.columns if (text := column.text(-1))]
    amounts = [column for column, text in cells if is_quantity(text)]
    words = [(column, text) for column, text in cells if is_word(text)]
    if not words:
        enough = len(amounts) > 1 and len(table.rows) > _FEWEST_TO_SUM
        return _TOTALS if enough and all(_sums_up(column, False) for column in amounts) else None
    if any(not column.numeric and column.sizes[column.distinct[1][-1]] > 1 for column, _ in words):
        return None  # a label or a category that other rows share
    if amounts and (titled := [word for word in words if _SUMMARY.fullmatch(word[1])]):
        # "average" may also be a label, so the place or the numbers must bear it out.
        plain = titled[0][0].numeric or TOTAL.fullmatch(titled[0][1])
        return _TOTALS if plain or any(_sums_up(column, True) for column in amounts) else None
    apart, sparse = table.rows[-1] - table.rows[-2] > 1, len(cells) < len(table.columns)
    misplaced = sum([apart, sparse, not amounts]) > 1 and any(column.numeric for column, _ in words)
    alone = len(cells) == 1 and len(table.columns) > 2
    return f"a footnote: {quoted(words[0][1])}" if misplaced or alone else None


def _sums_up(column: Column, titled: bool) -> bool:
    """Whether the last value is the sum of the others or, if titled, their rounded sum or mean."""
    above, last = column.numbers[:-1], column.numbers[-1]
    total = np.sum(above, where=np.isfinite(above), dtype=np.float64)
    if titled:
        return bool(np.isclose(last, [total, total / len(above)], rtol=0.01, atol=0).any())
    return bool(np.isclose(last, total, rtol=1e-6, atol=0) and np.count_nonzero(above) > 1)
