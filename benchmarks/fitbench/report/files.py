"""Writes content as report.html, report.md and the pictures that the latter shows."""

import base64
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import jinja2

from ..tables.saved import write_text
from . import markdown
from .content import Block, Details, Figure, Gallery, printable

_SIGNATURE = b"<!-- A figure of a fitbench report -->"


def write_pages(folder: Path, title: str, blocks: Sequence[Block]) -> Path:
    figures = {folder / markdown.FIGURES / f"{f.name}.svg": f for f in _figures(blocks)}
    for path, figure in figures.items():
        write_text(path, f"{_SIGNATURE.decode()}\n{_render('figure.svg', figure=figure)}")
    write_text(folder / "report.md", markdown.page(title, blocks))
    write_text(folder / "report.html", _render("page.html", title=title, blocks=blocks))
    for path in (folder / markdown.FIGURES).glob("*.svg"):
        # Those of an earlier report would pass for results. Any other file is the user's.
        if path not in figures and path.is_file() and path.read_bytes().startswith(_SIGNATURE):
            path.unlink()
    return folder / "report.html"


def _figures(blocks: Sequence[Block]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Gallery):
            yield from block.figures
        elif isinstance(block, Details):
            yield from _figures(block.blocks)


def _render(template: str, **values: object) -> str:
    return printable(_templates().get_template(template).render(values)) + "\n"


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fitbench.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.filters["base64"] = lambda s: base64.b64encode(s.encode(errors="replace")).decode()
    return templates
