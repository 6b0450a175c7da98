"""Opening runs of earlier formats. A reader sees them through temporary views, and only a writer changes the file."""

import json
import sqlite3
from collections.abc import Callable
from typing import Any

from automl_bench.store.schema import ENSEMBLE, FORMAT

Record = dict[str, Any]


def _from_format_1(name: str, record: Record) -> Record:
    """Format 1 stored the ensemble as a trial, and had other names for some fields."""
    if name == "dataset" and "refits" in record:  # its fingerprints cannot be compared with today's
        models = [
            _renamed(model, unavailable="skip_reason") | {"fingerprint": ""} for model in record["models"]
        ]
        return _renamed(record, refits="needs_refit") | {"models": models}
    if name == "leaderboard":
        return _renamed(record, rivals="close_models")
    if name == "ensemble" and "blend" in record:
        blend = record["blend"]
        calibrators = blend["member_calibrations"] or [None] * len(record["members"])
        members = [
            {"source": key, "weight": weight, "calibrator": _pair(calibrator)}
            for key, weight, calibrator in zip(record["members"], blend["weights"], calibrators, strict=True)
        ]
        blended = {"geometric": blend["geometric"], "calibrator": _pair(blend["calibration"])}
        return {"members": members, **blended, "seconds": record["seconds"]}
    if name in ("trial", "built-in trial") and "finishes" in record:
        if (name, record["model"]) == ("built-in trial", "lightgbm"):  # so that a refit has the old default
            record = record | {"params_literal": repr({"colsample_bytree": 0.7} | record["params"])}
        record = {key: value for key, value in record.items() if key not in ("members", "blend")}
        postprocessing = [(fold["step"], _pair(fold["calibration"])) for fold in record.pop("finishes")]
        record = _renamed(record, draws="internal_params", copy_of="duplicate_of")
        record = _renamed(record, race_losses="pruning_losses", smooth_losses="surrogate_losses")
        return record | {"postprocessing": postprocessing}
    return record


# By the format that each upgrades from. A step leaves a record that is already upgraded as it is.
STEPS: dict[int, Callable[[str, Record], Record]] = {1: _from_format_1}

_NAME = "replace(name, 'standings', 'leaderboard')"
_KIND = f"CASE WHEN kind = 'search' AND model = '{ENSEMBLE}' THEN 'ensemble' ELSE kind END"
_BUILT_IN = """SELECT json_extract(value, '$.name') FROM main.documents AS d, json_each(d.json, '$.models')
    WHERE d.dataset = trials.dataset AND d.name = 'dataset' AND json_extract(value, '$.source') = 'automl-bench'"""
_RECORD = f"""CASE WHEN kind = 'nested' THEN kind WHEN model = '{ENSEMBLE}' THEN 'ensemble'
    WHEN model IN ({_BUILT_IN}) THEN 'built-in trial' ELSE 'trial' END"""
# By table: the columns that stay, and the SQL that upgrades each of the others.
_TABLES = {
    "documents": ("dataset", {"name": _NAME, "json": f"upgraded({_NAME}, json)"}),
    "trials": (
        "dataset, model, number, exact_params, predictions",
        {"kind": _KIND, "json": f"upgraded({_RECORD}, json)"},
    ),
}


def upgrade_script(connection: sqlite3.Connection, found: int, *, in_place: bool) -> list[str]:
    """The statements that show a run of format `found` in today's, or that rewrite it in one transaction."""

    def upgraded(name: str, text: str) -> str:
        record = json.loads(text)
        for format in range(found, FORMAT):
            record = STEPS[format](name, record)
        return json.dumps(record)

    connection.create_function("upgraded", 2, upgraded, deterministic=True)
    views, updates = [], []
    for table, (kept, changed) in _TABLES.items():
        columns, values = ", ".join(changed), ", ".join(changed.values())
        query = f"SELECT {kept}, {values} FROM main.{table}"
        views.append(f"CREATE TEMP VIEW {table} ({kept}, {columns}) AS {query}")
        updates.append(f"UPDATE {table} SET ({columns}) = ({values})")
    return ["BEGIN IMMEDIATE", *updates, f"PRAGMA user_version = {FORMAT}", "COMMIT"] if in_place else views


def upgrade_columns(text: bytes) -> bytes:
    """The JSON file of a table's columns. Quotes inside a string are escaped, so this changes only keys."""
    return text.replace(b'"gaps":', b'"missing":').replace(b'"spoilt":', b'"unreadable":')


def _renamed(record: Record, **new_names: str) -> Record:
    return {new_names.get(key, key): value for key, value in record.items()}


def _pair(calibration: Record | None) -> tuple[float, float] | None:
    return (calibration["slope"], calibration["intercept"]) if calibration else None
