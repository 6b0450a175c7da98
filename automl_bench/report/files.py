"""Saving rows for the user."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from automl_bench.contract import InputError
from automl_bench.report import escaping


def protect_input(data: Any, **outputs: str | None) -> None:
    """Refuse any of `outputs`, each named like its flag, that is the file `data` itself."""
    for flag, output in outputs.items():
        if output and _same_file(data, output):
            raise InputError(f"--{flag} would overwrite the input file {data}: name another")


def write_frame(frame: pd.DataFrame, path: str | Path) -> None:
    """Save rows for the user: Parquet or JSON Lines by the suffix, else delimited text; `-` is standard output."""
    suffix = Path(path).suffix.lower()
    if suffix in {".xlsx", ".xls", ".ods"}:
        raise InputError(f"Cannot write {suffix} files: name a .csv file, which spreadsheets open")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if suffix == ".parquet":
        try:
            frame.to_parquet(path, index=False)
        except ImportError:
            raise InputError("Writing Parquet needs the 'parquet' extra: pip install pyarrow") from None
    elif suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True, date_format="iso", double_precision=15)
    else:
        safe = frame.apply(
            lambda column: column if is_numeric_dtype(column) else column.map(escaping.spreadsheet)
        )
        header = [escaping.spreadsheet(name) for name in frame.columns]
        safe.to_csv(
            sys.stdout if path == "-" else path,
            index=False,
            header=header,
            sep="\t" if suffix == ".tsv" else ",",
        )


def _same_file(first: Any, second: str) -> bool:
    try:
        return Path(first).expanduser().samefile(Path(second).expanduser())
    except (OSError, TypeError, ValueError):  # one of them is no file
        return False
