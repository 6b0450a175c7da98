"""Where a module comes from, found without importing it."""

import sys
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path


def module_file(name: str) -> Path | None:
    if file := getattr(sys.modules.get(name), "__file__", None):
        return Path(file)
    top, *rest = name.split(".")
    try:
        spec = find_spec(top)  # given a dotted name, this would import the packages above it
    except (ImportError, ValueError):
        return None
    for part in rest:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def installed_version(name: str, file: Path) -> str | None:
    """The version of the distribution that installed the module `name`, or None for the user's own code."""
    folder = file.parents[min(name.count(".") + (file.stem == "__init__"), len(file.parents) - 1)]
    listed_as = f"\n{file.relative_to(folder).as_posix()},"
    for distribution in metadata.distributions(path=[str(folder)]):
        record = "\n" + (distribution.read_text("RECORD") or "")
        if listed_as in record:
            # Code installed from a folder or from git can change without a new version, so add its hashes.
            rows = record.splitlines() if distribution.read_text("direct_url.json") else []
            return " ".join([distribution.version, *sorted(row for row in rows if ".py," in row)])
    if folder.name in {"site-packages", "dist-packages"}:  # a system's package manager leaves no RECORD
        owners = metadata.packages_distributions().get(name.partition(".")[0], ())
        return " ".join(sorted(map(metadata.version, owners))) or None
    return None
