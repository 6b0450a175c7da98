"""Parquet, through pyarrow."""

import pandas as pd

from automl_bench.contract import InputError, one_line
from automl_bench.data.formats.frames import read_frame
from automl_bench.data.limits import check_size
from automl_bench.data.table import Table


def read_parquet(data: bytes) -> Table:
    """A named index becomes a column, and a struct becomes columns such as `address.city`, as in JSON."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs the 'parquet' extra: pip install pyarrow") from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        check_size(8 * file.metadata.num_rows * file.metadata.num_columns)
        columns = file.read()
        while any(map(pyarrow.types.is_struct, columns.schema.types)):
            columns = columns.flatten()
        # By default, integers beside a null become floats, which rounds long keys.
        nullable = [column.type for column in columns.columns if column.null_count]
        integers = filter(pyarrow.types.is_integer, nullable)
        exact = {kind: pd.UInt64Dtype() if kind == pyarrow.uint64() else pd.Int64Dtype() for kind in integers}
        frame: pd.DataFrame = columns.to_pandas(types_mapper=exact.get)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"it is not valid Parquet ({one_line(error)})") from None
    named = [level for level, name in enumerate(frame.index.names) if name]
    return read_frame(frame.reset_index(named, allow_duplicates=True) if named else frame)
