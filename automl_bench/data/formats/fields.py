"""Splitting delimited text into rows of equal width, and finding the rows that are not."""

import csv
import io
import mmap
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from automl_bench.contract import InputError
from automl_bench.data.formats.layout import FOOTNOTE
from automl_bench.data.wording import counted

Content = bytes | mmap.mmap
BLOCK = 2**18  # bytes compared at a time: they stay in the processor's cache
csv.field_size_limit(max(csv.field_size_limit(), 2**30))


@dataclass(frozen=True)
class Body:
    """The part of a file below its header."""

    data: Content  # the whole file
    start: int
    lines_above: int
    path: Path | None
    separator: str
    width: int


def split_lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def split_fields(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def parse_body(body: Body, options: dict[str, Any], skip_long: bool) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The rows, with warnings about those that have too many fields or too few.

    pandas silently pads short rows and can take extra fields for an index, so its result is checked.
    """
    try:
        if body.path and body.lines_above <= 1:
            frame = _parse(body.path, body, skiprows=body.lines_above, **options)
        else:
            frame = _parse(io.BytesIO(body.data[body.start :]), body, **options)
        if isinstance(frame.index, pd.RangeIndex) and _is_rectangular(body, frame):
            return frame, ()
    except pd.errors.ParserError as error:
        if "EOF inside string" in str(error):
            raise InputError("a double quote opens a field and nothing closes it") from None
    repaired, ragged = _repair_ragged(body, skip_long)
    return _parse(io.BytesIO(repaired), body, **options), ragged


def _parse(source: Path | io.BytesIO, body: Body, **options: Any) -> pd.DataFrame:
    options |= {"sep": body.separator, "header": None, "names": range(body.width)}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # mixed types are fine
        return pd.read_csv(source, compression=None, keep_default_na=False, **options)


def _is_rectangular(body: Body, frame: pd.DataFrame) -> bool:
    """Whether the file has just as many separators as the frame needs."""
    if body.separator == " ":
        return False
    octets, mark = np.frombuffer(body.data, np.uint8, offset=body.start), ord(body.separator)
    found = sum(np.count_nonzero(octets[at : at + BLOCK] == mark) for at in range(0, len(octets), BLOCK))
    expected = len(frame) * (body.width - 1)
    if body.data.find(b'"', body.start) < 0:
        return found == expected
    last = frame[body.width - 1]
    if not (last.isna() | (last == "")).any():  # no row can be short
        return True
    return b"".join(body.data[body.start :].split(b'"')[::2]).count(mark) == expected


def _repair_ragged(body: Body, skip_long: bool) -> tuple[bytes, tuple[str, ...]]:
    """The body with short rows padded and long ones skipped or refused, and warnings about both."""
    repaired, sizes, long = io.StringIO(), {}, []
    reader = split_fields(split_lines(body.data[body.start :]), body.separator)
    writer = csv.writer(repaired, delimiter=body.separator)
    for row in reader:
        line = body.lines_above + reader.line_num
        if any(map(str.strip, row[body.width :])):
            if not skip_long:
                ragged = f"it has ragged rows: line {line:,} has {len(row):,} fields, not {body.width:,}"
                raise InputError(f"{ragged}. Mend it, or give --skip-bad-rows or --separator")
            long.append(line)
        elif len(row) > 1 or "".join(row).strip():
            writer.writerow(row[: body.width] + [""] * (body.width - len(row)))
            if len(row) > 1 or not FOOTNOTE.match(row[0]):
                sizes[line] = min(len(row), body.width)
    full = max(sizes.values(), default=0)  # less than the width if the header ends in a separator
    short = [line for line, size in sizes.items() if size < full]
    outcomes = {"too few fields, filled with missing values": short, "too many fields, left out": long}
    return repaired.getvalue().encode(), tuple(
        f"The file has {counted(len(lines), 'ragged row')} with {outcome}; the first is line {lines[0]:,}."
        for outcome, lines in outcomes.items()
        if lines
    )
