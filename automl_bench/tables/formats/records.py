"""Text formats that name their own columns: ARFF, and JSON as lines or as one array."""

import json
import re
from dataclasses import replace
from typing import Any

import pandas as pd

from automl_bench.contract import InputError
from automl_bench.tables.formats.frames import read_frame
from automl_bench.tables.table import Table

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?im)^\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S)")
_FIELD = re.compile(rf"({_QUOTED}|[^,\t]*?) *(?:[,\t]\s*|$)")


def read_arff(text: str) -> Table:
    head, *rest = re.split(r"(?im)^\s*@data\b", text, maxsplit=1)
    attributes = _ATTRIBUTE.findall(head)
    if not rest or not attributes:
        raise InputError("an ARFF file needs @attribute lines and a @data line")
    rows = []
    for line in filter(None, map(str.strip, rest[0].splitlines())):
        if line.startswith("{"):
            raise InputError("sparse ARFF is not supported: save it as dense ARFF or CSV")
        if not line.startswith("%"):
            rows.append([_unquote(field) for field in _FIELD.findall(line.rstrip(","))[:-1]])
            if len(rows[-1]) != len(attributes):
                raise InputError(
                    f"data row {len(rows)} has {len(rows[-1])} fields for {len(attributes)} attributes"
                )
    table = read_frame(pd.DataFrame(rows, columns=[_unquote(name) for name, _ in attributes], dtype=object))
    nominal = [name for name, (_, start) in zip(table.frame.columns, attributes, strict=True) if start == "{"]
    return replace(table, categories=frozenset(nominal), from_file=True, decimal_known=True)


def read_json(text: str) -> Table:
    """One object per row. Nested objects become columns such as `address.city`."""
    decoder, space = json.JSONDecoder(), re.compile(r"\s*")
    records, end = [], 0
    try:
        while (start := space.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            value, end = decoder.raw_decode(text, start)
            records += value if isinstance(value, list) else [value]
        if not all(isinstance(record, dict) for record in records):
            raise InputError("JSON must hold one object for each row")
        return read_frame(_by_columns(records[0]) if len(records) == 1 else pd.json_normalize(records))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid JSON: {error}") from None


def _by_columns(record: dict[str, Any]) -> Any:
    """A lone object: a wrapper around the rows, a table by columns as pandas writes it, or just one row."""
    first, *others = record.values()
    if not others and isinstance(first, list) and all(isinstance(row, dict) for row in first):
        return pd.json_normalize(first)
    return (
        record
        if all(isinstance(value, dict | list) for value in record.values())
        else pd.json_normalize(record)
    )


def _unquote(field: str) -> str:
    quoted = len(field) > 1 and field[0] == field[-1] and field[0] in "'\""
    return re.sub(r"\\([^nrt])", r"\1", field[1:-1]) if quoted else field
