"""Which column is the target, and which are features. Decided from the header alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from unicodedata import normalize

from ..errors import InputError
from .options import ReadOptions
from .table import Table
from .wording import count, listing, quoted

USUAL_TARGETS = ("target", "label", "labels", "class")
_WRITTEN_INDEX = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__")


@dataclass(frozen=True)
class Roles:
    """Positions of columns."""

    target: int
    features: list[int]
    categorical: set[int] = field(default_factory=set)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    """What a reader is asked for."""

    options: ReadOptions
    task: str | None = None
    training: tuple[Table, Roles] | None = None  # what test data must match

    def roles(self, table: Table) -> Roles:
        return _match(table, *self.training) if self.training else _choose(table, self.options)


def _choose(table: Table, options: ReadOptions) -> Roles:
    dropped = sorted({_find(table, column, "--drop") for column in options.drop})
    categorical = {_find(table, column, "--categorical") for column in options.categorical}
    kept = [column for column in _data_columns(table) if column not in dropped]
    if table.target:
        target = len(table.columns) - 1
    elif options.target is not None:
        target = _find(table, options.target, "--target")
    else:
        target = _usual_target(table, kept or [0])
    features = [column for column in kept if column != target]
    if not features:
        raise InputError("there is no column to learn from; a feature and a target are needed")
    if target in dropped:
        raise InputError(f"{table.title(target)} is the target, and cannot be dropped")
    notes = [f"Dropped {listing(map(table.name, dropped))}."] if dropped else []
    if options.target is None and not table.target:
        why = "is the last column" if target == kept[-1] else "has the usual name"
        notes.append(f"The target is {table.title(target)}, which {why}; --target picks another.")
    if index := sorted(set(range(len(table.columns))) - {*features, target, *dropped}):
        notes.append(f"Left out the row index in {listing(map(table.name, index))}.")
    return Roles(target, features, categorical, tuple(notes))


def _data_columns(table: Table) -> list[int]:
    """All but the row index that pandas and R write."""
    if not table.names:
        return list(range(len(table.columns)))
    start = next((column for column, name in enumerate(table.names) if name), 0)
    columns = range(start, len(table.names))
    return [column for column in columns if not _WRITTEN_INDEX.fullmatch(table.names[column])]


def _usual_target(table: Table, kept: list[int]) -> int:
    def called(*names: str) -> list[int]:
        return [column for column in kept if _key(table.name(column)) in names]

    found = called(*USUAL_TARGETS) or called("y") or called(_key(table.name(kept[-1])))
    if found == called("y") != kept[-1:] and found and found[0] - 1 in called("x"):
        found.append(kept[-1])  # x, y and then more: y may be a coordinate
    if len(found) > 1:
        choices = " or ".join(f"{quoted(table.name(column))} ({column + 1})" for column in found)
        raise InputError(f"the target may be {choices}; pass --target with a name or position")
    return found[0]


def _find(table: Table, wanted: str | int, flag: str) -> int:
    """A name, in any letter case, or else a position."""
    text, width = str(wanted).strip(), len(table.columns)
    names = [table.name(column) for column in range(width)]
    found = _called(names, text)
    if len(found) > 1:
        places = listing(column + 1 for column in found)
        raise InputError(f"{flag}: columns {places} are all called {quoted(text)}; give a position")
    if found:
        return found[0]
    if re.fullmatch(r"-?\d+", text) and 1 <= abs(int(text)) <= width:
        return int(text) - 1 if int(text) > 0 else width + int(text)
    choices = f"{listing(names, 30)}, or " if table.names else ""
    raise InputError(
        f"{flag}: there is no column {quoted(text)}; choose {choices}a position from 1 to {width}"
    )


def _called(names: Sequence[str], wanted: str) -> list[int]:
    exact = [column for column, name in enumerate(names) if name == wanted]
    return exact or [column for column, name in enumerate(names) if _key(name) == _key(wanted)]


def _key(name: str) -> str:
    return " ".join(normalize("NFC", name).lstrip("#").split()).casefold()


def _match(table: Table, train: Table, roles: Roles) -> Roles:
    """The roles in test data: by name if both have a header, else by position."""
    if table.names and train.names and table.names != train.names:
        return _match_names(table, train, roles)
    ours, theirs = _data_columns(table), _data_columns(train)
    if roles.target not in theirs:
        ours, theirs = list(range(len(table.columns))), list(range(len(train.columns)))
    if len(ours) != len(theirs):
        raise InputError(
            f"the test data has {count(len(ours), 'column')} and the training data has "
            f"{len(theirs):,}, counting the target"
        )
    if table.target:
        theirs.sort(key=lambda column: column == roles.target)
    elif train.target:
        target = _usual_target(table, ours)
        ours.sort(key=lambda column: column == target)
    return _moved(roles, dict(zip(theirs, ours, strict=True)))


def _match_names(table: Table, train: Table, roles: Roles) -> Roles:
    names = [table.name(column) for column in range(len(table.columns))]
    place = {roles.target: len(names) - 1} if table.target else {}
    for column in [*roles.features, *([] if place else [roles.target])]:
        found = _called(names, train.name(column))
        if len(found) != 1 or found[0] in place.values():
            raise InputError(
                f"the test data needs exactly one {train.title(column)}, as the training data "
                f"has; its columns are {listing(names, 30)}"
            )
        place[column] = found[0]
    extra = [names[column] for column in _data_columns(table) if column not in place.values()]
    notes = (f"Left out {listing(extra)}.",) if extra else ()
    return replace(_moved(roles, place), notes=notes)


def _moved(roles: Roles, place: dict[int, int]) -> Roles:
    categorical = {place[column] for column in roles.categorical if column in place}
    return Roles(place[roles.target], [place[column] for column in roles.features], categorical)
