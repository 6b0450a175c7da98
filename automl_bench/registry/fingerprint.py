"""A hash of all that decides a plugin's results: its values, the source that it reaches, and library versions.

Our own source is left out, so that upgrading automl-bench keeps the trials of a stored run.
"""

import contextlib
import dis
import hashlib
import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache, partial
from importlib import invalidate_caches, metadata
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from automl_bench.contract.hooks import PROJECT
from automl_bench.registry.loading import BUILT_IN, Entry
from automl_bench.registry.locating import installed_version, module_file
from automl_bench.registry.models import library_version
from automl_bench.registry.outline import EVERYTHING, NOTHING, Import, Outline

MAIN = "__main__"  # a script or notebook: a resumed run loads its code from a pickle, not from a file
MAX_DEPTH = 20


class Fingerprinter:
    """Caches what it reads of each file and library, so create a new instance to see later changes."""

    def __init__(self) -> None:
        invalidate_caches()
        library_version.cache_clear()
        self.file, self.version, self.source = cache(module_file), cache(installed_version), cache(_source)
        points = metadata.distribution(BUILT_IN).entry_points
        self.ours = {PROJECT, *(point.module.partition(".")[0] for point in points)}
        self._parts: dict[tuple[str, str], set[str]] = {}

    def fingerprint(self, entries: Iterable[Entry]) -> str:
        parts = set()
        for entry in entries:
            if (key := (entry.kind, entry.name)) not in self._parts:
                self._parts[key] = _Tracer(self, entry).parts
            parts |= self._parts[key]
        return hashlib.sha256(ascii(sorted(parts)).encode()).hexdigest()[:16]


class _Tracer:
    """Collects the parts of one plugin's fingerprint, by following its objects and their imports."""

    def __init__(self, cached: Fingerprinter, entry: Entry) -> None:
        self._cached, self._entry = cached, entry
        self._outline_of = cache(self._record_module)
        self._followed: set[Import] = set()
        self._seen: dict[int, Any] = {}  # keeps each object alive, so that its id is not reused
        self.parts = {f"{module} {library_version(module)}" for module in ("sklearn", *entry.plugin.requires)}
        if entry.file and entry.source != BUILT_IN:
            self.parts.add(cached.source(Path(entry.file))[0])
        decisive = [getattr(entry.plugin, field, None) for field in ("build", "space", "params", "starts")]
        self._visit(decisive, ())

    def _visit(self, obj: Any, path: tuple[int, ...]) -> None:
        """`path` holds the object's position in each of those that led to it."""
        if isinstance(obj, str | bytes | int | float | None):
            self.parts.add(f"{self._entry.name} {path} {obj!r}")
            return
        if len(path) > MAX_DEPTH or id(obj) in self._seen:
            return
        if not isinstance(obj, tuple):  # equal tuples may or may not be one object
            self._seen[id(obj)] = obj
        if inspect.ismodule(obj):
            self._follow(obj.__name__, EVERYTHING)
        elif inspect.isclass(obj):
            self.parts.add(f"{self._entry.name} {path} {obj.__qualname__}")
            self._follow(str(obj.__module__), obj.__qualname__.partition(".")[0])
        elif inspect.isfunction(obj) and obj.__module__ == MAIN:
            self._follow_all(MAIN, _imports_in(obj.__code__))
        elif inspect.isfunction(obj) and (outline := self._outline_of(str(obj.__module__))):
            self._follow_all(obj.__module__, outline.imports_of_function(obj.__code__.co_firstlineno))
        for position, referent in enumerate(_referents(obj)):
            self._visit(referent, (*path, position))

    def _follow(self, module: str, name: str) -> None:
        if (module, name) in self._followed:
            return
        self._followed.add((module, name))
        if outline := self._outline_of(module):
            self._follow_all(module, outline.imports_of_name(name))
        if name not in (EVERYTHING, NOTHING) and (outline or not self._cached.file(module)):
            self._follow(f"{module}.{name}", EVERYTHING)  # the name may be a submodule
        if package := module.rpartition(".")[0]:
            self._follow(package, NOTHING)

    def _follow_all(self, importer: str, imports: Iterable[Import]) -> None:
        file = self._cached.file(importer)
        package = importer if file and file.stem == "__init__" else importer.rpartition(".")[0]
        for module, name in imports:
            with contextlib.suppress(ImportError):  # a relative import outside a package
                self._follow(resolve_name(module, package), name)

    def _record_module(self, module: str) -> Outline | None:
        """Record a library's version or a source file's hash. Only a source file has an outline to follow."""
        top = module.partition(".")[0]
        if top in (*self._cached.ours, MAIN) or top in sys.stdlib_module_names:
            return None
        name = top if self._cached.file(top) else module  # a namespace package has no file
        if not (file := self._cached.file(name)):
            return None
        if not self._is_plugins_package(file) and (version := self._cached.version(name, file)):
            self.parts.add(f"{top} {version}")
            return None
        digest, outline = self._cached.source(self._cached.file(module))
        self.parts.add(digest)
        return outline

    def _is_plugins_package(self, top_file: Path) -> bool:
        """The plugin's own package is read even when it is installed, to find the libraries it imports."""
        root = top_file.parent if top_file.stem == "__init__" else top_file
        return Path(self._entry.file or "").is_relative_to(root)


def _source(file: Path | None) -> tuple[str, Outline | None]:
    """A file's hash, and its outline if it is valid Python."""
    code = file.read_bytes() if file and file.is_file() else b""
    return hashlib.sha256(code).hexdigest(), _outline(code) if code else None


@lru_cache(maxsize=500)
def _outline(code: bytes) -> Outline | None:
    try:
        return Outline(code)
    except (SyntaxError, ValueError):
        return None


def _referents(obj: Any) -> Iterable[Any]:
    """The objects through which `obj` may reach more code or values."""
    if isinstance(obj, Mapping):
        return [item for item in obj.items() if not str(item[0]).startswith(("_abc", "__sl"))]
    if isinstance(obj, list | tuple | set | frozenset):
        return obj if isinstance(obj, list | tuple) else sorted(obj, key=repr)
    if isinstance(obj, CodeType):
        return obj.co_code, obj.co_names, obj.co_consts
    if type(obj).__module__ == "numpy" and hasattr(obj, "tobytes") and not obj.dtype.hasobject:
        return [hashlib.sha256(obj.tobytes()).digest()]
    if isinstance(obj, partial):
        return obj.func, obj.args, obj.keywords
    if isinstance(obj, staticmethod | classmethod) or inspect.ismethod(obj):
        return obj.__func__, getattr(obj, "__self__", None)
    if inspect.isfunction(obj):
        return _function_referents(obj)
    if inspect.isclass(obj):
        return (obj.__bases__, dict(sorted(vars(obj).items()))) if obj.__module__ == MAIN else ()
    if str(type(obj).__module__).partition(".")[0] in sys.stdlib_module_names:
        return [getattr(obj, "__wrapped__", None)] if callable(obj) else ()
    return type(obj), getattr(obj, "__dict__", None)


def _function_referents(function: FunctionType) -> Iterator[Any]:
    yield from (function.__defaults__, function.__kwdefaults__)
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # the cell is still empty
            yield cell.cell_contents
    if function.__module__ == MAIN:
        yield function.__code__
        for instruction in _instructions(function.__code__):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield function.__globals__.get(instruction.argval)


def _imports_in(code: CodeType) -> Iterator[Import]:
    module = ""
    for instruction in _instructions(code):
        if instruction.opname == "IMPORT_NAME":
            yield (module := instruction.argval), EVERYTHING
        elif instruction.opname == "IMPORT_FROM":
            yield module, instruction.argval


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
