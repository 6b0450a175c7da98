"""The run's SQLite file: connections, locks and the format's version.

It has a rollback journal, which needs only file locks. SQLite's write-ahead log needs memory that all readers
share, so another host could not read a run on a network file system.
"""

import contextlib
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

from automl_bench.contract import InputError
from automl_bench.store.migrations import upgrade_script
from automl_bench.store.schema import FORMAT, DatasetRecord, RunRecord
from automl_bench.system.paths import expand_home

T = TypeVar("T")

DATABASE = "run.sqlite"
WHOLE_RUN = -1  # in place of a data set's id
TABLES = f"""
CREATE TABLE documents (dataset INTEGER, name TEXT, json TEXT NOT NULL, PRIMARY KEY (dataset, name));
CREATE TABLE trials (
    id INTEGER PRIMARY KEY, dataset INTEGER NOT NULL, kind TEXT NOT NULL, model TEXT NOT NULL,
    number INTEGER NOT NULL, json TEXT NOT NULL, exact_params BLOB, predictions BLOB
);
CREATE INDEX trials_by_name ON trials (dataset, kind, model, number);
PRAGMA user_version = {FORMAT};
"""
LOCKED_SECONDS = 600  # how long to wait for another process, which may be paused in the middle of a query
JOURNAL_SECONDS = 2  # a journal that stays this long with no lock on it is a killed writer's
# Writes wait for the disk, so as to survive a power cut, for at most this share of the time after a first allowance.
# A kill loses nothing either way.
SYNC_SHARE = 0.02
SYNC_ALLOWANCE = 0.1


class Store:
    """A run's folder. It allows any number of readers, and inside `writing()` one writer."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = expand_home(folder).absolute()
        self._connections: dict[int, sqlite3.Connection] = {}  # by thread
        self._sync_from = 0.0
        if not (self.folder / DATABASE).is_file():
            raise InputError(f"{folder} is not a run's folder: it has no {DATABASE}")
        self.read("SELECT 1")  # a damaged file or a newer format is refused now

    @classmethod
    def create(cls, folder: Path) -> "Store":
        (folder / DATABASE).touch()  # SQLite's own mode would keep the user's group from resuming the run
        with contextlib.closing(connect(folder / DATABASE, "rw")) as connection:
            connection.executescript(f"PRAGMA synchronous = OFF; {TABLES}")
        return cls(folder)

    @property
    def run(self) -> RunRecord:
        record = self.get(WHOLE_RUN, "run", RunRecord)
        assert record is not None
        return record

    @run.setter
    def run(self, record: RunRecord) -> None:
        self.put(WHOLE_RUN, "run", record)

    def datasets(self, parent: int | None = None) -> list[DatasetRecord]:
        rows = self.read("SELECT json FROM documents WHERE name = 'dataset' ORDER BY dataset")
        records = (msgspec.json.decode(text, type=DatasetRecord) for (text,) in rows)
        return [record for record in records if record.parent == parent]

    def next_dataset_id(self) -> int:
        return self.read("SELECT max(dataset) + 1 FROM documents")[0][0]

    def get(self, dataset: int, name: str, kind: type[T]) -> T | None:
        rows = self.read("SELECT json FROM documents WHERE dataset = ? AND name = ?", dataset, name)
        return msgspec.json.decode(rows[0][0], type=kind) if rows else None

    def put(self, dataset: int, name: str, document: Any) -> None:
        self.write("REPLACE INTO documents VALUES (?, ?, ?)", dataset, name, to_json(document))

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        lock = filelock.FileLock(self.folder / "writer.lock")  # the system frees it if the process is killed
        try:
            held = lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"Another process is writing to {self.folder}: wait for it to end") from None
        with held, self._connected("rw") as connection:
            self._sync_from = time.monotonic() - SYNC_ALLOWANCE / SYNC_SHARE
            try:
                yield
            finally:
                with contextlib.suppress(sqlite3.Error):
                    connection.execute("PRAGMA journal_mode = DELETE")  # one file again

    def reading(self) -> contextlib.AbstractContextManager:
        """Keep one connection for many reads."""
        connection = self._connections.get(threading.get_ident())
        return contextlib.nullcontext(connection) if connection else self._connected("ro")

    def read(self, query: str, *values: Any) -> list[Any]:
        with self.reading() as connection:
            return self._execute(connection, query, values)

    def write(self, query: str, *values: Any) -> None:
        """One transaction."""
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
                ((found,),) = self._execute(connection, "PRAGMA user_version")
                if found > FORMAT:
                    newer = f"{self.folder} has run format {found}, newer than {FORMAT}"
                    raise InputError(f"{newer}: upgrade automl-bench to open it")
                if mode == "rw":  # this also folds in the write-ahead log of a killed 0.2.0 run
                    self._execute(connection, "PRAGMA journal_mode = TRUNCATE")
                if found < FORMAT:
                    for statement in upgrade_script(connection, found, in_place=mode == "rw"):
                        self._execute(connection, statement)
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
    return msgspec.json.encode(document, enc_hook=_as_plain).decode()


def _as_plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)
