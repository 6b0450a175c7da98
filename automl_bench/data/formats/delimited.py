"""CSV and its relatives. The top of the file settles the dialect, and pandas parses the rest."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from automl_bench.contract import InputError
from automl_bench.data.columns.cells import ANY_MISSING
from automl_bench.data.columns.numbers import decimal_mark, is_ambiguous, is_number, is_zero_padded
from automl_bench.data.formats.fields import Body, Content, parse_body, split_fields, split_lines
from automl_bench.data.formats.layout import TOP_CELLS, TOP_ROWS, Layout, Row, Wanted, find_layout
from automl_bench.data.formats.tidying import assemble
from automl_bench.data.limits import check_shape
from automl_bench.data.table import Table, name_key
from automl_bench.settings.table import ReadSettings

SEPARATORS = "\t;|,"  # on a tie the comma loses, since it is also a decimal mark
HEAD_BYTES = 2**22
_NAMED_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}
_EXCEL_HINT = re.compile(r"sep=([\t -~])\s*$")
_PLAIN = {mark: re.compile(rf"[-+]?\d*[{mark}]?\d+(?:[eE][-+]?\d+)?") for mark in ".,"}


def read_delimited(data: Content, settings: ReadSettings, wanted: Wanted, path: Path | None) -> Table:
    """Read UTF-8 bytes. A `path`, if there is one, holds the same bytes."""
    if wanted.verbatim and re.search(rb"\n\r?\n$", data[-3:]):  # trailing blank lines are not rows
        data, path = data[:].rstrip(b"\r\n"), None
    head = data[: data.find(b"\n", HEAD_BYTES) + 1 or None]
    most_rows = TOP_ROWS + (settings.header_row or 0)
    lines = list(islice(split_lines(head), 5 * most_rows))  # a quoted field may span several
    separator, rows, ends = _split_top(lines, most_rows, settings)
    check_shape(0, max(map(len, rows), default=0))
    layout = find_layout(rows, settings, wanted)
    top = [row for row in rows[layout.start :] if any(row)]
    if wanted.verbatim and layout.decimal == separator and not settings.decimal:
        layout = replace(layout, decimal=None, day_first=None)  # one stray "1,5" must not change other cells
    header = None if layout.header is None else rows[layout.header]
    width = len(header) if header else _usual_width(top)[0]
    if header and _has_row_names(top, width):
        header, width = ["", *header], width + 1

    above = lines[: ends[layout.start]]
    rest = Body(data, sum(len(line.encode()) for line in above), len(above), path, separator, width)
    options = _column_options(top, header, width, layout, separator, wanted)
    options["skipinitialspace"] = separator != " " and f"{separator} ".encode() in head
    # With a single column, a blank line among new rows is a missing value.
    options["skip_blank_lines"] = width > 1 or not wanted.verbatim
    body, ragged = parse_body(rest, options, settings.skip_bad_rows)
    table = replace(assemble(body, header, layout, wanted), warnings=ragged)
    return replace(table, decimal=",") if separator == ";" and not table.decimal_known else table


def _split_top(lines: list[str], most_rows: int, settings: ReadSettings) -> tuple[str, list[Row], list[int]]:
    """The separator, the first rows, and how many lines lie above each row."""
    hint = _EXCEL_HINT.match(lines[0]) if lines else None
    separator = _given_separator(settings) or (hint[1] if hint else _find_separator(lines[:50]))
    reader = split_fields(["\n", *lines[1:]] if hint else lines, separator)
    rows: list[Row] = []
    ends = [0]
    for row in islice(reader, most_rows):
        rows.append([cell.strip() for cell in row])
        ends.append(reader.line_num)
    return separator, rows, ends


def _has_row_names(rows: Sequence[Row], width: int) -> bool:
    """Whether the rows begin with a row name that the header leaves out, as R writes them."""
    return width > 1 and all(len(row) == width + 1 for row in rows) and any(row[-1] for row in rows)


def _given_separator(settings: ReadSettings) -> str | None:
    separator = settings.separator and _NAMED_SEPARATORS.get(settings.separator, settings.separator)
    if separator and (len(separator) > 1 or not separator.isascii() or separator in '"\r\n'):
        raise InputError(f"the --separator must be one ASCII character, tab or space, not {separator!r}")
    return separator


def _find_separator(lines: Sequence[str]) -> str:
    """The separator that splits most rows into the same number of fields."""
    lines = [line for line in lines if line.strip() and not line.startswith("# ")]

    def agreement(separator: str) -> float:
        rows = list(split_fields(lines, separator))
        split = [row for row in rows if len(row) > 1]
        return _usual_width(split)[1] / len(rows) if len(split) > len(rows) / 3 else 0

    values = {line.strip() for line in lines[1:]} - ANY_MISSING
    if decimal_mark(values) == "," and "," not in lines[0] and all(map(is_number, values)):
        return ";"  # one column of numbers with decimal commas
    best = max(SEPARATORS, key=agreement)
    if lines and agreement(" ") == 1 > agreement(best) and any(map(is_number, lines[-1].split())):
        return " "
    return best if agreement(best) else ","


def _usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))


def _column_options(
    top: Sequence[Row], header: Row | None, width: int, layout: Layout, separator: str, wanted: Wanted
) -> dict[str, Any]:
    """Options for `read_csv`: it parses plain numbers, and keeps the rest as text, categorical if it repeats."""
    mark = layout.decimal if layout.decimal and layout.decimal != separator else "."
    in_doubt = separator == ";" and not layout.decimal
    numbers = set(map(name_key, wanted.numbers or ()))
    top = top[: max(20, TOP_CELLS // width)]
    dtypes, na_values = {}, {}
    for at in range(width):
        column = [row[at] for row in top if at < len(row)]
        cells = set(column)
        values = cells - ANY_MISSING
        plain = all(_PLAIN[mark].fullmatch(cell) and not is_zero_padded(cell) for cell in values)
        plain = plain and not (in_doubt and any(map(is_ambiguous, values)))
        if wanted.verbatim and not (plain and header and name_key(header[at]) in numbers):
            dtypes[at] = "object"
        elif values and (plain or values == {"True", "False"}):
            na_values[at] = {"", *(cells - values)} if plain else {""}
        else:
            repeats = sum(cell in values for cell in column) - len(values)
            dtypes[at] = "category" if repeats > 2 else "object"
    return {"dtype": dtypes, "na_values": na_values, "decimal": mark}
