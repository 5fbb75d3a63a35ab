"""How to read a user's data. Each field is a flag, a suite key and a keyword of `load`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from ..errors import InputError, unknown


def _option(default: Any, about: str, metavar: str = "", choices: tuple[str, ...] = ()) -> Any:
    return field(default=default, metadata={"help": about, "metavar": metavar, "choices": choices})


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """A bool is a switch and a tuple may be repeated. Metadata: `help`, `metavar`, `choices`."""

    target: str | int | None = _option(
        None, "The column to predict: a name, or a position from 1 (-1 is the last).", "COLUMN"
    )
    drop: tuple[str | int, ...] = _option((), "Leave out this column.", "COLUMN")
    categorical: tuple[str | int, ...] = _option((), "One-hot encode this column.", "COLUMN")
    missing: str = _option(
        "refuse",
        "What to do with missing values: stop, drop their rows, or fill in the column's mean.",
        choices=("refuse", "drop", "mean"),
    )
    standardize: bool = _option(False, "Scale each feature to mean 0 and variance 1.")
    header: str = _option(
        "auto", "Whether the first row holds column names.", choices=("auto", "yes", "no")
    )
    decimal: str = _option("auto", "The file's decimal mark.", choices=("auto", "point", "comma"))
    sheet: str | None = _option(None, "The sheet to read from a workbook.", "NAME")

    def __post_init__(self) -> None:
        if isinstance(self.header, bool):
            object.__setattr__(self, "header", "yes" if self.header else "no")
        for option in fields(self):
            value, choices = getattr(self, option.name), option.metadata["choices"]
            if option.default == ():
                columns = (
                    tuple(value)
                    if isinstance(value, Iterable) and not isinstance(value, str)
                    else (value,)
                )
                object.__setattr__(self, option.name, columns)
            elif choices and value not in choices:
                raise unknown(f"value of --{option.name}", value, choices)
        if not isinstance(self.standardize, bool):
            raise InputError(f"standardize must be true or false, not {self.standardize!r}")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """The options from a user's keywords. None stands for the default."""
        names = [option.name for option in fields(cls)]
        for key in given:
            if key not in names:
                raise unknown("data option", key, names)
        return cls(**{key: value for key, value in given.items() if value is not None})
