"""An .xlsx sheet's merges, percent formats and formulas, from its XML. calamine gives no formats or formulas."""

import io
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import PurePosixPath
from xml.etree import ElementTree

from automl_bench.contract import InputError
from automl_bench.data.formats.sheet import Parts, Position, SheetMetadata
from automl_bench.data.limits import most_bytes

BOOK = "xl/workbook.xml"
CELL_BYTES = 32
PERCENT_FORMATS = {"9": "0%", "10": "0.00%"}  # built in, so a file does not list them
_FAR_CELL = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>')
_CELL_ROW = re.compile(rb'<c r="[A-Z]+(\d+)"[^>/]*>')
_MERGE = re.compile(rb'<mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"')
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # here a % is only shown, and scales nothing
_NO_RESULT = re.compile(rb"</f>(?!\s*<v[^>/]*>[^<])\s*(<v)?")
_NONZERO_RESULT = re.compile(rb"</f>\s*<v>(?!0?<)")


def check_extent(parts: Parts) -> None:
    """A sheet is loaded as a full grid, so one stray cell far from the table could exhaust the memory."""
    for xml in (xml for name, xml in parts.items() if name.startswith("xl/worksheets/")):
        if far := set(_FAR_CELL.findall(xml)):
            columns, rows = max(map(_column, far)) + 1, max(map(int, _CELL_ROW.findall(xml)))
            if rows * columns * CELL_BYTES > most_bytes():
                raise InputError(f"a sheet spans {rows:,} rows by {columns:,} columns, over the memory limit")


def read_metadata(parts: Parts, sheet: str, percent_rows: int) -> SheetMetadata:
    """Percent cells are sought in the first `percent_rows` rows only: parsing a whole sheet is slow."""
    book = ElementTree.fromstring(parts[BOOK])
    xml = _sheet_xml(parts, book, sheet)
    # calamine can list the merges, but only by parsing the sheet a second time.
    merges = [
        ((int(top) - 1, _column(left)), (int(bottom) - 1, _column(right)))
        for left, top, right, bottom in _MERGE.findall(xml, xml.rfind(b"</sheetData>"))
    ]
    percent_cells = []
    if styles := _percent_styles(parts):
        top_cells = takewhile(lambda found: found[0][0] < percent_rows, _cells(xml))
        percent_cells = [position for position, cell in top_cells if cell.get("s", "0") in styles]
    stale = any(setting.get("fullCalcOnLoad") in ("1", "true") for setting in book.iterfind("{*}calcPr"))
    return SheetMetadata(merges, percent_cells, _uncached_formulas(xml, stale))


def _sheet_xml(parts: Parts, book: ElementTree.Element, name: str) -> bytes:
    sheet = {sheet.get("name"): sheet for sheet in book.iterfind("{*}sheets/{*}sheet")}[name]
    link_id = {key.rpartition("}")[2]: value for key, value in sheet.items()}["id"]
    links = ElementTree.fromstring(parts["xl/_rels/workbook.xml.rels"])
    target = {link.get("Id"): link.attrib["Target"] for link in links}[link_id]
    xml = parts[str(PurePosixPath("/xl", target)).lstrip("/").lower()]
    if prefixed := re.search(rb"<(\w+:)worksheet\b", xml[:1000]):  # .NET writes <x:c> for <c>
        return xml.replace(b"<" + prefixed[1], b"<").replace(b"</" + prefixed[1], b"</")
    return xml


def _percent_styles(parts: Parts) -> set[str]:
    styles = ElementTree.fromstring(parts.get("xl/styles.xml", b"<none/>"))
    custom = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = PERCENT_FORMATS | {entry.attrib["numFmtId"]: entry.get("formatCode", "") for entry in custom}
    formats = (codes.get(style.get("numFmtId", "0"), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number) for number, code in enumerate(formats) if "%" in _LITERAL.sub("", code)}


def _uncached_formulas(xml: bytes, stale: bool) -> list[Position]:
    """The formulas that were saved without a result.

    Most libraries store nothing for them. XlsxWriter stores 0 for every result and marks the workbook `stale`.
    """
    zeros = stale and not _NONZERO_RESULT.search(xml) and b"</f>" in xml
    # A quick search spares most sheets the parse. In a cell of type "str", an empty result is a real one.
    if not zeros and all(
        match[1] and b't="str"' in xml[xml.rfind(b"<c ", 0, match.start()) : match.start()]
        for match in _NO_RESULT.finditer(xml)
    ):
        return []
    uncached = []
    for position, cell in _cells(xml):
        if cell.find("{*}f") is not None and cell.find("{*}is") is None:
            result = cell.findtext("{*}v")
            if result is None or (result == "" and cell.get("t") != "str") or (zeros and result == "0"):
                uncached.append(position)
    return uncached


def _cells(xml: bytes) -> Iterator[tuple[Position, ElementTree.Element]]:
    """Each cell with its position. A row or cell that does not state its place follows the one before it."""
    row = -1
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.rpartition("}")[2] == "row":
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element.iterfind("{*}c"):
                letters = cell.get("r", "").rstrip("0123456789")
                column = _column(letters.encode()) if letters else column + 1
                yield (row, column), cell
            element.clear()


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(letters.upper()[::-1])) - 1
