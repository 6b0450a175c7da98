"""Loading plugin modules. One that fails to load is listed with the reason, and the others still load."""

import contextlib
import hashlib
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pluggy

from automl_bench.contract import InputError, hooks, one_line, unknown
from automl_bench.contract.plugins import ALL_TASKS, STAGES, Dataset, Metric, Model, Preprocessor
from automl_bench.registry.timeout import time_limit

BUILT_IN = "automl-bench"  # the source of our own plugins
IMPORT_SECONDS = 30
KINDS: dict[str, Any] = {"model": Model, "preprocessor": Preprocessor, "metric": Metric, "dataset": Dataset}
# The modules that plugin files imported from their own folders, each with its file and modification time.
_siblings: dict[str, tuple[Path, int]] = {}


@dataclass(frozen=True)
class Entry:
    """One plugin, or with kind `plugin` a module that could not be loaded."""

    kind: str
    name: str
    source: str  # a package's name, or a file's path
    plugin: Any = None
    reason: str | None = None  # why it is unavailable
    file: str | None = None  # the module that holds its hook


@dataclass
class Registry:
    entries: list[Entry] = field(default_factory=list)

    def of_kind(self, kind: str) -> dict[str, Entry]:
        return {entry.name: entry for entry in self.entries if entry.kind == kind}

    def available(self, kind: str) -> dict[str, Any]:
        return {name: entry.plugin for name, entry in self.of_kind(kind).items() if not entry.reason}

    def by_precedence(self, kind: str) -> dict[str, Any]:
        """The available plugins, with the built-in ones last, so that any other can take their place as a default."""
        entries = sorted(self.of_kind(kind).values(), key=lambda entry: entry.source == BUILT_IN)
        return Registry(entries).available(kind)

    def entry(self, kind: str, name: str) -> Entry:
        entries = self.of_kind(kind)
        for spelling in (name, name.strip().lower().replace("-", "_")):
            if spelling in entries:
                return entries[spelling]
        failed = self.of_kind("plugin").values()
        broken = "".join(f". {entry.source} did not load: {entry.reason}" for entry in failed)
        raise InputError(f"{unknown(kind, name, entries)}{broken}")

    def get(self, kind: str, name: str) -> Any:
        """An available plugin, or an error that says why there is none."""
        entry = self.entry(kind, name)
        if entry.reason:
            raise InputError(f"The {kind} {name!r} is unavailable: {entry.reason}")
        return entry.plugin

    def add(self, entry: Entry) -> None:
        if entry.kind != "plugin" and (existing := self.of_kind(entry.kind).get(entry.name)):
            sources = f"{existing.source} and {entry.source}"
            raise InputError(f"Two plugins claim the {entry.kind} name {entry.name!r}: {sources}")
        self.entries.append(entry)


def load_registry(files: Sequence[str] = ()) -> Registry:
    """Every installed plugin, and those in `files`. Imports none of the libraries that they require."""
    registry = Registry()
    for entry in _installed(tuple(sys.path)):
        registry.add(entry)
    _unload_edited_siblings()
    for path in dict.fromkeys(Path(file).resolve() for file in files):
        if not path.is_file():
            raise InputError(f"No such plugin file: {path}")
        for entry in _entries(path.stem, str(path), partial(_import_file, path)):
            registry.add(entry)
    return registry


def missing_requirement(plugin: Any, *, load: bool = False) -> str | None:
    """Why a required library cannot be used, and how to fix that. With `load`, each is also imported."""
    hints = plugin.requires if isinstance(plugin.requires, Mapping) else dict.fromkeys(plugin.requires)
    for module, hint in hints.items():
        try:
            if find_spec(module) is None:
                return f"{module} is not installed. {hint or f'Install it: pip install {module}'}"
            if load:
                import_module(module)
        except Exception as error:
            return f"{module} cannot load ({one_line(error)}). {hint or 'Reinstall it.'}"
    return None


@cache
def _installed(_search_path: tuple[str, ...]) -> list[Entry]:
    points = metadata.entry_points(group=hooks.PROJECT)
    entries = []
    for point in sorted(points, key=lambda point: (point.dist.name if point.dist else "", point.name)):
        entries += _entries(point.name, point.dist.name if point.dist else point.module, point.load)
    return entries


def _entries(name: str, source: str, load: Callable[[], Any]) -> list[Entry]:
    try:
        # Standard output is for results.
        with contextlib.redirect_stdout(sys.stderr), time_limit(IMPORT_SECONDS):
            return list(_call_hooks(load(), source))
    except (Exception, SystemExit) as error:
        return [Entry("plugin", name, source, reason=one_line(error))]


def _call_hooks(module: Any, source: str) -> Iterator[Entry]:
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(module)
    manager.check_pending()
    if not manager.get_hookcallers(module):
        raise InputError("it has no hook: mark a function such as automl_bench_models with @hookimpl")
    for kind, expected in KINDS.items():
        hook = f"automl_bench_{kind}s"
        for result in getattr(manager.hook, hook)():
            for plugin in [result] if isinstance(result, expected) else result:
                if not isinstance(plugin, expected):
                    raise InputError(f"{hook} must yield {expected.__name__} objects, not {plugin!r}")
                reason = unavailable_reason(plugin)
                yield Entry(kind, plugin.name, source, plugin, reason, getattr(module, "__file__", None))


def unavailable_reason(plugin: Any) -> str | None:
    """Why the plugin cannot be used, as far as can be told without running it."""
    tasks = getattr(plugin, "tasks", ALL_TASKS)
    if not tasks or not set(tasks) <= ALL_TASKS:
        return f"tasks must be a set drawn from {sorted(ALL_TASKS)}, not {tasks!r}"
    if isinstance(plugin, Preprocessor) and plugin.stage not in STAGES:
        return str(unknown("stage", plugin.stage, STAGES))
    if isinstance(plugin, Model) and not callable(plugin.build):
        return "build must be a function of the context that returns an estimator"
    return missing_requirement(plugin)


def _import_file(path: Path) -> types.ModuleType:
    """Import the file as a module that is pickled by value, so workers and saved models do not need it."""
    import cloudpickle

    module = types.ModuleType(f"automl_bench_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the modules beside it
    loaded = set(sys.modules)
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    finally:
        _record_siblings(set(sys.modules) - loaded, path.parent)
    cloudpickle.register_pickle_by_value(module)
    return module


def _record_siblings(names: set[str], folder: Path) -> None:
    for name in names:
        file, top = Path(getattr(sys.modules[name], "__file__", None) or ""), folder / name.partition(".")[0]
        if file.suffix == ".py" and (file.is_relative_to(top) or file.with_suffix("") == top):
            _siblings[name] = (file, file.stat().st_mtime_ns)


def _unload_edited_siblings() -> None:
    """If a module beside a plugin file was edited, unload them all, so that a notebook sees the new code."""
    if any(not file.exists() or file.stat().st_mtime_ns != modified for file, modified in _siblings.values()):
        while _siblings:
            sys.modules.pop(_siblings.popitem()[0], None)
