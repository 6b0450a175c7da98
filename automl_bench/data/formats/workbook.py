"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress, count, islice
from operator import itemgetter
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from automl_bench.contract import InputError, one_line, unknown
from automl_bench.data.columns.cells import cell_text, without_point
from automl_bench.data.formats import ods, xlsx
from automl_bench.data.formats.layout import TOP_ROWS, Layout, Wanted, find_layout
from automl_bench.data.formats.marks import Grid, Marks, Position, fill_across, fill_down
from automl_bench.data.formats.tidying import assemble
from automl_bench.data.table import Table, name_key
from automl_bench.data.wording import counted, listed
from automl_bench.settings.table import ReadSettings

COVER_SHARE = 0.1  # a sheet this much smaller than the largest is a cover or notes
JUDGED_NUMBERS = 50  # a column holds percentages if most of its first numbers are shown so
RECALCULATE = "open the file in Excel or LibreOffice, recalculate and save it"


class Percent(float):
    """A number shown as a percentage. The type marks the cell while rows and columns are taken out."""


def read_workbook(data: bytes, settings: ReadSettings, wanted: Wanted) -> Table:
    try:
        parts = _xml_parts(data)
        xlsx.check_extent(parts)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _named_sheet(book, settings.sheet) if settings.sheet else _first_table(book)
        rows = sheet.to_python(skip_empty_area=False)
        marks = _read_marks(book, parts, sheet.name, rows)
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, KeyError, ValueError) as error:
        raise InputError(f"it is not a workbook that can be opened ({one_line(error)})") from None
    table = _tabulate(rows, marks, settings, wanted)
    others = [] if settings.sheet else [name for name in book.sheet_names if name != sheet.name]
    notes = [f"Read the sheet {sheet.name!r}; --sheet picks another: {listed(others)}."] if others else []
    return replace(table, notes=(*notes, *table.notes))


def _xml_parts(data: bytes) -> dict[str, bytes]:
    """By their names in lower case. An old .xls file has none."""
    if not data.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [name for name in archive.namelist() if name.lower().endswith((".xml", ".rels"))]
        return {name.lower(): archive.read(name) for name in names if "sharedStrings" not in name}


def _named_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    numbered = {str(number): title for number, title in enumerate(book.sheet_names, 1)}
    names = numbered | {title.casefold(): title for title in book.sheet_names}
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


def _read_marks(book: CalamineWorkbook, parts: Mapping[str, bytes], sheet: str, rows: Grid) -> Marks:
    if xlsx.BOOK in parts:
        return xlsx.xlsx_marks(parts, sheet, _judged_rows(rows))
    if ods.CONTENT in parts:
        return ods.ods_marks(parts, sheet, len(rows), len(rows[0]) if rows else 0, _judged_rows(rows))
    return Marks(book.get_sheet_by_name(sheet, load_merged_cells=True).merged_cell_ranges)


def _judged_rows(rows: Grid) -> int:
    """How many rows hold the first numbers of every column."""
    columns = (map(itemgetter(at), rows) for at in range(len(rows[0]) if rows else 0))
    return max((row + 1 for cells in columns for row in _first_numbers(cells)), default=0)


def _first_numbers(cells: Iterable[Any]) -> list[int]:
    """Their positions."""
    are_numbers = map({int, float, Percent}.__contains__, map(type, cells))
    return list(islice(compress(count(), are_numbers), JUDGED_NUMBERS))


def _tabulate(rows: Grid, marks: Marks, settings: ReadSettings, wanted: Wanted) -> Table:
    for row, column in _within(rows, marks.bare_formulas):
        rows[row][column] = ""
    for row, column in _within(rows, marks.percent_cells):
        if type(rows[row][column]) in (int, float):
            rows[row][column] = Percent(rows[row][column])
    if marks.bare_formulas and sum(row.count("") < len(row) for row in rows) < 2:
        raise InputError(f"its formulas have no stored values: {RECALCULATE}")

    fill_down(rows, marks.merges, blank_rows_too=False)
    layout = _find_layout(rows, marks, settings, wanted)
    if wanted.verbatim:
        fill_down(rows, [merge for merge in marks.merges if merge[0][0] >= layout.start], blank_rows_too=True)
    fill_across(rows, marks.merges, layout.start if layout.header is None else layout.header)

    header = None
    if layout.header is not None:
        header = [cell if isinstance(cell, str) else str(cell_text(cell)) for cell in rows[layout.header]]
    body = pd.DataFrame(rows[layout.start :], columns=range(len(rows[0])), dtype=object)
    body = body.mask(body == "")
    table = assemble(body, header, layout, wanted)
    bare = Counter(column for row, column in marks.bare_formulas if row >= (layout.header or 0))
    return replace(
        table,
        frame=table.frame.apply(_plain_numbers),
        percentages=frozenset(
            name for name in table.frame if marks.percent_cells and _shown_as_percent(table.frame[name])
        ),
        warnings=(*table.warnings, *_formula_warnings(bare, body, header or [], wanted)),
    )


def _find_layout(rows: Grid, marks: Marks, settings: ReadSettings, wanted: Wanted) -> Layout:
    """Call it before cells are filled across, or a merged title looks like a full row of names."""
    top = [[cell_text(cell) for cell in row] for row in rows[: TOP_ROWS + (settings.header_row or 0)]]
    layout = find_layout(top, settings, wanted)
    # A header with cells merged down has several levels, and the lowest names the columns.
    lowest = max((bottom for (row, _), (bottom, _) in marks.merges if row == layout.header), default=0)
    if not settings.header_row and layout.start <= lowest < len(top) and any(top[lowest]):
        return find_layout(top, replace(settings, header_row=lowest + 1), wanted)
    return layout


def _within(rows: Grid, positions: Iterable[Position]) -> list[Position]:
    return [(row, column) for row, column in positions if row < len(rows) and column < len(rows[row])]


def _formula_warnings(bare: Counter[int], body: pd.DataFrame, header: list[str], wanted: Wanted) -> list[str]:
    """`bare` counts each column's formulas without a value. A needed column of nothing else is refused."""
    warnings, names, needed = [], dict(enumerate(map(str.strip, header))), set(map(name_key, wanted.names))
    for at, cells in sorted(bare.items()):
        label = repr(names[at]) if names.get(at) else f"Column {at + 1} of the sheet"
        problem = f"{label} has {counted(cells, 'formula')} with no stored value"
        if name_key(names.get(at, "")) in needed and body[at].isna().all():
            raise InputError(f"{problem}: {RECALCULATE}")
        warnings.append(f"{problem}, taken as missing; to use them, {RECALCULATE}.")
    return warnings


def _shown_as_percent(series: pd.Series) -> bool:
    cells = series.dropna().tolist()
    shown = [isinstance(cells[row], Percent) for row in _first_numbers(cells)]
    return sum(shown) > len(shown) / 2


def _plain_numbers(series: pd.Series) -> pd.Series:
    """A workbook stores 7 as 7.0."""
    cells = [without_point(float(cell)) if isinstance(cell, float) else cell for cell in series.tolist()]
    return pd.Series(cells, dtype=object)
