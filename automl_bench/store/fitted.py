"""Fitted fold models: a bounded cache of pickles. Whatever is missing can be fitted again from the store."""

import contextlib
import hashlib
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from automl_bench import __version__
from automl_bench.registry.models import library_version
from automl_bench.store.records import Trial


class FittedModels:
    def __init__(self, folder: Path, dataset: int, readable: bool = True) -> None:
        # Pickles hold only for the versions that wrote them.
        self._versions = (
            f"{__version__}-py{sys.version_info[0]}.{sys.version_info[1]}-sklearn{library_version('sklearn')}"
        )
        self._readable = readable
        self._root = folder / "models" / str(dataset)

    def save(self, trial: Trial, fits: Mapping[int, bytes]) -> None:
        with contextlib.suppress(OSError):  # on a full or read-only disk the run goes on without the cache
            self._folder(trial).mkdir(parents=True, exist_ok=True)
            for fold, fitted in fits.items():
                partial = self._folder(trial) / "partial"
                partial.write_bytes(fitted)
                partial.replace(self._path(trial, fold))

    def load(self, trial: Trial, folds: Iterable[int]) -> dict[int, bytes]:
        """Those of `folds` that are here."""
        return {fold: self._path(trial, fold).read_bytes() for fold in folds if self.has(trial, fold)}

    def has(self, trial: Trial, fold: int) -> bool:
        return self._readable and self._path(trial, fold).exists()

    def size(self, trial: Trial) -> int:
        return sum(path.stat().st_size for path in self._folder(trial).glob("*"))

    def drop(self, trial: Trial) -> None:
        shutil.rmtree(self._folder(trial), ignore_errors=True)

    def drop_model(self, model: str) -> None:
        shutil.rmtree(self._model_folder(model), ignore_errors=True)

    def _model_folder(self, model: str) -> Path:
        return self._root / hashlib.sha256(model.encode()).hexdigest()[:12]

    def _folder(self, trial: Trial) -> Path:
        return self._model_folder(trial.model) / f"{trial.number}-{self._versions}"

    def _path(self, trial: Trial, fold: int) -> Path:
        return self._folder(trial) / f"fold{fold}.pickle"
