"""The command and settings of a run, as saved: enough to repeat it, and no path of this machine."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..params import split_params, with_params
from .environment import anonymous_path

_FILE_KEYS = ("suite", "data", "test_data", "weights", "backends")


def saved_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _plain(value, key) for key, value in given.items()}


def command_line(settings: Mapping[str, Any]) -> str:
    words = ["fitbench", "run"]
    for key, value in settings.items():
        flag = "--backend" if key == "backends" else f"--{key.replace('_', '-')}"
        if key == "intercept":
            words.append(flag if value else "--no-intercept")
        elif isinstance(value, bool):
            words += [flag] * value
        else:
            for item in value if isinstance(value, list) else [value]:
                words += [flag, str(item)]
    return " ".join(
        word if word.startswith("~/") and " " not in word else shlex.quote(word) for word in words
    )


def _plain(value: Any, key: str) -> Any:
    if key in ("data", "test_data") and not isinstance(value, str | os.PathLike):
        return "DATA"  # arrays, which only the caller has
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        return [_plain(item, key) for item in value]
    if key in _FILE_KEYS and isinstance(value, str | os.PathLike):
        name, params = split_params(os.fspath(value))
        return with_params(anonymous_path(Path(name).expanduser()) if "/" in name else name, params)
    return value if isinstance(value, str | int | float) else "BACKEND"
