"""JSON: objects or arrays as rows, and every layout that `DataFrame.to_json` writes."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import pandas as pd

from automl_bench.contract import InputError
from automl_bench.data.columns.date_spellings import is_date
from automl_bench.data.formats.frames import read_frame
from automl_bench.data.formats.layout import Wanted
from automl_bench.data.table import NUMBERED, Table, name_key, numbered_names
from automl_bench.settings.table import ReadSettings

Record = dict[str, Any]
Keyed = dict[str, Record]  # rows or columns, under their labels
SAMPLE = 200  # rows and columns whose types are compared
_SPACE = re.compile(r"\s*")
_ROW_NUMBER = re.compile(r"(?!(?:19|20)\d\d$)-?\d+")  # a year could as well name a column


def read_json(text: str, settings: ReadSettings, wanted: Wanted) -> Table:
    """Read JSON or JSON Lines. pandas' reader would turn integers beside a null into floats, rounding long keys."""
    try:
        table = _tabulate(list(_documents(text)), settings, wanted)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON: {error}") from None
    # If `address` is null in every row, a wanted `address.city` is added as a column of missing values.
    nulls = tuple(f"{name}." for name in table.frame if table.frame[name].isna().all())
    absent = [name for name in wanted.names if name.startswith(nulls) and name not in table.frame]
    return replace(table, frame=table.frame.reindex(columns=[*table.frame, *absent])) if absent else table


def _tabulate(documents: list[Any], settings: ReadSettings, wanted: Wanted) -> Table:
    if len(documents) == 1 and isinstance(documents[0], dict) and documents[0]:
        return _single_object(documents[0], wanted)
    rows = [row for document in documents for row in _rows(document)]
    if rows in ([], [{}]):
        return _no_rows(wanted)
    if _all(list, rows):
        return _arrays(rows, settings, wanted)
    if not _all(dict, rows):
        raise InputError("JSON must hold one object or one array for each row")
    return read_frame(_records(rows))


def _no_rows(wanted: Wanted) -> Table:
    return read_frame(pd.DataFrame(columns=list(wanted.names) if wanted.verbatim else []))


def _documents(text: str) -> Iterator[Any]:
    """Each JSON value in the text. msgspec is not used, since it refuses the NaN that `json.dump` writes."""
    decoder, end = json.JSONDecoder(), 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        document, end = decoder.raw_decode(text, start)
        yield document


def _rows(document: Any) -> list[Any]:
    """The rows in one JSON value. An array of plain values is a single row."""
    is_table = isinstance(document, list) and (not document or {dict, list} & set(map(type, document)))
    return document if is_table else [document]


def _records(records: Iterable[Record], columns: list[str] | None = None) -> pd.DataFrame:
    return pd.DataFrame([_flat(record) for record in records], columns=columns, dtype=object)


def _flat(record: Record) -> Record:
    """Nested objects become columns such as `address.city`."""
    if dict not in map(type, record.values()):
        return record
    flat: Record = {}
    for key, value in record.items():
        nested = isinstance(value, dict)
        flat |= {f"{key}.{inner}": cell for inner, cell in _flat(value).items()} if nested else {key: value}
    return flat


def _arrays(rows: list[list[Any]], settings: ReadSettings, wanted: Wanted) -> Table:
    """The first array is a header only if it names a wanted column, or has words above numbers."""
    first, *body = rows
    numbers_below = any(type(cell) in (int, float) for row in body for cell in row)
    named = _all(str, first) and (numbers_below or _matches(first, wanted))
    if settings.header and (settings.header_row or named):
        at = min(settings.header_row or 1, len(rows))
        return read_frame(_grid(rows[at:], rows[at - 1]))
    table = read_frame(_grid(rows, numbered_names(len(first))))
    note = f"The rows have no names, so the columns are {NUMBERED}1 to {NUMBERED}{len(first)}."
    return replace(table, headerless=True, notes=(note,))


def _grid(rows: Sequence[Sequence[Any]], names: list[Any]) -> pd.DataFrame:
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InputError(f"data row {number:,} has {len(row):,} values for {len(names):,} columns")
    if any(dict in map(type, row) for row in rows):
        return _records(dict(zip(map(str, names), row, strict=True)) for row in rows)
    labels = [tuple(name) if isinstance(name, list) else name for name in names]  # several levels of names
    return pd.DataFrame(rows, columns=pd.Index(labels, tupleize_cols=False), dtype=object)


def _single_object(document: Record, wanted: Wanted) -> Table:
    """Read a lone JSON object: one of pandas' orients, a wrapper around the rows, or else just one row."""
    match document:
        case {"schema": {"fields": list(fields)} as schema, "data": list(rows)} if _all(dict, fields + rows):
            return _with_schema(rows, fields, schema.get("primaryKey") or [])
        case {"columns": list(names), "data": list(rows)} if _all(list, rows):
            return read_frame(_with_date_index(_grid(rows, names), document.get("index")))
    values = list(document.values())
    wrapped = [key for key, value in document.items() if isinstance(value, list) and _all(dict, value)]
    is_row = wanted.names and _matches(_flat(document), wanted)
    if len(wrapped) == 1 and not is_row and (rows := document[wrapped[0]]):
        table = read_frame(_records(rows))
        return replace(table, notes=(f"Read the rows under {wrapped[0]!r}.",) if len(values) > 1 else ())
    if len(wrapped) == 1 and not is_row and (wanted.verbatim or len(values) == 1):
        return _no_rows(wanted)
    if _all(list, values):
        if len(set(map(len, values))) > 1:
            raise InputError("its lists differ in length, so they are not the columns of a table")
        return read_frame(pd.DataFrame(document, dtype=object))
    if _all(dict, values) and not is_row:
        return _dict_of_dicts(document, wanted)
    return read_frame(_records([document]))


def _with_schema(rows: list[Record], fields: list[Record], keys: Any) -> Table:
    """Read pandas' orient "table". The index is among the fields, as `index` or `level_0` if it had no name."""
    frame, categories = _records(rows, None if rows else [str(field.get("name")) for field in fields]), set()
    for field in fields:
        if (name := str(field.get("name"))) not in frame:
            continue
        if field.get("type") == "duration":
            frame[name] = pd.to_timedelta(frame[name], errors="coerce")
        elif "ordered" in field:
            categories.add(name)
            if field["ordered"] and (levels := field.get("constraints", {}).get("enum")):
                frame[name] = pd.Categorical(frame[name], levels, ordered=True)
    if unnamed := [name for name in frame if name in keys and re.fullmatch(r"index|level_\d+", name)]:
        frame = _with_date_index(frame.drop(columns=unnamed), frame[unnamed[0]].tolist())
    return replace(read_frame(frame), categories=frozenset(categories) & set(frame))


def _dict_of_dicts(document: Keyed, wanted: Wanted) -> Table:
    """Read pandas' orient "columns" or "index", which differ only in which keys are the rows."""
    outer, inner = list(document), list(dict.fromkeys(chain.from_iterable(document.values())))
    if not inner:
        return read_frame(pd.DataFrame(columns=outer))
    if len(outer) > 1 and len(inner) == sum(map(len, document.values())):  # no key is shared: one nested row
        return read_frame(_records([document]))
    if _outer_keys_are_rows(document, outer, inner, wanted):
        note = 'Read each outer key of the JSON as a row; if that is wrong, save it with orient="records".'
        return replace(read_frame(_with_date_index(_records(document.values()), outer)), notes=(note,))
    rows = zip(*(map(cells.get, inner) for cells in document.values()), strict=True)
    return read_frame(_with_date_index(_grid(list(rows), outer), inner))


def _outer_keys_are_rows(document: Keyed, outer: list[str], inner: list[str], wanted: Wanted) -> bool:
    by_index = [{name: document[row].get(name) for name in inner[:SAMPLE]} for row in outer[:SAMPLE]]
    by_columns = [{name: document[name].get(row) for name in outer[:SAMPLE]} for row in inner[:SAMPLE]]
    evenly_typed = _evenly_typed(by_index), _evenly_typed(by_columns)
    clues = [  # pairs of evidence for "index" and for "columns", the most reliable first
        (_matches([*inner, *_flat(by_index[0])], wanted), _matches([*outer, *_flat(by_columns[0])], wanted)),
        evenly_typed if min(len(inner), len(outer)) > 1 else (False, False),
        (_are_row_labels(outer), _are_row_labels(inner)),
        evenly_typed,
    ]
    for for_index, for_columns in clues:
        if for_index != for_columns:
            return for_index > for_columns
    advice = 'name a column with --target, or save it with orient="records"'
    raise InputError(f"its outer keys could be the rows or the columns: {advice}")


def _evenly_typed(rows: list[Record]) -> bool:
    """Whether every column holds one type."""
    types = {(name, type(cell)) for row in rows for name, cell in row.items() if cell is not None}
    return len(types) == len(dict(types))


def _are_row_labels(keys: Collection[str]) -> bool:
    return "0" in keys or all(_ROW_NUMBER.fullmatch(key) or is_date(key) for key in keys)


def _with_date_index(frame: pd.DataFrame, labels: Any) -> pd.DataFrame:
    """The frame with its row labels as the index, if they are ISO dates."""
    one_per_row = isinstance(labels, list) and len(labels) == len(frame) > 0
    if one_per_row and _all(str, labels) and is_date(labels[0]):
        dates = pd.to_datetime(labels, format="ISO8601", errors="coerce", utc=True)
        return frame if dates.hasnans else frame.set_axis(dates)
    return frame


def _matches(names: Iterable[str], wanted: Wanted) -> int:
    return len(set(map(name_key, names)) & set(map(name_key, wanted.names))) if wanted.names else 0


def _all(kind: type, values: Iterable[Any]) -> bool:
    return all(isinstance(value, kind) for value in values)
