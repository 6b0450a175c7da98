"""Loading a table from whatever the user names: a file, a data set, an OpenML number or a frame."""

import inspect
import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from automl_bench.contract import Dataset, InputError, one_line, unknown
from automl_bench.data.formats.files import read_path, read_stream
from automl_bench.data.formats.frames import read_frame
from automl_bench.data.formats.layout import Wanted
from automl_bench.data.formats.openml import read_openml
from automl_bench.data.limits import check_shape
from automl_bench.data.table import Table
from automl_bench.registry import Registry, load_registry
from automl_bench.settings.table import ReadSettings

BUILT_IN_PACKAGE = "automl-bench"
MOST_MANIFEST_BYTES = 2**20
_PACKED_SUFFIXES = {".gz", ".bz2", ".xz", ".zip"}


def load_table(
    source: Any, settings: ReadSettings, registry: Registry | None = None, wanted: Wanted | None = None
) -> Table:
    """Read a path, `-` for standard input, a data set's name, `openml:ID`, a frame or a 2-D array.

    >>> load_table("iris", ReadSettings()).frame.shape
    (150, 5)
    """
    if isinstance(source, Table):
        return source
    source = os.fspath(source) if isinstance(source, os.PathLike) else source
    label = "the table" if not isinstance(source, str) else "standard input" if source == "-" else source
    if wanted is None:
        wanted = Wanted(names=[target] if (target := getattr(settings, "target", None)) else [])
    try:
        table = _load(source, settings, registry, wanted)
        check_shape(*table.frame.shape)
        if not table.frame.shape[1] or not (len(table.frame) or wanted.verbatim):
            raise InputError("it has column names but no rows" if table.frame.shape[1] else "it is empty")
    except InputError as error:
        raise InputError(f"Cannot read {label}: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {label}: {error.strerror or error}") from None
    return replace(table, decimal=settings.decimal, decimal_known=True) if settings.decimal else table


def expand_sources(sources: Iterable[Any], registry: Registry) -> list[tuple[Any, dict[str, str]]]:
    """Each table that `sources` names, with its own `name`, `target` and `task` where a manifest gives them."""
    expanded: list[tuple[Any, dict[str, str]]] = []
    for source in sources:
        if isinstance(source, str) and source == "builtin":
            entries = registry.of_kind("dataset").values()
            expanded += [(entry.name, {}) for entry in entries if entry.source == BUILT_IN_PACKAGE]
        else:
            expanded += _manifest_entries(source) or [(source, {})]
    return expanded


def _load(source: Any, settings: ReadSettings, registry: Registry | None, wanted: Wanted) -> Table:
    if not isinstance(source, str):
        return read_frame(source)
    if source == "-":
        return replace(read_stream(sys.stdin.buffer, settings, wanted), name="stdin")
    if source.startswith("openml:"):
        return read_openml(source.removeprefix("openml:"))
    if _is_file(source):
        path = Path(source).expanduser()
        stem = Path(path.stem).stem if path.suffix.lower() in _PACKED_SUFFIXES else path.stem
        return replace(read_path(path, settings, wanted), name=stem)

    registry = registry or load_registry()
    name, _, arguments = source.partition(":")
    datasets = registry.of_kind("dataset")
    if name in datasets or name.lower().replace("-", "_") in datasets:
        return _load_dataset(registry.get("dataset", name), arguments)
    if "://" in source:
        raise InputError("addresses are not fetched: download the file first")
    if os.path.isdir(source):  # noqa: PTH112
        raise InputError("it is a folder: name a file in it")
    raise InputError(
        "no such file" if "." in source else f"no such file. {unknown('data set', name, datasets)}"
    )


def _is_file(source: str) -> bool:
    """A pipe counts. `os.path` is used because it never raises, even for a name that no file can have."""
    path = os.path.expanduser(source)  # noqa: PTH111
    return os.path.exists(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112


def _load_dataset(dataset: Dataset, arguments: str) -> Table:
    parameters = inspect.signature(dataset.load).parameters
    keywords = {}
    for pair in filter(None, arguments.split(",")):
        key, _, value = map(str.strip, pair.partition("="))
        if key not in parameters and not any(own.kind is own.VAR_KEYWORD for own in parameters.values()):
            raise unknown("argument", key, parameters)
        keywords[key] = _literal(value)
    try:
        frame = dataset.load(**keywords)
    except Exception as error:
        raise InputError(one_line(error)) from error
    return replace(read_frame(frame), name=dataset.name, target=dataset.target, task=dataset.task)


def _literal(text: str) -> int | float | str:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            pass
    return text


def _manifest_entries(source: Any) -> list[tuple[Any, dict[str, str]]]:
    """The tables that a manifest lists, or none if `source` is not a manifest."""
    if not isinstance(source, str | os.PathLike) or not _is_file(os.fspath(source)):
        return []
    path = Path(source).expanduser()
    if path.suffix.lower() != ".csv" or not path.is_file() or path.stat().st_size > MOST_MANIFEST_BYTES:
        return []
    if b"file" not in path.read_bytes()[:500].replace(b"\0", b"").lower():
        return []
    try:
        frame = load_table(path, ReadSettings(), wanted=Wanted(names=["file"], numbers=())).frame
    except InputError:
        return []  # whoever reads it as a table says why, under the user's own settings
    frame = frame.rename(columns=str.lower)
    keys = [key for key in ("name", "target", "task") if key in frame]
    # Data can have columns called file and target too.
    if "file" not in frame or not (len(keys) == 3 or "manifest" in path.stem.lower()):
        return []
    entries = []
    for row in frame.to_dict("records"):
        if file := row["file"].strip():
            beside = str(path.parent / file)
            named = file.startswith("openml:") or not (
                _is_file(beside) or Path(file.partition(":")[0]).suffix
            )
            entries.append(
                (file if named else beside, {key: row[key].strip() for key in keys if row[key].strip()})
            )
    if not entries:
        raise InputError(f"The manifest {source} lists no files")
    return entries
