"""Finding plugins, through entry points and files."""

from automl_bench.contract import Model
from automl_bench.registry.loading import Entry, Registry, load_registry

__all__ = ["Entry", "Registry", "get_model", "load_registry"]


def get_model(name: str) -> Model:
    """An installed model, for example to make a `variant` of it."""
    return load_registry().get("model", name)
