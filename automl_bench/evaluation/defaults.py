"""Which plugin is the default, where several say that they are."""

from typing import Any

from automl_bench.registry import Registry
from automl_bench.registry.loading import BUILT_IN


def by_precedence(registry: Registry, kind: str) -> dict[str, Any]:
    """The available plugins by name. The built-in ones come last, so that any other can take their place."""
    entries, available = registry.of_kind(kind), registry.available(kind)
    names = sorted(available, key=lambda name: entries[name].source == BUILT_IN)
    return {name: available[name] for name in names}
