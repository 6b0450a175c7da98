"""The run's SQLite file: records as JSON, and each trial's predictions.

It has a rollback journal, which needs only file locks. SQLite's write-ahead log needs memory that all readers
share, so another host could not read a run on a network file system.
"""

import contextlib
import io
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import filelock
import msgspec
import numpy as np

from automl_bench.contract import InputError
from automl_bench.store.records import DatasetRecord, RunRecord, Trial

T = TypeVar("T")
FORMAT = 1
DATABASE = "run.sqlite"
WHOLE_RUN = -1
SCHEMA = f"""
CREATE TABLE documents (dataset INTEGER, name TEXT, json TEXT NOT NULL, PRIMARY KEY (dataset, name));
CREATE TABLE trials (
    id INTEGER PRIMARY KEY, dataset INTEGER NOT NULL, kind TEXT NOT NULL, model TEXT NOT NULL,
    number INTEGER NOT NULL, json TEXT NOT NULL, exact_params BLOB, predictions BLOB
);
CREATE INDEX trials_by_name ON trials (dataset, kind, model, number);
PRAGMA user_version = {FORMAT};
"""
ONE_TRIAL = "dataset = ? AND kind = ? AND model = ? AND number = ?"
LOCKED_SECONDS = 600  # how long to wait for another process, which may be paused in the middle of a query
JOURNAL_SECONDS = 2  # a journal that stays this long with no lock on it is a killed writer's
# Writes wait for the disk, so as to survive a power cut, for at most this share of the time after a first allowance.
# A kill loses nothing either way.
SYNC_SHARE = 0.02
SYNC_ALLOWANCE = 0.1


class Store:
    """Any number of readers, and inside `writing()` one writer."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(os.path.expanduser(folder)).absolute()  # noqa: PTH111 (never raises)
        self._connections: dict[int, sqlite3.Connection] = {}  # by thread
        self._sync_from = 0.0
        if not (self.folder / DATABASE).is_file():
            raise InputError(f"{folder} is not a run's folder: it has no {DATABASE}")
        (version,) = self._read("PRAGMA user_version")[0]
        if version > FORMAT:
            raise InputError(
                f"{folder} has run format {version}, newer than {FORMAT}: upgrade automl-bench to open it"
            )

    @classmethod
    def create(cls, folder: Path) -> "Store":
        (folder / DATABASE).touch()  # SQLite's own mode would keep the user's group from resuming the run
        with contextlib.closing(connect(folder / DATABASE, "rw")) as connection:
            connection.executescript(f"PRAGMA synchronous = OFF; {SCHEMA}")
        return cls(folder)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        lock = filelock.FileLock(self.folder / "writer.lock")  # the system frees it if the process is killed
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"Another process is writing to {self.folder}: wait for it to end") from None
        try:
            with self._connected("rw") as connection:
                self._read("PRAGMA journal_mode = TRUNCATE")  # also folds in the log of a killed 0.2.0 run
                self._sync_from = time.monotonic() - SYNC_ALLOWANCE / SYNC_SHARE
                try:
                    yield
                finally:
                    with contextlib.suppress(sqlite3.Error):
                        connection.execute("PRAGMA journal_mode = DELETE")  # one file again
        finally:
            lock.release()

    def reading(self) -> contextlib.AbstractContextManager:
        """Keep one connection for many reads."""
        connection = self._connections.get(threading.get_ident())
        return contextlib.nullcontext(connection) if connection else self._connected("ro")

    def get(self, dataset: int, name: str, kind: type[T]) -> T | None:
        rows = self._read("SELECT json FROM documents WHERE dataset = ? AND name = ?", dataset, name)
        return msgspec.json.decode(rows[0][0], type=kind) if rows else None

    def put(self, dataset: int, name: str, document: Any) -> None:
        self._write("REPLACE INTO documents VALUES (?, ?, ?)", dataset, name, to_json(document))

    def run(self) -> RunRecord:
        record = self.get(WHOLE_RUN, "run", RunRecord)
        assert record is not None
        return record

    def datasets(self, parent: int | None = None) -> list[DatasetRecord]:
        rows = self._read("SELECT json FROM documents WHERE name = 'dataset' ORDER BY dataset")
        records = (msgspec.json.decode(text, type=DatasetRecord) for (text,) in rows)
        return [record for record in records if record.parent == parent]

    def next_dataset_id(self) -> int:
        return self._read("SELECT max(dataset) + 1 FROM documents")[0][0]

    def add_trial(
        self,
        dataset: int,
        trial: Trial,
        predictions: np.ndarray | None,
        kind: str = "search",
        exact: bytes | None = None,
    ) -> None:
        """One transaction. `exact` is the pickled parameters, where JSON cannot hold them."""
        blob = io.BytesIO()
        if predictions is not None:
            np.save(blob, predictions, allow_pickle=False)
        row = (dataset, kind, *trial.key, to_json(trial), exact, blob.getvalue() or None)
        self._write("INSERT INTO trials VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *row)

    def trials(self, dataset: int, kind: str = "search") -> list[Trial]:
        rows = self._read(
            "SELECT json FROM trials WHERE dataset = ? AND kind = ? ORDER BY model, number", dataset, kind
        )
        return [msgspec.json.decode(text, type=Trial) for (text,) in rows]

    def predictions(self, dataset: int, trial: Trial, kind: str = "search") -> np.ndarray | None:
        """The validation sets' predictions, stacked in fold order; None if the size limit dropped them."""
        number = trial.number if trial.copy_of is None else trial.copy_of
        rows = self._read(
            f"SELECT predictions FROM trials WHERE {ONE_TRIAL}", dataset, kind, trial.model, number
        )
        return np.load(io.BytesIO(rows[0][0]), allow_pickle=False) if rows and rows[0][0] else None

    def prediction_sizes(self, dataset: int) -> dict[tuple[str, int], int]:
        query = "SELECT model, number, length(predictions) FROM trials WHERE dataset = ? AND kind = 'search'"
        return {(model, number): size for model, number, size in self._read(query, dataset) if size}

    def drop_predictions(self, dataset: int, trial: Trial) -> None:
        self._write(f"UPDATE trials SET predictions = NULL WHERE {ONE_TRIAL}", dataset, "search", *trial.key)

    def exact_params(self, dataset: int, trial: Trial) -> bytes | None:
        return self._read(
            f"SELECT exact_params FROM trials WHERE {ONE_TRIAL}", dataset, "search", *trial.key
        )[0][0]

    def retire(self, dataset: int, model: str) -> None:
        """Set a model's trials aside. They stay in the file and count for nothing."""
        self._write("UPDATE trials SET kind = 'retired' WHERE dataset = ? AND model = ?", dataset, model)

    def drop_conclusions(self, dataset: int, ensemble: str) -> None:
        """Remove what was derived from the trials, before more are added."""
        self._write("DELETE FROM documents WHERE dataset = ? AND name NOT IN ('dataset', 'summary')", dataset)
        self._write(
            "DELETE FROM trials WHERE dataset = ? AND (kind = 'nested' OR model = ?)", dataset, ensemble
        )

    def _read(self, query: str, *values: Any) -> list[Any]:
        with self.reading() as connection:
            return self._execute(connection, query, values)

    def _write(self, query: str, *values: Any) -> None:
        connection, start = self._connections[threading.get_ident()], time.monotonic()
        synced = start >= self._sync_from
        self._execute(connection, f"PRAGMA synchronous = {'NORMAL' if synced else 'OFF'}")
        self._execute(connection, query, values)
        if synced:
            self._sync_from += (time.monotonic() - start) / SYNC_SHARE

    def _execute(self, connection: sqlite3.Connection, query: str, values: tuple = ()) -> list[Any]:
        """Waits here for other processes, because Ctrl-C does not reach a wait inside SQLite."""
        start = time.monotonic()
        while True:
            try:
                return connection.execute(query, values).fetchall()
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - start
                unfinished = error.sqlite_errorname == "SQLITE_READONLY_ROLLBACK"
                if waited > LOCKED_SECONDS or not (unfinished or "SQLITE_BUSY" in error.sqlite_errorname):
                    raise
            # Where hosts do not share locks a live writer looks killed, so a reader is slow to undo its work.
            if unfinished and waited > JOURNAL_SECONDS:
                with contextlib.closing(connect(self.folder / DATABASE, "rw")) as recovering:
                    recovering.execute("PRAGMA user_version")
            time.sleep(0.01)

    @contextlib.contextmanager
    def _connected(self, mode: Literal["ro", "rw"]) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(connect(self.folder / DATABASE, mode)) as connection:
                self._connections[threading.get_ident()] = connection
                yield connection
        except sqlite3.DatabaseError as error:
            raise InputError(f"Cannot use {self.folder / DATABASE}: {error}") from None
        finally:
            self._connections.pop(threading.get_ident(), None)


def connect(path: PurePath, mode: Literal["ro", "rw"]) -> sqlite3.Connection:
    """The path is escaped whole: `as_uri` makes a Windows share's server the URI's host, which SQLite refuses."""
    address = f"file:{quote(os.fsencode(path), safe='')}?mode={mode}"
    return sqlite3.connect(address, timeout=1, isolation_level=None, uri=True)


def to_json(document: Any) -> str:
    """Objects that JSON cannot hold, such as an estimator among the parameters, are written as text."""
    return msgspec.json.encode(
        document, enc_hook=lambda value: getattr(value, "tolist", lambda: repr(value))()
    ).decode()
