"""Loading a table from whatever the user names: a file, a data set, an OpenML number or a frame."""

import inspect
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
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
from automl_bench.registry.loading import BUILT_IN
from automl_bench.settings.table import ReadSettings
from automl_bench.system.paths import expand_home

MAX_MANIFEST_BYTES = 2**20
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
    except (InputError, OSError) as error:
        raise InputError(f"Cannot read {label}: {getattr(error, 'strerror', None) or error}") from None
    return replace(table, decimal=settings.decimal, decimal_known=True) if settings.decimal else table


def expand_sources(sources: Iterable[Any], registry: Registry) -> list[tuple[Any, dict[str, str]]]:
    """Each table that `sources` names, with its `name`, `target` and `task` where a manifest gives them."""
    expanded: list[tuple[Any, dict[str, str]]] = []
    for source in sources:
        if isinstance(source, str) and source == "builtin":
            entries = registry.of_kind("dataset").values()
            expanded += [(entry.name, {}) for entry in entries if entry.source == BUILT_IN]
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
    if path := _existing_file(source):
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
    hint = "" if "." in source else f". {unknown('data set', name, datasets)}"
    raise InputError(f"no such file{hint}")


def _existing_file(source: str | os.PathLike[str]) -> Path | None:
    """The path with `~` expanded, if it names a file or a pipe.

    Unlike `pathlib`, `os.path` does not raise for a name that no file can have.
    """
    path = expand_home(source)
    return path if os.path.exists(path) and not os.path.isdir(path) else None  # noqa: PTH110, PTH112


def _load_dataset(dataset: Dataset, arguments: str) -> Table:
    parameters = inspect.signature(dataset.load).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    keywords = {}
    for pair in filter(None, arguments.split(",")):
        key, _, value = map(str.strip, pair.partition("="))
        if key not in parameters and not takes_any:
            raise unknown("argument", key, parameters)
        keywords[key] = _literal(value)
    try:
        frame = dataset.load(**keywords)
    except Exception as error:
        raise InputError(one_line(error)) from error
    return replace(read_frame(frame), name=dataset.name, target=dataset.target, task=dataset.task)


def _literal(text: str) -> int | float | str:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return text


def _manifest_entries(source: Any) -> list[tuple[Any, dict[str, str]]]:
    """The tables that a manifest lists, or none if `source` is not a manifest."""
    if not isinstance(source, str | os.PathLike) or not (path := _existing_file(source)):
        return []
    if path.suffix.lower() != ".csv" or not path.is_file() or path.stat().st_size > MAX_MANIFEST_BYTES:
        return []
    if b"file" not in path.read_bytes()[:500].replace(b"\0", b"").lower():
        return []
    try:
        frame = load_table(path, ReadSettings(), wanted=Wanted(names=["file"], numbers=())).frame
    except InputError:
        return []  # it is read again as a table, with the user's settings, and any error is reported then
    frame = frame.rename(columns=str.lower)
    keys = [key for key in ("name", "target", "task") if key in frame]
    # Data can have columns called file and target too.
    if "file" not in frame or not (len(keys) == 3 or "manifest" in path.stem.lower()):
        return []
    entries = []
    for row in frame.to_dict("records"):
        if file := row["file"].strip():
            beside = str(path.parent / file)
            # An entry that is neither a file nor has a suffix names a data set.
            is_path = _existing_file(beside) or Path(file.partition(":")[0]).suffix
            given = {key: row[key].strip() for key in keys if row[key].strip()}
            entries.append((beside if is_path and not file.startswith("openml:") else file, given))
    if not entries:
        raise InputError(f"The manifest {source} lists no files")
    return entries
