"""Tables that are already in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from automl_bench.contract import InputError
from automl_bench.data.columns.cells import stored_type
from automl_bench.data.columns.date_spellings import is_date
from automl_bench.data.table import Table, unique_names

_DATE_TYPES = {"datetime64", "datetime", "date", "period"}
HEAD_ROWS = 20


def read_frame(source: Any) -> Table:
    """A pandas, Polars or Arrow table, a 2-D array, a dict of columns, or one row. The source is never changed."""
    frame = as_pandas(source)
    names, notes = unique_names(map(_name, frame.columns))
    levels = filter(_holds_dates, map(frame.index.get_level_values, range(frame.index.nlevels)))
    dates = {"index" if level.name is None else _name(level.name): level for level in levels}
    dates = {name: level for name, level in dates.items() if name not in names}
    frame = frame.set_axis(names, axis=1).reset_index(drop=True)
    declared = (name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.CategoricalDtype))
    categories = frozenset(name for name in declared if not _holds_dates(frame[name].cat.categories))
    return Table(frame.assign(**dates), notes=notes, categories=categories, index_columns=frozenset(dates))


def _holds_dates(index: pd.Index) -> bool:
    head = index[:HEAD_ROWS].dropna().to_series()
    if stored_type(head) == "string":
        return len(head) > 0 and all(map(is_date, head))
    return stored_type(head) in _DATE_TYPES


def as_pandas(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, pd.Series):  # a row of a frame has names for an index, and a column has numbers
        source = source.to_dict() if source.index.inferred_type == "string" else source.to_frame()
    if isinstance(source, Mapping) and source and not any(map(pd.api.types.is_list_like, source.values())):
        source = [dict(source)]
    if type(source).__module__.startswith("polars") and hasattr(source, "lazy"):
        # Column by column, because Polars' own conversion needs pyarrow.
        return pd.DataFrame({series.name: _polars_column(series) for series in source.lazy().collect()})
    if hasattr(source, "to_pandas"):
        return pd.DataFrame(source.to_pandas())
    if isinstance(source, np.ndarray) and source.ndim != 2 and not source.dtype.names:
        raise InputError(f"an array needs 2 dimensions, rows and columns, not {source.ndim}")
    if not isinstance(source, np.ndarray | Mapping | list):
        raise InputError(f"give a path, a name, a DataFrame or a 2-D array, not a {type(source).__name__}")
    try:
        return pd.DataFrame(source)
    except (ValueError, TypeError) as error:
        raise InputError(str(error)) from None


def _polars_column(series: Any) -> Any:
    kind = type(series.dtype).__name__
    if kind in ("Categorical", "Enum"):
        return pd.Categorical(series.to_numpy())
    if series.dtype.is_integer() and series.has_nulls():  # floats would round long keys
        return pd.array(series.to_list())
    return series.to_list() if series.dtype.is_nested() else series.to_numpy()


def _name(label: Any) -> str:
    text = " ".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)
    return text.encode(errors="replace").decode()
