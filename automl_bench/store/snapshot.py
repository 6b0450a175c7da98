"""The typed table and its folds, as NumPy archives beside the database."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from automl_bench.contract import Task
from automl_bench.data.problem import Column, Features, Label, Problem
from automl_bench.data.splits.folds import Folds
from automl_bench.store.migrations import upgrade_columns


@dataclass(frozen=True)
class Signature:
    """The inputs and outputs of a problem: all that is needed to read new rows and to name predictions."""

    name: str
    task: Task
    target: Column
    classes: tuple[Label, ...]
    columns: tuple[Column, ...]


@dataclass(frozen=True)
class Snapshot:
    """The files of one problem, or of one set of folds. Their names all start with `stem`."""

    stem: Path

    def part(self, name: str) -> "Snapshot":
        return Snapshot(self._file(f"-{name}"))

    def save_problem(self, problem: Problem) -> str:
        """Returns a fingerprint of its contents."""
        columns, arrays = problem.features.columns, problem.arrays | {"values": problem.features.values}
        signature = Signature(problem.name, problem.task, problem.target, problem.classes, columns)
        self.stem.parent.mkdir(exist_ok=True)
        self._file(".json").write_bytes(msgspec.json.encode(signature))
        np.savez(self._file(".npz"), allow_pickle=False, **arrays)
        digest = hashlib.sha256(msgspec.json.encode(columns))
        for array in arrays.values():
            digest.update(array.ravel(order="K").data)
        return digest.hexdigest()[:16]

    def signature(self) -> Signature:
        return msgspec.json.decode(upgrade_columns(self._file(".json").read_bytes()), type=Signature)

    def problem(self) -> Problem | None:
        if not self._file(".npz").exists():
            return None
        with np.load(self._file(".npz")) as archive:
            arrays, stored = dict(archive), self.signature()
        features = Features(stored.columns, arrays.pop("values"))
        return Problem(stored.name, stored.task, stored.target, stored.classes, features, **arrays)

    def save_folds(self, folds: Folds) -> None:
        np.savez(self._file("-folds.npz"), *folds.train, *folds.valid)

    def folds(self, problem: Problem) -> Folds | None:
        if not self._file("-folds.npz").exists():
            return None
        with np.load(self._file("-folds.npz")) as archive:
            arrays = tuple(archive[f"arr_{position}"] for position in range(len(archive)))
        return Folds(problem, arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :])

    def _file(self, ending: str) -> Path:
        return self.stem.with_name(self.stem.name + ending)
