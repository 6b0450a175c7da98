"""Models and metrics given as Python objects. They join the registry by name, and are saved for `resume`."""

import contextlib
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle

from automl_bench.contract import Metric, Model
from automl_bench.registry import Entry, Registry, load_registry
from automl_bench.registry.loading import unavailable_reason
from automl_bench.registry.metrics import as_metric
from automl_bench.registry.models import as_model
from automl_bench.report.files import Output
from automl_bench.runs.folder import free_name

OBJECTS = "objects.pickle"
SOURCE = "Python"


def name_objects(options: dict[str, Any]) -> list[Model | Metric]:
    """Replace the objects in `options` by their names, and return them."""
    objects: list[Model | Metric] = []
    if isinstance(given := options.get("metric"), Metric) or callable(given):
        objects.append(metric := as_metric(given))
        options["metric"] = metric.name
    models = options.get("models")
    if models is None or isinstance(models, str):
        return objects
    if isinstance(models, Mapping):
        models = [replace(as_model(given, load_registry()), name=name) for name, given in models.items()]
    listed = list(models) if isinstance(models, list | tuple | set) else [models]
    names = [given for given in listed if isinstance(given, str)]
    for position, given in enumerate(listed):
        if not isinstance(given, str):
            model = as_model(given, Registry())
            names.insert(position, free_name(model.name, set(names)))
            objects.append(replace(model, name=names[position]))
    options["models"] = names
    return objects


def registry_with(files: Sequence[str], objects: Sequence[Model | Metric]) -> Registry:
    """An object takes the place of an installed plugin of its name."""
    entries = list(load_registry(files).entries)
    for plugin in objects:
        kind = "model" if isinstance(plugin, Model) else "metric"
        entries.append(Entry(kind, plugin.name, SOURCE, plugin, unavailable_reason(plugin)))
    return Registry(entries)


def save_objects(folder: Path, objects: Sequence[Model | Metric]) -> None:
    pickles = []
    for plugin in objects:
        with contextlib.suppress(Exception):  # its trials will fail with the reason
            pickles.append(cloudpickle.dumps(plugin))
    if pickles:
        Output(folder / OBJECTS).write(pickle.dumps(pickles))


def load_objects(folder: Path) -> list[Model | Metric]:
    objects = []
    for pickled in pickle.loads((folder / OBJECTS).read_bytes()) if (folder / OBJECTS).exists() else []:
        with contextlib.suppress(Exception):  # from other library versions: it is then an unknown name
            objects.append(pickle.loads(pickled))
    return objects
