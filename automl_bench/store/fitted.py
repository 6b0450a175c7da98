"""Fitted fold models: a bounded cache of pickles. Whatever is missing can be fitted again from the store."""

import contextlib
import hashlib
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from automl_bench import __version__
from automl_bench.registry.models import library_version
from automl_bench.store.dataset import StoredDataset
from automl_bench.store.schema import FORMAT, TrialKey


class FittedModels:
    def __init__(self, dataset: StoredDataset) -> None:
        self._root = dataset.store.folder / "models" / str(dataset.record.id)
        python = "{}.{}".format(*sys.version_info)
        # Pickles hold only for the versions that wrote them.
        self._versions = f"{__version__}-format{FORMAT}-py{python}-sklearn{library_version('sklearn')}"

    def path(self, key: TrialKey, fold: int) -> Path:
        return self._folder(key) / f"fold{fold}.pickle"

    def save(self, key: TrialKey, pickles: Mapping[int, bytes]) -> None:
        with contextlib.suppress(OSError):  # on a full or read-only disk the run goes on without the cache
            self._folder(key).mkdir(parents=True, exist_ok=True)
            for fold, pickled in pickles.items():
                partial = self._folder(key) / "partial"
                partial.write_bytes(pickled)
                partial.replace(self.path(key, fold))

    def size(self, key: TrialKey) -> int:
        return sum(path.stat().st_size for path in self._folder(key).glob("*"))

    def evict(self, key: TrialKey) -> int:
        """Returns the bytes that it freed."""
        size = self.size(key)
        shutil.rmtree(self._folder(key), ignore_errors=True)
        return size

    def evict_model(self, model: str) -> None:
        shutil.rmtree(self._folder((model, 0)).parent, ignore_errors=True)

    def _folder(self, key: TrialKey) -> Path:
        model, number = key
        return self._root / hashlib.sha256(model.encode()).hexdigest()[:12] / f"{number}-{self._versions}"
