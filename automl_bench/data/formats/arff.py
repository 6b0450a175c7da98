"""ARFF, through liac-arff. Lines are first rewritten in the subset of the format that it can parse."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import arff
import pandas as pd

from automl_bench.contract import InputError
from automl_bench.data.formats.frames import read_frame
from automl_bench.data.limits import check_size
from automl_bench.data.table import Table

WEIGHT = "row_weight"
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = rf"""{_QUOTED}|[^\s,'"{{}}]++"""
_NEWLINE = re.compile(r"\r\n?|\n")
_UNCOMMENTED = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_VALUE})\s*(\{{.*\}}|\w+)\s*(.*)")
_WEIGHTED = re.compile(r"(.+?)[\s,]*\{\s*([^\s{}'\"]+)\s*\}")
_SPACED = re.compile(rf"({_VALUE})\s*,?\s*")
_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
# Java's SimpleDateFormat letters as strptime's. A run of letters that is not listed is read like one letter.
_DAY_FIELDS = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"}
_TIME_FIELDS = {"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "SSS": "%f"}
_OTHER_FIELDS = {"EEEE": "%A", "E": "%a", "z": "%Z", "Z": "%z", "X": "%z", "%": "%%"}
_DIRECTIVES = _DAY_FIELDS | _TIME_FIELDS | _OTHER_FIELDS
_CAUSES = {
    arff.BadDataFormat: "names an attribute beyond the last",
    arff.BadNominalValue: "has a value that its attribute does not list",
    arff.BadAttributeType: "has a list of values that is not valid",
}


def read_arff(text: str) -> Table:
    uncommented = (_UNCOMMENTED.findall(line)[0] if "%" in line else line for line in _NEWLINE.split(text))
    lines = {number: line for number, line in enumerate(map(str.strip, uncommented), 1) if line}
    start = next((number for number, line in lines.items() if line.lower() == "@data"), 0)
    attributes = {number: _attribute(number, line) for number, line in [*lines.items()][1:] if number < start}
    if not attributes:
        raise InputError("an ARFF file needs @attribute lines and a @data line")
    rows = {number: line for number, line in lines.items() if number > start}
    check_size(8 * len(rows) * len(attributes))  # sparse rows are filled in
    weights = {}
    for number, line in rows.items():
        if line.endswith("}") and (weighted := _WEIGHTED.fullmatch(line)):
            rows[number], weights[number] = weighted.groups()

    # Numbers stay text: liac-arff would round long keys, and cut the fraction off an INTEGER's 2.5.
    lists = {number: kind for number, (_, kind, _) in attributes.items() if kind[0] == "{"}
    kinds = dict.fromkeys(attributes, "STRING")
    kinds |= {number: _commas(values) for number, values in lists.items() if values.strip("{ }")}
    frame = pd.DataFrame(_decode(kinds, rows), columns=range(len(kinds)), dtype=object)
    names = [_unquote(number, name) for number, (name, _, _) in attributes.items()]
    for at, (number, (_, kind, pattern)) in enumerate(attributes.items()):
        if kind.lower() == "date" and pattern:  # without one it is ISO, which any column may hold
            unquoted = _unquote(number, pattern) if pattern[0] in "'\"" else pattern
            frame[at] = _dates(frame[at], unquoted, names[at])
    if weights:
        frame[len(names)] = [weights.get(number, "1") for number in rows]
    table = read_frame(frame.set_axis([*names, WEIGHT] if weights else names, axis=1))
    nominal = [name for name, kind in zip(table.frame, kinds.values(), strict=False) if kind != "STRING"]
    table = replace(table, categories=frozenset(nominal), from_file=True, decimal_known=True)
    if not weights:
        return table
    name = table.frame.columns[-1]
    note = f"The file weights its rows, as the column {name!r}; --drop {name} ignores that."
    return replace(table, weight=name, notes=(*table.notes, note))


def _attribute(number: int, line: str) -> tuple[str, str, str]:
    """The name, the type and what follows it, as written."""
    if not (match := _ATTRIBUTE.fullmatch(line)):
        raise InputError(f"line {number:,} is not a valid @attribute")
    name, kind, rest = match.groups()
    if kind[0] != "{" and kind.lower() not in ("numeric", "real", "integer", "string", "date"):
        raise InputError(f"line {number:,} has an attribute of type {kind!r}, which is not supported")
    return name, kind, rest


def _commas(values: str) -> str:
    """The values with commas between them, where the format also allows spaces."""
    if values[0] == "{":
        return "{" + _SPACED.sub(r"\1,", values[1:-1].strip()).rstrip(",") + "}"
    return (_SPACED.sub(r"\1,", values) if " " in values or "\t" in values else values).rstrip(",")


def _decode(kinds: dict[int, str], rows: dict[int, str]) -> list[list[Any]]:
    """Parse the rows with liac-arff. `kinds` and `rows` are keyed by line number, for error messages."""
    number = 0

    def lines() -> Iterator[str]:
        nonlocal number
        yield "@relation table"
        for number, kind in kinds.items():
            yield f"@attribute line{number} {kind}"
        yield "@data"
        for number in rows:
            yield rows[number] if rows[number][0] == "{" else _commas(rows[number])

    try:
        return arff.load(lines())["data"]
    except (arff.ArffException, ValueError) as error:  # its messages would quote the row
        cause = _CAUSES.get(type(error), "has a quote, a brace or an escape that is not valid ARFF")
        if isinstance(error, arff.BadDataFormat) and rows[number][0] != "{":
            cause = f"has {len(re.findall(_VALUE, rows[number]))} fields for {len(kinds)} attributes"
        raise InputError(f"line {number:,} {cause}") from None


def _unquote(number: int, value: str) -> str:
    return _decode({number: "STRING"}, {number: value})[0][0] or value


def _dates(cells: pd.Series, pattern: str, name: str) -> pd.Series:
    def directive(field: re.Match[str]) -> str:
        if field[1] is not None:
            return field[1].replace("%", "%%") or "'"
        return _DIRECTIVES.get(field[0]) or _DIRECTIVES[field[0][0]]

    try:
        spelling = _JAVA_FIELD.sub(directive, pattern)
        if "%y" not in spelling.lower():  # a time of day, say, which is read as in any file
            return cells
        dates = pd.to_datetime(cells, format=spelling, errors="coerce", utc=True).dt.tz_localize(None)
    except (KeyError, ValueError, re.error):
        raise InputError(f"the date format {pattern!r} of {name!r} is not supported") from None
    if (unread := dates.isna() & cells.notna()).any():
        raise InputError(f"data row {unread.argmax() + 1:,} of {name!r} does not fit its format {pattern!r}")
    # A short year stays short, so that its century is chosen as in any other date column.
    return dates.dt.strftime("%d-%b-%y %H:%M:%S") if "%y" in spelling else dates
