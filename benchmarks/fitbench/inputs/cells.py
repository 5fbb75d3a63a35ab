"""What the text of one cell means."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from ..errors import InputError

SHEET_ERRORS = frozenset({"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"})
# Among numbers these mean "no value". Among words they are words: NA is also North America.
MISSING_WORDS = (
    SHEET_ERRORS
    | {"", "-", ".", "?", "NA", "na", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "\\N"}
    | {"None", "none", "NULL", "null"}
)
TOTAL = re.compile(r"(grand |sub-?)?totals?|summe|gesamt", re.IGNORECASE)
MARKS = {"point": ".", "comma": ","}


def _number(mark: str, groupers: str) -> re.Pattern[str]:
    grouped = (
        rf"[1-9]\d{{0,2}}(?:[{groupers} '’\xa0\u202f]\d{{2,3}})*[{groupers} '’\xa0\u202f]\d{{3}}"
    )
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+−]?(?:{digits})(?:[eE][-+]?\d+)?", re.ASCII)


_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_PLAIN = {
    ".": str.maketrans("−", "-", ", '’\xa0\u202f"),
    ",": str.maketrans("−,", "-.", ". '’\xa0\u202f"),
}
_QUANTITY = re.compile(r"[-+($€£¥ ]*\d[\d.,\s]*[%‰$€£¥)]?|[-+]?inf(inity)?", re.IGNORECASE)


def to_number(text: str, mark: str) -> float:
    """The value under this decimal mark, with any thousands separators; NaN if there is none."""
    return float(text.translate(_PLAIN[mark])) if _NUMBER[mark].fullmatch(text) else math.nan


@lru_cache(maxsize=4096)
def is_number(text: str) -> bool:
    """Under either decimal mark."""
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text))


def is_word(text: str) -> bool:
    return text not in MISSING_WORDS and not is_quantity(text)


def is_quantity(text: str) -> bool:
    """A number, or something like $5, 12% or inf that must not pass for a category."""
    return is_number(text) or bool(_QUANTITY.fullmatch(text))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells prove. 1,5 and 1.5 prove one; 1,234 and 1.234 do not."""
    mark = None
    for text in cells:
        point, comma = _NUMBER["."].fullmatch(text), _NUMBER[","].fullmatch(text)
        if point and not comma:
            return "."
        if comma and not point:
            mark = ","
    return mark


def is_ambiguous(text: str, mark: str) -> bool:
    """Whether `mark` could be either the decimal mark or a thousands separator here."""
    return mark in text and all(pattern.fullmatch(text) for pattern in _NUMBER.values())


def refuse_ambiguous(rows: list[list[str]], marks: str, first_row: int) -> None:
    for number, row in enumerate(rows, first_row):
        for column, text in enumerate(row, 1):
            if text and any(is_ambiguous(text, mark) for mark in marks):
                raise InputError(f"row {number}, column {column}: {ambiguity(text)}")


def ambiguity(text: str) -> str:
    return f"{text} may be a fraction or thousands; pass --decimal point or --decimal comma"
