"""Arrays that are slow to build, kept on disk between runs."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_dir


def cached(key: str, build: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The arrays that `build` returns. `key` must change whenever they would."""
    folder = Path(os.environ.get("FITBENCH_CACHE") or user_cache_dir("fitbench"))
    readable = re.sub(r"[^\w-]", "_", key, flags=re.ASCII)[:60]
    path = folder / f"{readable}-{digest(key)[:12]}.npz"
    # An absent or damaged file, which can fail in many ways, is built again.
    with suppress(Exception), path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
        return dict(saved)
    arrays = {name: np.asarray(value) for name, value in build().items()}
    with suppress(OSError):
        _save(path, arrays)
    return arrays


def digest(*parts: object) -> str:
    """A hash of the content of arrays, bytes, lists and tuples, and of anything else's repr."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and not part.dtype.hasobject:
            state.update(f"array {part.dtype.str} {part.shape}:".encode())
            state.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        elif isinstance(part, np.ndarray | list | tuple):  # a repr would abridge long arrays
            state.update(f"({digest(*part)})".encode())
        else:
            data = part if isinstance(part, bytes) else repr(part).encode()
            state.update(f"{type(part).__name__} {len(data)}:".encode() + data)
    return state.hexdigest()[:32]


def _save(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """Write and then rename, so that no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        np.savez(draft, allow_pickle=False, **arrays)
        draft.replace(path)
