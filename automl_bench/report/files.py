"""Every file that is written for the user: never over their inputs or runs, and always atomically."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from automl_bench.contract import InputError
from automl_bench.report import escaping
from automl_bench.store.database import DATABASE
from automl_bench.system.paths import expand_home
from automl_bench.system.scratch import scratch_folder

# The suffixes of each kind of output, the usual one first. A suffix of no known format is accepted too.
ROWS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".gz", ".bz2", ".xz", ".zip")
PAGE = (".html", ".htm")
PICKLE = (".pkl", ".pickle", ".joblib")
_OTHER_FORMATS = """.arff .arrow .cbm .db .docx .feather .h5 .hdf5 .ipynb .jar .jpg .keras .md .mlmodel .mojo .npy
.npz .ods .onnx .orc .pb .pdf .pmml .png .pt .pth .py .rds .safetensors .skops .sql .sqlite .svg .tar .tex .tflite
.toml .ubj .xls .xlsm .xlsx .xml .yaml .yml .zst"""
_FORMATS = {*ROWS, *PAGE, *PICKLE, *_OTHER_FORMATS.split()}
_RUN_FILES = (DATABASE, "config.toml", "objects.pickle", "workers.log", "writer.lock")
_STREAMS = {("dev", "stdout"), ("dev", "stderr"), ("dev", "fd"), ("proc", "self")}
_RUN_FOLDERS = ("data", "models")


@dataclass(frozen=True)
class Output:
    """A place to write. A path that the user gave goes through `checked`."""

    path: Path

    @classmethod
    def checked(cls, path: str | Path, suffixes: tuple[str, ...], inputs: Iterable[Any] = ()) -> "Output":
        """Refuse any of the `inputs`, a part of any run, and a name that promises another format."""
        place = expand_home(path)
        for source in inputs:
            if _same_file(source, place):
                raise InputError(f"Writing {path} would overwrite the input file {source}: name another")
        if run := _run_that_owns(place.resolve()):
            raise InputError(f"Writing {path} would overwrite a part of the run {run}: name another")
        if place.is_dir():
            raise InputError(f"{path} is a folder: name a file")
        if place.is_file() and not os.access(place, os.W_OK):
            raise InputError(f"{path} is read-only: name another")
        if (suffix := place.suffix.lower()) in _FORMATS and suffix not in suffixes:
            raise InputError(f"Cannot write {suffix} files here: name a {suffixes[0]} file")
        return cls(place)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yields a temporary path of the same name, which replaces the file if the block raises no error."""
        # A pipe, a device or a file that the shell has opened as /dev/stdout is appended to, not replaced.
        special = self.path.exists() and not self.path.is_file()
        stream = special or self.path.absolute().parts[1:3] in _STREAMS
        final = self.path.resolve()
        try:
            with scratch_folder(None if stream else final.parent) as folder:
                yield (draft := folder / self.path.name)
                if stream:
                    with self.path.open("ab") as sink:
                        sink.write(draft.read_bytes())
                    return
                if final.exists():
                    shutil.copymode(final, draft)
                draft.replace(final)
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror or error}") from None

    def write(self, content: bytes) -> None:
        with self.writing() as draft:
            draft.write_bytes(content)


def write_frame(frame: pd.DataFrame, output: Output | None) -> None:
    """Parquet or JSON by the suffix, else delimited text; with no `output`, CSV on standard output."""
    if output is None:
        _write_delimited(frame, sys.stdout, ",")
        return
    suffixes = output.path.name.lower().split(".")[1:]
    with output.writing() as draft:
        if suffixes[-1:] == ["parquet"]:
            _write_parquet(frame, draft)
        elif {"json", "jsonl"} & set(suffixes[-2:]):
            lines = "jsonl" in suffixes
            frame.to_json(draft, orient="records", lines=lines, date_format="iso", double_precision=15)
        else:
            _write_delimited(frame, draft, "\t" if "tsv" in suffixes[-2:] else ",")


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    mixed = [name for name in frame if pd.api.types.infer_dtype(frame[name]) in ("mixed", "mixed-integer")]
    try:
        frame.astype(dict.fromkeys(mixed, "string")).to_parquet(path, index=False)
    except ImportError:
        raise InputError("Writing Parquet needs the 'parquet' extra: pip install pyarrow") from None


def _write_delimited(frame: pd.DataFrame, target: Any, separator: str) -> None:
    def safe(column: pd.Series) -> pd.Series:
        if is_numeric_dtype(column):
            return column
        return pd.Series(list(map(escaping.spreadsheet, column.tolist())), column.index, object)

    header = [escaping.spreadsheet(name) for name in frame.columns]
    frame.apply(safe).to_csv(target, index=False, header=header, sep=separator, lineterminator="\n")


def _run_that_owns(path: Path) -> Path | None:
    for folder in path.parents:
        part = path.relative_to(folder).parts[0].lower()
        ours = part.startswith(_RUN_FILES) or (part in _RUN_FOLDERS and path.exists())
        if ours and (folder / DATABASE).is_file():
            return folder
    return None


def _same_file(source: Any, path: Path) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    try:
        status = os.fstat(sys.stdin.fileno()) if source == "-" else expand_home(source).stat()
        return path.is_file() and os.path.samestat(status, path.stat())
    except (OSError, ValueError, AttributeError):  # it is no file
        return False
