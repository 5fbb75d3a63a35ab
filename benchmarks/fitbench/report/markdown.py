"""Writes content as GitHub's Markdown."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from . import content
from .content import Block, Cell, Group, printable

FIGURES = "figures"
# Inline marks; then what starts a bare link or an emoji; then what starts a list or a rule.
_MARKUP = re.compile(
    r"[\\`*_\[\]<>|&~$#@]|:(?=//|\w+:)|(?<=www)\.|^[-+=](?![\d.])|(?<=^\d)[.)](?= |$)", re.I
)
_NUMBERED = re.compile(r"^(\d\d+)([.)])(?= |$)")


def escape(text: object) -> str:
    """One line that renders as this very text."""
    line = " ".join(printable(str(text)).split())
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line))


def table(
    header: Sequence[object], rows: Iterable[Sequence[object]], numeric: Sequence[bool] = ()
) -> str:
    """A table of escaped cells. The columns marked in `numeric` are aligned right."""
    rule = ["--:" if right else "---" for right in numeric or [False] * len(header)]
    lines = [map(escape, header), rule, *(map(escape, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def page(title: str, blocks: Iterable[Block]) -> str:
    parts = (part for block in blocks for part in _parts(block))
    return "\n\n".join([f"# {escape(title)}", *parts]) + "\n"


def _parts(block: Block) -> Iterator[str]:
    match block:
        case content.Heading(text, level):
            yield f"{'#' * level} {escape(text)}"
        case content.Text(text, tone):
            yield f"> **Warning:** {escape(text)}" if tone == "warning" else escape(text)
        case content.Findings(items):
            yield "\n".join(f"- **{escape(f.topic)}:** {escape(f.sentences)}" for f in items)
        case content.Table(header, groups):
            for group in groups:
                yield from _group(header, group, block.numeric)
        case content.Gallery(figures):
            for figure in figures:
                yield f"![{escape(figure.alt)}]({FIGURES}/{figure.name}.svg)"
                yield escape(figure.caption)
        case content.Code(text):
            fence = max(["``", *re.findall("`+", text)], key=len) + "`"
            yield f"{fence}\n{printable(text).rstrip()}\n{fence}"
        case content.Details(summary, blocks):
            line = html.escape(" ".join(printable(summary).split()))
            yield f"<details><summary>{line}</summary>"
            yield from (part for inner in blocks for part in _parts(inner))
            yield "</details>"
        case content.Download(name, about):
            yield f"[{name}]({name}): {escape(about)}"


def _group(header: Sequence[str], group: Group, numeric: list[bool]) -> Iterator[str]:
    if group.title:
        yield f"**{escape(group.title)}.** {escape(group.note)}".rstrip()
    rows = [[_cell(cell) for cell in row.cells] for row in group.rows]
    if any(row.note for row in group.rows):
        header, numeric = [*header, "Note"], [*numeric, False]
        rows = [[*cells, row.note] for cells, row in zip(rows, group.rows, strict=True)]
    yield table(header, rows, numeric)


def _cell(cell: Cell) -> str:
    return f"{cell.text} ({cell.note})" if cell.note else cell.text
