"""The `name[key=value,...]` notation of backends and datasets."""

import ast
import re
from collections.abc import Mapping
from typing import Any

from .errors import InputError

_WORDS = {"true": True, "false": False, "none": None}
# A comma separates parameters only where the next `key=` starts, so `sizes=(8,4)` stays whole.
_SEPARATOR = re.compile(r",(?=\s*\w+\s*=)")


def split_params(text: str) -> tuple[str, dict[str, Any]]:
    """`"gd[rate=0.1]"` gives `("gd", {"rate": 0.1})`."""
    if not (text.endswith("]") and "[" in text):
        return text, {}
    name, _, inside = text[:-1].partition("[")
    params = {}
    for item in filter(str.strip, _SEPARATOR.split(inside)):
        key, equals, value = item.partition("=")
        if not equals or not key.strip().isidentifier():
            raise InputError(f"cannot read {item!r} in {text!r}; write name[key=value,...]")
        params[key.strip()] = _literal(value.strip())
    return name, params


def format_params(params: Mapping[str, Any]) -> str:
    """The part between the brackets."""
    return ",".join(f"{key}={value}" for key, value in params.items())


def with_params(name: str, params: Mapping[str, Any]) -> str:
    """The inverse of `split_params`."""
    return f"{name}[{format_params(params)}]" if params else name


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _WORDS.get(text.lower(), text)
