"""The store on shared disks, beside readers, and after a kill."""

import contextlib
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import PureWindowsPath

import pytest

from automl_bench.store import database
from automl_bench.store.database import Store

KILLED_IN_WAL = """
import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.executescript("PRAGMA journal_mode = WAL; REPLACE INTO documents VALUES (0, 'count', '2')")
os._exit(0)
"""
KILLED_MID_WRITE = """
import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.executescript("PRAGMA cache_size = 1; BEGIN; REPLACE INTO documents VALUES (0, 'count', zeroblob(999999))")
os._exit(0)
"""


@pytest.fixture
def store(tmp_path):
    store = Store.create(tmp_path)
    with store.writing():
        store.put(0, "count", 1)
    return store


def files(store):
    return sorted(path.name for path in store.folder.glob("run.sqlite*"))


def test_a_reader_needs_no_shared_memory_to_follow_a_writer(store):
    reader = Store(store.folder)
    with store.writing(), reader.reading():
        for count in (2, 3):
            store.put(0, "count", count)
            assert reader.get(0, "count", int) == count
        assert "run.sqlite-shm" not in files(store)
    assert files(store) == ["run.sqlite"]


def test_a_run_killed_in_wal_mode_opens_and_leaves_that_mode(store, python):
    python("-c", KILLED_IN_WAL, store.folder / "run.sqlite")
    assert "run.sqlite-wal" in files(store)
    assert Store(store.folder).get(0, "count", int) == 2
    with store.writing():
        assert store.get(0, "count", int) == 2
        assert not {"run.sqlite-wal", "run.sqlite-shm"} & set(files(store))


def test_a_reader_undoes_half_a_write_only_after_waiting_for_its_writer(store, python, monkeypatch):
    python("-c", KILLED_MID_WRITE, store.folder / "run.sqlite")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(database, "JOURNAL_SECONDS", 600)
        patch.setattr(database.time, "sleep", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        store.get(0, "count", int)
    assert "run.sqlite-journal" in files(store)
    monkeypatch.setattr(database, "JOURNAL_SECONDS", 0)
    assert store.get(0, "count", int) == 1


def test_a_writer_waits_for_a_slow_reader(store):
    slow = sqlite3.connect(store.folder / "run.sqlite", check_same_thread=False)
    with contextlib.closing(slow), store.writing():
        slow.executescript("BEGIN; SELECT * FROM documents")
        threading.Timer(1.5, slow.rollback).start()
        store.put(0, "count", 2)
    assert store.get(0, "count", int) == 2


def test_threads_can_share_a_run(store):
    with store.reading(), ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: store.get(0, "count", int), range(50))) == {1}


@pytest.mark.skipif(sys.platform == "win32", reason="elsewhere a share's path is one file's name")
@pytest.mark.parametrize("name", [r"\\server\share\my run\run.sqlite", r"C:\50% #1?\Łódź\run.sqlite"])
def test_a_windows_path_reaches_the_system_as_it_is(name, store, monkeypatch):
    monkeypatch.chdir(store.folder)
    (store.folder / "run.sqlite").rename(name)
    with contextlib.closing(database.connect(PureWindowsPath(name), "rw")) as connection:
        assert connection.execute("SELECT json FROM documents").fetchall() == [("1",)]
