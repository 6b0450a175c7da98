"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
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
from automl_bench.data.formats.layout import TOP_ROWS, Layout, Row, Wanted, find_layout
from automl_bench.data.formats.sheet import Grid, Parts, Position, SheetMetadata, fill_across, fill_down
from automl_bench.data.formats.tidying import assemble
from automl_bench.data.table import Table, name_key
from automl_bench.data.wording import counted, listed
from automl_bench.settings.table import ReadSettings

COVER_SHARE = 0.1  # a sheet this much smaller than the largest is a cover or notes
SAMPLED_NUMBERS = 50  # a column holds percentages if most of its first numbers are shown so
RECALCULATE = "open the file in Excel or LibreOffice, recalculate and save it"


class Percent(float):
    """A number shown as a percentage. As a type, this stays with the cell when rows and columns are removed."""


def read_workbook(data: bytes, settings: ReadSettings, wanted: Wanted) -> Table:
    try:
        parts = _xml_parts(data)
        xlsx.check_extent(parts)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _named_sheet(book, settings.sheet) if settings.sheet else _first_table(book)
        rows = sheet.to_python(skip_empty_area=False)
        metadata = _read_metadata(book, parts, sheet.name, rows)
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, KeyError, ValueError) as error:
        raise InputError(f"it is not a workbook that can be opened ({one_line(error)})") from None
    table = _tabulate(rows, metadata, settings, wanted)
    others = [] if settings.sheet else [name for name in book.sheet_names if name != sheet.name]
    notes = [f"Read the sheet {sheet.name!r}; --sheet picks another: {listed(others)}."] if others else []
    return replace(table, notes=(*notes, *table.notes))


def _xml_parts(data: bytes) -> Parts:
    if not data.startswith(b"PK"):  # an old .xls file has none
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
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    names = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    if not sheets:
        raise InputError("it has no visible sheet: name one with --sheet")
    largest = max(sheet.height * sheet.width for sheet in sheets)
    return next(sheet for sheet in sheets if sheet.height * sheet.width >= COVER_SHARE * largest)


def _read_metadata(book: CalamineWorkbook, parts: Parts, sheet: str, rows: Grid) -> SheetMetadata:
    if xlsx.BOOK in parts:
        return xlsx.read_metadata(parts, sheet, _sampled_rows(rows))
    if ods.CONTENT in parts:
        return ods.read_metadata(parts, sheet, len(rows), len(rows[0]) if rows else 0, _sampled_rows(rows))
    return SheetMetadata(book.get_sheet_by_name(sheet, load_merged_cells=True).merged_cell_ranges)


def _sampled_rows(rows: Grid) -> int:
    """How many rows hold the first numbers of every column."""
    columns = (map(itemgetter(at), rows) for at in range(len(rows[0]) if rows else 0))
    return max((row + 1 for cells in columns for row in _first_numbers(cells)), default=0)


def _first_numbers(cells: Iterable[Any]) -> list[int]:
    """The positions of the first `SAMPLED_NUMBERS` cells that hold a number."""
    are_numbers = map({int, float, Percent}.__contains__, map(type, cells))
    return list(islice(compress(count(), are_numbers), SAMPLED_NUMBERS))


def _tabulate(rows: Grid, metadata: SheetMetadata, settings: ReadSettings, wanted: Wanted) -> Table:
    for row, column in _within(rows, metadata.uncached_formulas):
        rows[row][column] = ""
    for row, column in _within(rows, metadata.percent_cells):
        if type(rows[row][column]) in (int, float):
            rows[row][column] = Percent(rows[row][column])
    if metadata.uncached_formulas and sum(row.count("") < len(row) for row in rows) < 2:
        raise InputError(f"its formulas have no stored values: {RECALCULATE}")

    fill_down(rows, metadata.merges, blank_rows_too=False)
    layout = _find_layout(rows, metadata, settings, wanted)
    if wanted.verbatim:
        in_body = [merge for merge in metadata.merges if merge[0][0] >= layout.start]
        fill_down(rows, in_body, blank_rows_too=True)
    fill_across(rows, metadata.merges, layout.start if layout.header is None else layout.header)

    names = [] if layout.header is None else rows[layout.header]
    header = [cell if isinstance(cell, str) else str(cell_text(cell)) for cell in names]
    body = pd.DataFrame(rows[layout.start :], columns=range(len(rows[0])), dtype=object)
    body = body.mask(body == "")
    table = assemble(body, header or None, layout, wanted)
    uncached = Counter(column for row, column in metadata.uncached_formulas if row >= (layout.header or 0))
    warnings = (*table.warnings, *_formula_warnings(uncached, body, header, wanted))
    frame = table.frame
    percentages = frozenset(name for name in frame if metadata.percent_cells and _is_percent(frame[name]))
    return replace(table, frame=frame.apply(_plain_numbers), percentages=percentages, warnings=warnings)


def _find_layout(rows: Grid, metadata: SheetMetadata, settings: ReadSettings, wanted: Wanted) -> Layout:
    """Find the layout. Call this before `fill_across`, or a merged title looks like a full row of names."""
    top = [[cell_text(cell) for cell in row] for row in rows[: TOP_ROWS + (settings.header_row or 0)]]
    layout = find_layout(top, settings, wanted)
    # A header with cells merged down has several levels, and the lowest names the columns.
    lowest = max((bottom for (row, _), (bottom, _) in metadata.merges if row == layout.header), default=0)
    if not settings.header_row and layout.start <= lowest < len(top) and any(top[lowest]):
        return find_layout(top, replace(settings, header_row=lowest + 1), wanted)
    return layout


def _within(rows: Grid, positions: Iterable[Position]) -> list[Position]:
    return [(row, column) for row, column in positions if row < len(rows) and column < len(rows[row])]


def _formula_warnings(uncached: Counter[int], body: pd.DataFrame, header: Row, wanted: Wanted) -> list[str]:
    """Warn of each column's count of `uncached` formulas, and refuse a needed column that has nothing else."""
    warnings, names, needed = [], dict(enumerate(map(str.strip, header))), set(map(name_key, wanted.names))
    for at, cells in sorted(uncached.items()):
        label = repr(names[at]) if names.get(at) else f"Column {at + 1} of the sheet"
        problem = f"{label} has {counted(cells, 'formula')} with no stored value"
        if name_key(names.get(at, "")) in needed and body[at].isna().all():
            raise InputError(f"{problem}: {RECALCULATE}")
        warnings.append(f"{problem}, taken as missing; to use them, {RECALCULATE}.")
    return warnings


def _is_percent(series: pd.Series) -> bool:
    cells = series.dropna().tolist()
    shown = [isinstance(cells[row], Percent) for row in _first_numbers(cells)]
    return sum(shown) > len(shown) / 2


def _plain_numbers(series: pd.Series) -> pd.Series:
    """Turn whole floats into integers, since a workbook stores 7 as 7.0."""
    cells = [without_point(float(cell)) if isinstance(cell, float) else cell for cell in series.tolist()]
    return pd.Series(cells, dtype=object)
