"""Writes a new backend's first file."""

import re
from pathlib import Path
from string import Template

from ..errors import InputError
from .sources import impls

_TEMPLATE = Path(__file__).with_name("templates") / "backend.txt"


def write_backend(name: str) -> tuple[Path, str]:
    """Returns the file, and what to call the backend on the command line."""
    name = name.removesuffix(".py")
    if not re.fullmatch(r"[^\W\d_][\w-]*", name) or name == "all":
        raise InputError(
            f"{name!r} cannot name a backend: use a letter, then letters, digits, - or _"
        )
    folder = Path(impls.__path__[0])
    in_checkout = (folder.parent / "pyproject.toml").exists() and Path.cwd().is_relative_to(
        folder.parent
    )
    path = (folder if in_checkout else Path.cwd()) / f"{name}.py"
    if in_checkout and path.with_suffix("").exists():
        raise InputError(f"{path.with_suffix('')} exists already; choose another name")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(name=name))
    except OSError as error:
        raise InputError(f"cannot create {path}: {error.strerror}") from error
    return path, name if in_checkout else path.name
