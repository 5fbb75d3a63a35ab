"""Reads and writes the files of a run's folder."""

import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from .records import FORMAT, Case, Comparison, Manifest, Point, Sample

MANIFEST = "run.json"
COMPARISONS = "comparisons"
PARTIAL = ".partial"


def write_text(path: Path, text: str) -> None:
    """Replace `path` all at once, or leave it as it was."""
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if partial.exists():
            partial.unlink()
        message = f"cannot write {path}: {error.strerror}. What was saved before is intact"
        raise InputError(message) from error


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_text(folder / MANIFEST, json.dumps(asdict(manifest), indent=1) + "\n")


def write_comparison(folder: Path, comparison: Comparison) -> None:
    text = json.dumps(comparison, default=vars, allow_nan=False)
    write_text(comparison_path(folder, comparison.id), text + "\n")


def comparison_path(folder: Path, id: str) -> Path:
    return folder / COMPARISONS / f"{id}.json"


def read_saved(folder: Path) -> tuple[Manifest, list[Comparison]]:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a fitbench run: it has no {MANIFEST}")
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if (found := fields["format"]) > FORMAT:
            raise InputError(f"{folder} has format {found}, newer than {FORMAT}: upgrade fitbench")
        manifest = Manifest(**fields)
        paths = (comparison_path(folder, listed["id"]) for listed in manifest.comparisons)
        return manifest, [_comparison(json.loads(path.read_bytes())) for path in paths]
    except (OSError, KeyError, TypeError, UnicodeError, json.JSONDecodeError) as error:
        reason = f"{type(error).__name__}: {error}"
        raise InputError(f"{folder} is not a fitbench run, or is damaged ({reason})") from error


def _comparison(fields: dict[str, Any]) -> Comparison:
    return replace(Comparison(**fields), cases=[_case(case) for case in fields["cases"]])


def _case(fields: dict[str, Any]) -> Case:
    samples = [Sample(**sample) for sample in fields["samples"]]
    curve = [Point(**point) for point in fields["curve"]]
    return replace(Case(**fields), samples=samples, curve=curve)
