"""An OpenDocument sheet's merges, percent formats and formulas, from its XML. calamine gives only the values."""

import io
import re
from collections.abc import Iterator
from itertools import product
from xml.etree import ElementTree

from automl_bench.data.formats.sheet import Parts, SheetMetadata

CONTENT = "content.xml"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_ROW = re.compile(rb"<\w+:table-row\b")
_CHILDLESS_FORMULA = re.compile(rb':formula="[^"]*+"[^>]*+(?:(?<=/)>|></)')


def read_metadata(parts: Parts, sheet: str, height: int, width: int, percent_rows: int) -> SheetMetadata:
    """Parsing is slow, so it stops after `percent_rows` rows unless a merge or an uncached formula follows."""
    xml, metadata = parts[CONTENT], SheetMetadata()
    merged = b"covered-table-cell" in xml  # pandas writes wrong spans, and no covered cells
    last_merge = xml.rfind(b"-spanned=") if merged else 0
    last = max(0, last_merge, *(match.start() for match in _CHILDLESS_FORMULA.finditer(xml)))
    if not last and b'"percentage"' not in xml:
        return metadata
    needed = len(_ROW.findall(xml, 0, last))
    for count, rows, columns, cell in _cells(xml, sheet):
        top, left = rows[0], columns[0]
        if count > needed and top >= percent_rows:
            break
        tall, wide = _number(cell, "rows-spanned"), _number(cell, "columns-spanned")
        if merged and tall * wide > 1:
            metadata.merges.extend(((row, left), (row + tall - 1, left + wide - 1)) for row in rows[:height])
        if cell.get(_VALUE_TYPE) == "percentage":
            metadata.percent_cells.extend(product(rows[:percent_rows], columns[:width]))
        elif cell.get(f"{_TABLE}formula") and not cell.get(_VALUE_TYPE) and not len(cell):
            metadata.uncached_formulas.extend(product(rows[: height or 1], columns[: width or 1]))
    return metadata


def _cells(xml: bytes, sheet: str) -> Iterator[tuple[int, range, range, ElementTree.Element]]:
    """For each cell: the number of row elements so far, the rows and columns it repeats over, and the cell."""
    name, top, count = None, 0, 0
    for event, element in ElementTree.iterparse(io.BytesIO(xml), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            if name == sheet:
                return
            name, top = element.get(f"{_TABLE}name"), 0
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            rows, left, count = range(top, top := top + _number(element, "rows-repeated")), 0, count + 1
            for cell in element if name == sheet else ():
                yield count, rows, range(left, left := left + _number(cell, "columns-repeated")), cell
            element.clear()


def _number(element: ElementTree.Element, of: str) -> int:
    return int(element.get(f"{_TABLE}number-{of}", 1))
