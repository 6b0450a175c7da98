"""Tables that are already in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from automl_bench.contract import InputError
from automl_bench.tables.table import Table, unique_names


def read_frame(source: Any) -> Table:
    """A pandas, Polars or Arrow table, a 2-D array, or a dict of columns. The source is never changed."""
    frame = _as_pandas(source)
    names, notes = unique_names(map(_name, frame.columns))
    return Table(frame.set_axis(names, axis=1).reset_index(drop=True), notes=notes)


def _as_pandas(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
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
    return series.to_list() if series.dtype.is_nested() else series.to_numpy()


def _name(label: Any) -> str:
    text = " ".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)
    return text.encode(errors="replace").decode()
