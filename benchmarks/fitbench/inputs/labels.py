"""What a target column means: the task that it implies, and its classes."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..problems.base import Array
from .cells import MISSING_WORDS
from .wording import count, listing, quoted

MOST_CODES = 30
_WHOLE = re.compile(r"([+-]?(?:0|[1-9]\d{0,17}))(?:[.,]0+|\.)?", re.ASCII)
_SCIENTIFIC = re.compile(r"[+-]?\d\.\d+e[+-]\d\d", re.ASCII | re.IGNORECASE)


def infer_task(y: Array, target: str) -> str:
    """The task that a numeric target implies, where that is clear."""
    if y.dtype.kind == "f" and (y != np.round(y)).any():
        return "regress"
    values = np.unique(y).astype(np.float64)
    few, repeated = len(values) <= MOST_CODES, 2 * len(values) <= len(y)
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


def label_notes(classes: Array, codes: Array) -> list[str]:
    """What might surprise someone about these classes."""
    notes = []
    alike: dict[Any, list[Any]] = {}
    for label in classes.tolist():
        number, text = _order(label)
        alike.setdefault(text.casefold() if number == math.inf else number, []).append(label)
    if twins := [label for group in alike.values() if len(group) > 1 for label in group]:
        notes.append(f"Labels that look alike are kept as separate classes: {listing(twins)}.")
    if blanks := [label for label in classes.tolist() if label in MISSING_WORDS]:
        notes.append(f"Kept as labels, not as missing values: {listing(blanks)}.")
    if len(rare := classes[np.bincount(codes) == 1]):
        notes.append(f"A class with one row is never held out: {listing(rare)}.")
    return notes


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
