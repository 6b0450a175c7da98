"""The typed table and its folds, as NumPy archives beside the database."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from automl_bench.contract import Task
from automl_bench.data.problem import Column, Features, Label, Problem
from automl_bench.data.splits.folds import Folds
from automl_bench.store.records import DatasetRecord


@dataclass(frozen=True)
class Schema:
    """All of a problem that is needed to read new rows and to name predictions."""

    name: str
    task: Task
    target: Column
    classes: tuple[Label, ...]
    columns: tuple[Column, ...]


def save(folder: Path, record: DatasetRecord, folds: Folds) -> DatasetRecord:
    """Write what a search needs, and return `record` with the facts about it."""
    fingerprint = save_problem(folder, str(record.id), folds.problem)
    save_folds(folder, str(record.id), folds)
    return replace(
        record,
        rows=len(folds.problem.y),
        fingerprint=fingerprint,
        folds=len(folds),
        validated_rows=sum(map(len, folds.valid)),
        refits=folds.leave_rows_unseen(),
    )


def save_problem(folder: Path, name: str, problem: Problem) -> str:
    """Write the problem and return a fingerprint of its contents."""
    schema = Schema(problem.name, problem.task, problem.target, problem.classes, problem.features.columns)
    arrays = problem.arrays | {"values": problem.features.values}
    (folder / "data").mkdir(exist_ok=True)
    (folder / "data" / f"{name}.json").write_bytes(msgspec.json.encode(schema))
    np.savez(folder / "data" / f"{name}.npz", allow_pickle=False, **arrays)
    digest = hashlib.sha256(msgspec.json.encode(schema.columns))
    for array in arrays.values():
        digest.update(array.ravel(order="K").data)
    return digest.hexdigest()[:16]


def load_schema(folder: Path, name: str) -> Schema:
    return msgspec.json.decode((folder / "data" / f"{name}.json").read_bytes(), type=Schema)


def load_problem(folder: Path, name: str) -> Problem:
    schema = load_schema(folder, name)
    with np.load(folder / "data" / f"{name}.npz") as archive:
        arrays = dict(archive)
    features = Features(schema.columns, arrays.pop("values"))
    return Problem(schema.name, schema.task, schema.target, schema.classes, features, **arrays)


def has_problem(folder: Path, name: str) -> bool:
    return (folder / "data" / f"{name}.npz").exists()


def save_folds(folder: Path, name: str, folds: Folds) -> None:
    np.savez(folder / "data" / f"{name}-folds.npz", *folds.train, *folds.valid)


def has_folds(folder: Path, name: str) -> bool:
    return (folder / "data" / f"{name}-folds.npz").exists()


def load_folds(folder: Path, name: str, problem: Problem) -> Folds:
    with np.load(folder / "data" / f"{name}-folds.npz") as archive:
        arrays = tuple(archive[f"arr_{position}"] for position in range(len(archive)))
    return Folds(problem, arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :])
