"""The modules and libraries that a plugin's code reaches, whether or not it declares them."""

import contextlib
import dis
import hashlib
import inspect
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache, partial
from importlib import invalidate_caches
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from automl_bench.contract.hooks import PROJECT
from automl_bench.registry.loading import Entry
from automl_bench.registry.locating import installed_release, module_file
from automl_bench.registry.models import library_version
from automl_bench.registry.outline import EVERYTHING, NOTHING, Import, Outline

BUILT_IN = "automl-bench"  # these plugins declare every library that bears on their results
NOTEBOOK = "__main__"  # has no lasting source: a resumed run gets its code from a pickle
MOST_DEPTH = 12


class Dependencies:
    """Looks at each file and library once, so make a new one to see later changes."""

    def __init__(self) -> None:
        invalidate_caches()
        library_version.cache_clear()
        self.file, self.release, self.source = cache(module_file), cache(installed_release), cache(_source)
        self._stamps: dict[tuple[str, str], set[str]] = {}

    def fingerprint(self, entries: Iterable[Entry]) -> str:
        """Changes with any source file that these plugins reach, and with the version of any library."""
        stamps = set()
        for entry in entries:
            if (key := (entry.kind, entry.name)) not in self._stamps:
                self._stamps[key] = _Trace(self, entry).stamps
            stamps |= self._stamps[key]
        return hashlib.sha256(ascii(sorted(stamps)).encode()).hexdigest()[:16]


class _Trace:
    """From one plugin's objects to their source, and from there along the imports that they use."""

    def __init__(self, known: Dependencies, entry: Entry) -> None:
        self.stamps: set[str] = set()
        self._known, self._entry = known, entry
        self._outline_of = cache(self._stamp)
        self._followed: set[Import] = set()
        self._seen: dict[int, Any] = {}  # holds each object, so that no other takes its id
        for field in ("build", "space", "params", "starts"):
            self._visit(getattr(entry.plugin, field, None), 0)

    def _visit(self, thing: Any, depth: int) -> None:
        if isinstance(thing, str | int | float) or depth > MOST_DEPTH or id(thing) in self._seen:
            return
        self._seen[id(thing)] = thing
        if inspect.ismodule(thing):
            self._follow(thing.__name__, EVERYTHING)
        elif inspect.isclass(thing):
            self._follow(str(thing.__module__), thing.__qualname__.partition(".")[0])
        elif inspect.isfunction(thing):
            self._follow_function(thing)
        for held in _held_by(thing):
            self._visit(held, depth + 1)

    def _follow_function(self, function: FunctionType) -> None:
        # A loop over another module's values may leave no trace but these.
        defaults = [function.__defaults__, function.__kwdefaults__]
        if function.__module__ == NOTEBOOK:
            self._follow_all(NOTEBOOK, _imports_in(function.__code__))
        elif outline := self._outline_of(str(function.__module__)):
            self.stamps.add(json.dumps(defaults, skipkeys=True, default=lambda _: None))
            self._follow_all(
                function.__module__, outline.imports_of_function(function.__code__.co_firstlineno)
            )

    def _follow(self, module: str, name: str) -> None:
        if (module, name) in self._followed:
            return
        self._followed.add((module, name))
        if outline := self._outline_of(module):
            self._follow_all(module, outline.imports_of_name(name))
        if name not in (EVERYTHING, NOTHING) and (outline or not self._known.file(module)):
            self._follow(f"{module}.{name}", EVERYTHING)  # the name may be a submodule
        if package := module.rpartition(".")[0]:
            self._follow(package, NOTHING)

    def _follow_all(self, importer: str, imports: Iterable[Import]) -> None:
        file = self._known.file(importer)
        package = importer if file and file.stem == "__init__" else importer.rpartition(".")[0]
        for module, name in imports:
            with contextlib.suppress(ImportError):  # a relative import outside a package
                self._follow(resolve_name(module, package), name)

    def _stamp(self, module: str) -> Outline | None:
        """Note a library's version or a file's contents. Only a file is followed further."""
        top = module.partition(".")[0]
        if top in (PROJECT, NOTEBOOK) or top in sys.stdlib_module_names:
            return None
        name = top if self._known.file(top) else module  # a namespace package has no file
        if not (file := self._known.file(name)):
            return None
        if not self._is_plugins_package(file):
            if self._entry.source == BUILT_IN:
                return None
            if release := self._known.release(name, file):
                self.stamps.add(f"{top} {release}")
                return None
        digest, outline = self._known.source(self._known.file(module))
        self.stamps.add(digest)
        return outline

    def _is_plugins_package(self, top_file: Path) -> bool:
        """That one is read even when installed, for the libraries that it imports."""
        root = top_file.parent if top_file.stem == "__init__" else top_file
        return Path(self._entry.file or "").is_relative_to(root)


def _source(file: Path | None) -> tuple[str, Outline | None]:
    """A file's digest, and its outline if it is sound Python."""
    code = file.read_bytes() if file and file.is_file() else b""
    return hashlib.sha256(code).hexdigest(), _outline(code) if code else None


@lru_cache(maxsize=500)
def _outline(code: bytes) -> Outline | None:
    try:
        return Outline(code)
    except (SyntaxError, ValueError):
        return None


def _held_by(thing: Any) -> Iterable[Any]:
    """The objects through which `thing` may reach more code."""
    if isinstance(thing, Mapping):
        return thing.values()
    if isinstance(thing, list | tuple | set | frozenset):
        return thing
    if isinstance(thing, partial):
        return thing.func, thing.args, thing.keywords
    if isinstance(thing, staticmethod | classmethod) or inspect.ismethod(thing):
        return thing.__func__, getattr(thing, "__self__", None)
    if inspect.isfunction(thing):
        return _held_by_function(thing)
    if inspect.isclass(thing):
        return (*thing.__bases__, *vars(thing).values()) if thing.__module__ == NOTEBOOK else ()
    if str(type(thing).__module__).partition(".")[0] in sys.stdlib_module_names:
        return [getattr(thing, "__wrapped__", None)] if callable(thing) else ()
    return type(thing), getattr(thing, "__dict__", None)


def _held_by_function(function: FunctionType) -> Iterator[Any]:
    yield from (function.__defaults__, function.__kwdefaults__)
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # it is not filled yet
            yield cell.cell_contents
    if function.__module__ == NOTEBOOK:
        for step in _instructions(function.__code__):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield function.__globals__.get(step.argval)


def _imports_in(code: CodeType) -> Iterator[Import]:
    module = ""
    for step in _instructions(code):
        if step.opname == "IMPORT_NAME":
            yield (module := step.argval), EVERYTHING
        elif step.opname == "IMPORT_FROM":
            yield module, step.argval


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
