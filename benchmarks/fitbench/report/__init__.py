"""The HTML and Markdown report of a saved run.

Imports wait for the call, so that `numbers` and `markdown` load without pandas or Jinja.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .content import Table, Text

if TYPE_CHECKING:
    from ..tables.run import Run


def write_report(run: "Run") -> Path:
    """Write report.html, report.md and figures/ in the run's folder. Returns the first."""
    from .document import describe
    from .files import write_pages

    return write_pages(run.folder, *describe(run))


def write_table_page(
    folder: Path,
    title: str,
    paragraphs: Iterable[str],
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
) -> Path:
    """Write a report.html and a report.md that hold only text and one table."""
    from .files import write_pages

    return write_pages(folder, title, [*map(Text, paragraphs), Table.plain(header, rows)])
