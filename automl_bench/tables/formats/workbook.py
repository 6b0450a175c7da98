"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from dataclasses import replace

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from automl_bench.contract import InputError, one_line, unknown
from automl_bench.settings.table import ReadSettings
from automl_bench.tables.columns.cells import cell_text, without_point
from automl_bench.tables.formats.layout import TOP_ROWS, Wanted, find_layout
from automl_bench.tables.formats.tidying import assemble
from automl_bench.tables.limits import most_bytes
from automl_bench.tables.table import Table
from automl_bench.tables.wording import listed

_FAR_CELL = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>')
_CELL_ROW = re.compile(rb'<c r="[A-Z]+(\d+)"[^>/]*>')
CELL_BYTES = 32
COVER_SHARE = 0.1  # a sheet this much smaller than the largest is a cover or notes


def read_workbook(data: bytes, settings: ReadSettings, wanted: Wanted) -> Table:
    try:
        _check_extent(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _named_sheet(book, settings.sheet) if settings.sheet else _first_table(book)
        rows = sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"it is not a workbook that can be opened ({one_line(error)})") from None
    top = [[cell_text(cell) for cell in row] for row in rows[: TOP_ROWS + (settings.header_row or 0)]]
    layout = find_layout(top, settings, wanted)
    header = None
    if layout.header is not None:
        header = [cell if isinstance(cell, str) else str(cell_text(cell)) for cell in rows[layout.header]]
    body = pd.DataFrame(rows[layout.start :], columns=range(len(rows[0])), dtype=object)
    table = assemble(body.mask(body == ""), header, layout, wanted)
    others = [] if settings.sheet else [name for name in book.sheet_names if name != sheet.name]
    notes = [f"Read the sheet {sheet.name!r}; --sheet picks another: {listed(others)}."] if others else []
    return replace(table, frame=table.frame.apply(_whole_numbers), notes=(*notes, *table.notes))


def _check_extent(data: bytes) -> None:
    """A sheet is loaded as a full grid, so one stray cell far from the table could exhaust the memory."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for sheet in (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/")):
            if far := {(len(letters), letters) for letters in _FAR_CELL.findall(sheet)}:
                columns = sum((letter - 64) * 26**at for at, letter in enumerate(max(far)[1][::-1]))
                rows = max(map(int, _CELL_ROW.findall(sheet)))
                if rows * columns * CELL_BYTES > most_bytes():
                    raise InputError(
                        f"a sheet spans {rows:,} rows by {columns:,} columns, over the memory limit"
                    )


def _whole_numbers(series: pd.Series) -> pd.Series:
    """A workbook stores 7 as 7.0."""
    return pd.Series([without_point(cell) for cell in series], dtype=object)


def _named_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    numbered = {str(number): own for number, own in enumerate(book.sheet_names, 1)}
    names = numbered | {own.casefold(): own for own in book.sheet_names}
    if name.casefold() not in names:
        raise unknown("sheet", name, book.sheet_names)
    return book.get_sheet_by_name(names[name.casefold()], load_merged_cells=False)


def _first_table(book: CalamineWorkbook) -> CalamineSheet:
    sheets = [
        book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if not sheets:
        raise InputError("it has no visible sheet: name one with --sheet")
    largest = max(sheet.height * sheet.width for sheet in sheets)
    return next(sheet for sheet in sheets if sheet.height * sheet.width >= COVER_SHARE * largest)
