"""What a target column means: the task that it implies, and its classes."""

import math
import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from ..errors import InputError
from ..problems.base import Array
from .cells import MISSING_WORDS, TOTAL
from .wording import count, listing, quoted

MOST_CODES = 30
_WHOLE = re.compile(r"([+-]?(?:0|[1-9]\d{0,17}))(?:[.,]0+|\.)?", re.ASCII)
_SCIENTIFIC = re.compile(r"[+-]?\d\.\d+e[+-]\d\d", re.ASCII | re.IGNORECASE)


def infer_task(y: Array, rows: int, target: str) -> str:
    """The task that the numbers in a target of `rows` rows imply, where that is clear."""
    if y.dtype.kind == "f" and any((part % 1).any() for part in (y[:100], y)):
        return "regress"
    values = np.unique(y).astype(np.float64)
    few, repeated = len(values) <= MOST_CODES, 2 * len(values) <= rows
    numbered = values[0] in (-1, 0, 1) and values[-1] - values[0] == len(values) - 1
    if (len(values) <= 2 and (numbered or repeated)) or (numbered and few and repeated):
        return "classify"
    if not numbered and not (few and repeated):
        return "regress"
    raise InputError(
        f"the target {quoted(target)} has {count(len(values), 'distinct whole number')}, which "
        "may be classes or amounts; pass --task classify or --task regress"
    )


def to_classes(labels: Sequence[Any]) -> tuple[Array, Array]:
    """The sorted classes of some distinct labels, and each label's position among them."""
    spellings: dict[Any, Any] = {}
    for label in labels:
        spellings.setdefault(_identity(label), label)
    classes = sorted(spellings.values(), key=_order)
    if all(type(label) is not bool and _plain_integer(label) for label in classes):
        array = np.array([int(label) for label in classes], np.int64)
    elif any(isinstance(label, str) for label in classes):
        array = np.array([str(label) for label in classes])
    else:
        array = np.array(classes)
    return array, positions(labels, classes)


def positions(labels: Sequence[Any], classes: Sequence[Any]) -> Array:
    """Each label's position among `classes`, or -1."""
    known = {_identity(label): position for position, label in enumerate(classes)}
    return np.array([known.get(_identity(label), -1) for label in labels], np.int64)


def spelling_notes(name: str, labels: list[Any]) -> list[str]:
    """Labels are taken as they are spelled. These are the cases that might surprise."""
    alike: dict[Any, list[Any]] = {}
    for label in labels:
        number, text = _order(label)
        folded = normalize("NFKC", text).casefold().rstrip(".")
        alike.setdefault(folded if number == math.inf else number, []).append(label)
    cases = {
        "look alike, but are kept apart": [x for same in alike.values() if same[1:] for x in same],
        "are kept, and not read as missing": [x for x in labels if x in MISSING_WORDS],
        "may mark rows of totals, which are kept": [x for x in labels if TOTAL.fullmatch(str(x))],
    }
    return [f"Values of {quoted(name)} that {how}: {listing(x)}." for how, x in cases.items() if x]


def _identity(label: Any) -> Any:
    """1, "1", "+1" and "1.0" are one label. "01" is a code, and "1.10" is not "1.1"."""
    if not isinstance(label, str):
        return str(label) if isinstance(label, bool) else _identity(str(label))
    if _SCIENTIFIC.fullmatch(label):
        label = str(float(label))
    return int(whole[1]) if (whole := _WHOLE.fullmatch(label)) else label


def _plain_integer(label: Any) -> bool:
    whole = _identity(label)
    return isinstance(whole, int) and (not isinstance(label, str) or str(whole) == label)


def _order(label: Any) -> tuple[float, str]:
    try:
        number = float(str(label).replace(",", "."))
    except ValueError:
        number = math.inf
    return (number if math.isfinite(number) else math.inf), str(label)
