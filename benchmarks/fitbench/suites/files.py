"""Reads a suite file, and lays the user's own settings over it."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError, unknown
from ..params import split_params
from .settings import Settings

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Suite:
    name: str
    parts: list[Settings]
    tasks: tuple[str, ...] = ()  # only these, if there are any
    models: tuple[str, ...] = ()


def builtin_suites() -> dict[str, str]:
    """Each suite's name and description."""
    return {path.stem: _parse(path)["description"] for path in sorted(_FOLDER.glob("*.toml"))}


def make_suite(suite: str | Path | None, given: Mapping[str, Any]) -> Suite:
    """`given` overrides the file. Its `data` replaces the datasets; `task` and `model` select."""
    asked = Settings.of(given)
    if suite is None and asked.data is not None:
        return Suite("data", [asked])
    path = _locate(suite or "default")
    shared = _parse(path)
    shared.pop("description", None)
    tables = shared.pop("datasets", [{}] if "data" in shared or "data" in given else None)
    if not (isinstance(tables, list) and tables and all(isinstance(t, dict) for t in tables)):
        raise InputError(f"{path.name}: datasets must be one or more [[datasets]] tables")
    shared = _checked(shared, path, path.name)
    if asked.data is not None:
        return Suite(path.stem, [Settings.of(shared | dict(given))])
    overrides = {key: value for key, value in given.items() if key not in ("task", "model")}
    parts = []
    for number, table in enumerate(tables, 1):
        place = f"{path.name}, [[datasets]] number {number}"
        table = shared | _checked(table, path, place)
        if "data" not in table:
            raise InputError(f"{place}: the key data is missing")
        parts.append(Settings.of(table | overrides))
    return Suite(path.stem, parts, asked.task, asked.model)


def _locate(suite: str | Path) -> Path:
    path = Path(suite).expanduser()
    if path.suffix.lower() == ".toml":
        return path
    if not (builtin := _FOLDER / f"{suite}.toml").is_file():
        raise unknown("suite", str(suite), [*builtin_suites(), "a .toml file"])
    return builtin


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the suite {path}: {error}") from error


def _checked(table: dict[str, Any], path: Path, place: str) -> dict[str, Any]:
    """The table with its files found beside the suite. A mistake says where it is."""
    try:
        Settings.of(table)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None

    def beside(value: Any) -> Any:
        if isinstance(value, list):
            return [beside(item) for item in value]
        if isinstance(value, dict):
            return value | {"name": beside(value["name"])}
        if not isinstance(value, str):
            raise InputError(f"{place}: data, test_data, weights and backends take text: {value!r}")
        is_file = (path.parent / split_params(value)[0]).is_file()
        return str(path.parent / value) if is_file else value

    keys = {"data", "test_data", "weights", "backends"}
    return {key: beside(value) if key in keys else value for key, value in table.items()}
