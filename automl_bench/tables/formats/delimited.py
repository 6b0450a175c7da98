"""CSV and its relatives. The top of the file settles the dialect, and pandas parses the rest."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from automl_bench.contract import InputError
from automl_bench.settings.table import ReadSettings
from automl_bench.tables.columns.cells import ANY_GAP
from automl_bench.tables.columns.numbers import is_ambiguous, is_code
from automl_bench.tables.formats.layout import TOP_CELLS, TOP_ROWS, Layout, Row, Wanted, assemble, find_layout
from automl_bench.tables.limits import check_shape
from automl_bench.tables.table import Table, name_key
from automl_bench.tables.wording import counted

SEPARATORS = "\t;|,"  # on a tie the comma loses, since it is also a decimal mark
_NAMED_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}
_EXCEL_HINT = re.compile(r"sep=(.)\s*$")
_PLAIN = {mark: re.compile(rf"[-+]?\d*[{mark}]?\d+(?:[eE][-+]?\d+)?") for mark in ".,"}
_TOO_LONG = "line {} has {} fields where the header has {}: mend it, or give --skip-bad-rows or --separator"
csv.field_size_limit(max(csv.field_size_limit(), 2**30))


def read_delimited(data: bytes, settings: ReadSettings, wanted: Wanted) -> Table:
    """Read UTF-8 bytes."""
    lines = list(islice(_lines(data), 5 * TOP_ROWS + (settings.header_row or 0)))
    hint = _EXCEL_HINT.match(lines[0]) if lines else None
    separator = _given_separator(settings) or (hint[1] if hint else _find_separator(lines[:50]))
    reader = _reader(["\n", *lines[1:]] if hint else lines, separator)
    rows, ends = [], [0]
    for row in islice(reader, TOP_ROWS + (settings.header_row or 0)):
        rows.append([cell.strip() for cell in row])
        ends.append(reader.line_num)
    check_shape(0, max(map(len, rows), default=0))
    layout = find_layout(rows, settings, wanted)
    top = [row for row in rows[layout.start :] if any(row)]
    header = None if layout.header is None else rows[layout.header]
    width = len(header) if header else _usual_width(top)[0]
    if (
        header
        and width > 1
        and top
        and all(len(row) == width + 1 for row in top)
        and any(row[-1] for row in top)
    ):
        header, width = ["", *header], width + 1  # R leaves the row names' column out of the header

    skipped = ends[layout.start]
    data = data[sum(len(line.encode()) for line in lines[:skipped]) :]
    options = _column_options(top, header, width, layout, separator, wanted)
    body, ragged = _parse_even(data, separator, width, options, settings, skipped)
    table = replace(assemble(body, header, layout, wanted), warnings=ragged)
    return replace(table, decimal=",") if separator == ";" and not table.decimal_known else table


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _given_separator(settings: ReadSettings) -> str | None:
    separator = settings.separator and _NAMED_SEPARATORS.get(settings.separator, settings.separator)
    if separator and (len(separator) > 1 or not separator.isascii() or separator in '"\r\n'):
        raise InputError(f"the --separator must be one ASCII character, tab or space, not {separator!r}")
    return separator


def _find_separator(lines: Sequence[str]) -> str:
    """The separator that splits most rows into the same number of fields."""
    lines = [line for line in lines if line.strip() and not line.startswith("# ")]

    def agreement(separator: str) -> float:
        rows = list(_reader(lines, separator))
        split = [row for row in rows if len(row) > 1]
        return _usual_width(split)[1] / len(rows) if len(split) > len(rows) / 3 else 0

    best = max(SEPARATORS, key=agreement)
    return " " if agreement(" ") == 1 > agreement(best) else best if agreement(best) else ","


def _usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))


def _column_options(
    top: Sequence[Row], header: Row | None, width: int, layout: Layout, separator: str, wanted: Wanted
) -> dict[str, Any]:
    """Let pandas parse the columns of plain numbers. The others stay text, hashed early if they repeat."""
    mark = layout.decimal if layout.decimal and layout.decimal != separator else "."
    in_doubt = separator == ";" and not layout.decimal
    numbers = set(map(name_key, wanted.numbers or ()))
    top = top[: max(20, TOP_CELLS // width)]
    dtypes, gaps = {}, {}
    for at in range(width):
        cells = {row[at] for row in top if at < len(row)}
        values = cells - ANY_GAP
        plain = all(_PLAIN[mark].fullmatch(cell) and not is_code(cell) for cell in values)
        plain = plain and not (in_doubt and any(map(is_ambiguous, values)))
        if wanted.verbatim and not (plain and header and name_key(header[at]) in numbers):
            dtypes[at] = "object"
        elif values and (plain or values == {"True", "False"}):
            gaps[at] = {"", *(cells - values)} if plain else {""}
        else:
            dtypes[at] = "category" if len(cells) <= len(top) / 2 else "object"
    return {"dtype": dtypes, "na_values": gaps, "decimal": mark}


def _parse_even(
    data: bytes, separator: str, width: int, options: dict[str, Any], settings: ReadSettings, skipped: int
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Parse rows of `width` fields, with warnings about those that have more or fewer.

    pandas pads short rows in silence and can take extra fields for an index, so the separators are counted.
    """
    try:
        body = _parse(data, separator, width, options)
        if isinstance(body.index, pd.RangeIndex) and _is_even(data, separator, body):
            return body, ()
    except pd.errors.ParserError as error:
        if "EOF inside string" in str(error):
            raise InputError("a double quote opens a field and nothing closes it") from None

    even, short, long = io.StringIO(), [], []
    reader, writer = _reader(_lines(data), separator), csv.writer(even, delimiter=separator)
    for row in reader:
        if any(map(str.strip, row[width:])):
            if not settings.skip_bad_rows:
                raise InputError(_TOO_LONG.format(skipped + reader.line_num, len(row), width))
            long.append(skipped + reader.line_num)
        elif len(row) > 1 or "".join(row).strip():
            writer.writerow(row[:width])
            short += [(skipped + reader.line_num, len(row))] * (len(row) < width)
    body = _parse(even.getvalue().encode(), separator, width, options)
    # A header that ends in a separator makes every row look short.
    longest = width if len(short) < len(body) else max((size for _, size in short), default=width)
    lines = [line for line, size in short if size < longest]
    warned = {"with too few fields, filled with gaps": lines, "with too many fields, left out": long}
    return body, tuple(
        f"The file has {counted(len(found), 'ragged row')} {fate}; the first is line {found[0]:,}."
        for fate, found in warned.items()
        if found
    )


def _is_even(data: bytes, separator: str, body: pd.DataFrame) -> bool:
    expected, mark = len(body) * (body.shape[1] - 1), separator.encode()
    if separator == " ":
        return False
    if b'"' in data:
        data = b"".join(data.split(b'"')[::2])
    return data.count(mark) == expected


def _parse(data: bytes, separator: str, width: int, options: dict[str, Any]) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # typing copes with a mix
        return pd.read_csv(
            io.BytesIO(data),
            sep=separator,
            header=None,
            names=range(width),
            keep_default_na=False,
            skipinitialspace=separator != " ",
            **options,
        )
