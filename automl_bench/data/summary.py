"""How a table was read, and its summary statistics. No identifier or free text is ever quoted."""

from dataclasses import dataclass, replace

import numpy as np

from automl_bench.contract import InputError, Task
from automl_bench.data.columns.dates import date_text
from automl_bench.data.columns.identifiers import is_key_name, is_whole
from automl_bench.data.columns.kinds import TypedColumn, type_columns
from automl_bench.data.columns.missing import suspect_values
from automl_bench.data.columns.reading import stack_features
from automl_bench.data.make_problem import choose_columns, collect_messages, left_out_notes, make_problem
from automl_bench.data.problem import Features, Kind, Label
from automl_bench.data.roles import find_roles, validation_warnings
from automl_bench.data.table import Table
from automl_bench.data.wording import abridged
from automl_bench.settings.table import TableSettings

BINS = 20
MAX_COUNTS = 8
MIN_TO_QUOTE = 2  # a value that occurs once may identify its row


@dataclass(frozen=True)
class Count:
    label: Label
    count: int


@dataclass(frozen=True)
class Histogram:
    edges: tuple[float, ...]  # one more than the counts; for dates, days since 1970
    counts: tuple[int, ...]


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: Kind
    role: str  # feature, target, weight, group, fold_column, index or unused
    missing: int
    distinct: int
    mean: float | None = None
    std: float | None = None
    min: float | None = None
    q1: float | None = None
    median: float | None = None
    q3: float | None = None
    max: float | None = None
    earliest: str | None = None
    latest: str | None = None
    histogram: Histogram | None = None
    top: tuple[Count, ...] = ()  # the commonest values of a category or boolean


@dataclass(frozen=True)
class Summary:
    name: str
    rows: int
    columns: tuple[ColumnSummary, ...]
    target: str | None = None
    task: Task | None = None
    usable_rows: int | None = None
    balance: tuple[Count, ...] = ()  # the rows of each class
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def summarize(table: Table, settings: TableSettings) -> Summary:
    """Each column's kind and statistics; with a target, its balance too. What would stop a run is a warning."""
    typed, roles = type_columns(table, settings), find_roles(table, settings)
    features, left_out = choose_columns(table, settings)
    notes, warnings = collect_messages(table, (column.reading for column in typed.values()))
    notes += left_out_notes(left_out)
    warnings += validation_warnings(typed, roles)
    summary = Summary(table.name, len(table.frame), (), roles.target)
    if roles.target is None:  # with a target, `make_problem` gives these warnings
        warnings += abridged([text for name in features for text in suspect_values(typed[name].reading)])
    else:
        try:
            problem = make_problem(table, settings)
        except InputError as error:
            warnings.insert(0, str(error))
        else:
            features = [column.name for column in problem.features.columns]
            notes, warnings = list(problem.notes), list(problem.warnings)
            counts = np.bincount(problem.y).tolist() if problem.classes else []
            balance = tuple(map(Count, problem.classes, counts))
            summary = replace(summary, task=problem.task, usable_rows=len(problem.y), balance=balance)
    role_of = {name: role for role, name in vars(roles).items()} | dict.fromkeys(features, "feature")
    role_of |= dict.fromkeys(table.index_columns, "index")
    columns = tuple(_column(column, role_of.get(name, "unused")) for name, column in typed.items())
    return replace(summary, columns=columns, notes=tuple(notes), warnings=tuple(warnings))


def typed_features(table: Table, settings: TableSettings) -> Features:
    """The usable columns on all rows, for a table that may have no target."""
    typed, names = type_columns(table, settings), choose_columns(table, settings)[0]
    return stack_features([typed[name].reading for name in names], len(table.frame))


def _column(typed: TypedColumn, role: str) -> ColumnSummary:
    reading, column = typed.reading, typed.reading.column
    missing = len(reading.values) - reading.non_missing
    summary = ColumnSummary(column.name, typed.kind, role, missing, len(reading.distinct))
    if typed.kind in ("category", "boolean") and role != "group" and not is_key_name(column.name):
        counts = np.bincount(reading.values[~np.isnan(reading.values)].astype(np.intp))
        if len(counts) > max(MAX_COUNTS, reading.non_missing / 2):  # nearly unique, like ticket numbers
            return summary
        commonest = np.argsort(-counts, kind="stable")[:MAX_COUNTS]
        top = (Count(column.levels[at], int(counts[at])) for at in commonest if counts[at] >= MIN_TO_QUOTE)
        return replace(summary, top=tuple(top))
    if typed.kind not in ("number", "date"):
        return summary

    ordered = np.sort(reading.values)[: reading.non_missing]
    summary = replace(summary, histogram=_histogram(ordered, reading.distinct))
    if typed.kind == "date":
        return replace(summary, earliest=date_text(ordered[0]), latest=date_text(ordered[-1]))
    # Dividing by a power of 2 is exact, and keeps the squares from overflowing.
    scale = 2.0 ** (np.frexp(max(-ordered[0], ordered[-1]))[1] - 1)
    scaled = ordered / scale
    low, q1, median, q3, high = (_quantile(scaled, share) * float(scale) for share in (0, 0.25, 0.5, 0.75, 1))
    std = float(scaled.std(ddof=1)) * float(scale) if len(ordered) > 1 else None
    mean = float(scaled.mean() * scale)
    return replace(summary, mean=mean, std=std, min=low, q1=q1, median=median, q3=q3, max=high)


def _quantile(ordered: np.ndarray, share: float) -> float:
    position, fraction = divmod(share * (len(ordered) - 1), 1)
    pair = ordered[int(position) : int(position) + 2]
    return float(pair[0] + fraction * (pair[-1] - pair[0]))


def _histogram(ordered: np.ndarray, distinct: np.ndarray) -> Histogram:
    low, high = float(ordered[0]), float(ordered[-1])
    if low == high or (high - low < BINS and is_whole(distinct)):  # a bar for each whole number
        edges = low - 0.5 + np.arange(int(high - low) + 2)
    else:
        steps = np.linspace(0, 1, BINS + 1)
        edges = np.maximum.accumulate(low * (1 - steps) + high * steps)
    starts = np.searchsorted(ordered, edges[1:-1])
    return Histogram(tuple(edges.tolist()), tuple(np.diff([0, *starts, len(ordered)]).tolist()))
