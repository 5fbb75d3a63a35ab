"""Workbooks. A sheet is written out as CSV in memory, so that one reader serves both."""

import csv
import io
from dataclasses import replace
from typing import IO, Any

from ..errors import InputError, unknown
from .limits import check_size
from .roles import Request
from .table import Table
from .text import read_text
from .wording import listing, quoted


def read_workbook(file: IO[bytes], request: Request) -> Table:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with CalamineWorkbook.from_filelike(file) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names, wanted = [sheet.name for sheet in sheets], request.options.sheet
        chosen = [name for name in names if name.casefold() == str(wanted).casefold()]
        if wanted is not None and not chosen and len(names) > 1:
            raise unknown("sheet", wanted, names)
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        found = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen or visible
        ]
    tables = [sheet for sheet in found if min(sheet.height, sheet.width) > 1] or found[:1]
    if len(tables) > 1:
        choices = listing(sheet.name for sheet in tables)
        raise InputError(f"several sheets hold tables; pass --sheet with one of: {choices}")
    sheet = tables[0]
    check_size(sheet.height, sheet.width)
    mark = "," if request.options.decimal == "comma" else "."
    text = io.StringIO()
    rows = sheet.to_python(skip_empty_area=False)
    csv.writer(text).writerows([_spell(cell, mark) for cell in row] for row in rows)
    text.seek(0)
    table = read_text(text, request, delimiter=",")
    notes = (f"Read the sheet {quoted(sheet.name)}.",) if len(names) > 1 else ()
    return replace(table, notes=notes + table.notes)


def _spell(cell: Any, mark: str) -> str:
    if isinstance(cell, float):  # a workbook keeps whole numbers as floats too
        return repr(cell).removesuffix(".0").replace(".", mark)
    return str(cell)
