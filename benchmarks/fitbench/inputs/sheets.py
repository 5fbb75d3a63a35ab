"""Workbooks. A sheet is written out as CSV in memory, so that one reader serves both."""

import csv
import io
from dataclasses import replace
from itertools import chain
from typing import IO, Any

from ..errors import InputError, unknown
from . import cells
from .limits import check_size
from .roles import Request
from .table import Table
from .text import read_text
from .wording import listing, quoted


def read_workbook(file: IO[bytes], request: Request) -> Table:
    sheet, notes = _find_sheet(file, request.options.sheet)
    check_size(sheet.height, sheet.width)
    rows = sheet.to_python(skip_empty_area=False)
    decimal = request.options.decimal if request.options.decimal != "auto" else _decimal(rows)
    text = io.StringIO()
    csv.writer(text).writerows([_spell(cell, cells.MARKS[decimal]) for cell in row] for row in rows)
    text.seek(0)
    options = replace(request.options, decimal=decimal)
    table = read_text(text, replace(request, options=options), delimiter=",")
    return replace(table, notes=notes + table.notes)


def _find_sheet(file: IO[bytes], wanted: str | None) -> tuple[Any, tuple[str, ...]]:
    """The sheet that is asked for, or else the only visible one that could hold a table."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with CalamineWorkbook.from_filelike(file) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        chosen = [name for name in names if wanted and name.casefold() == str(wanted).casefold()]
        if wanted and not chosen:
            raise unknown("sheet", wanted, names)
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        found = [book.get_sheet_by_name(n, load_merged_cells=False) for n in chosen or visible]
    tables = [sheet for sheet in found if min(sheet.height, sheet.width) > 1] or found[:1]
    if len(tables) > 1:
        choices = listing(sheet.name for sheet in tables)
        raise InputError(f"several sheets hold tables; pass --sheet with one of: {choices}")
    return tables[0], (f"Read the sheet {quoted(tables[0].name)}.",) if len(names) > 1 else ()


def _decimal(rows: list[list[Any]]) -> str:
    """The mark of numbers that were typed as text. True numbers say nothing about it."""
    texts = [[cell.strip() if isinstance(cell, str) else "" for cell in row] for row in rows]
    mark = cells.decimal_mark(filter(None, chain.from_iterable(texts)))
    if mark is None:
        cells.refuse_ambiguous(texts, ".,", first_row=1)
    return "comma" if mark == "," else "point"


def _spell(cell: Any, mark: str) -> str:
    if isinstance(cell, float):  # a workbook keeps whole numbers as floats too
        return repr(cell).removesuffix(".0").replace(".", mark)
    return str(cell)
