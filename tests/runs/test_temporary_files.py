"""No copy of the user's table outlives its process, and a live one is never touched."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from automl_bench import InputError
from automl_bench.runs.folder import draft_folder
from automl_bench.system.scratch import remove_abandoned, scratch_folder
from automl_bench.system.signals import unwind_on_signals

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
PRELUDE = """
import os, signal, sys, time
from automl_bench.system.signals import unwind_on_signals
for number in (signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.SIG_DFL)

def pause(*_):
    print("paused", flush=True)
    time.sleep(60)
"""
DRAFTING = """
from automl_bench import cli, compare
from automl_bench.runs.create import NewRun
NewRun._check = pause
"""
POOLING = """
from pathlib import Path
from automl_bench.workers.pool import open_pool
with open_pool(1, folder={folder}) as pool:
    pool.share([1, 2, 3])
    pause()
"""


@contextmanager
def paused(code, folder):
    options = {"cwd": folder, "env": os.environ | {"TMPDIR": str(folder)}, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PRELUDE + code], **options) as process:
        try:
            assert process.stdout.readline() == b"paused\n"
            assert list(folder.iterdir())
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("code", "name"),
    [
        (DRAFTING + "cli.main(['run', 'iris'])", "SIGTERM"),
        (DRAFTING + "compare('iris')", "SIGHUP"),
        (POOLING.format(folder=None), "SIGTERM"),
        (POOLING.format(folder="Path()"), "SIGHUP"),
    ],
    ids=["command", "python", "pool", "pool of a run"],
)
def test_a_signal_leaves_nothing_and_still_ends_the_process(code, name, tmp_path):
    with paused(code, tmp_path) as process:
        process.send_signal(signal.Signals[name])
        assert process.wait() == -signal.Signals[name]
    assert {path.name for path in tmp_path.iterdir()} <= {"workers.log"}


def test_a_killed_draft_goes_with_the_next_run_and_a_live_one_stays(run, tmp_path):
    with paused(DRAFTING + "compare('iris', out='.')", tmp_path):
        draft = sorted(tmp_path.rglob("*"))
        with pytest.raises(InputError, match="already exists"):
            run("iris", out=tmp_path)
        assert sorted(tmp_path.rglob("*")) == draft
    run("iris", models="knn", out=tmp_path)
    assert not list(tmp_path.glob(".*"))


def test_a_killed_pool_leaves_its_table_only_until_the_next(tmp_path, monkeypatch):
    with paused(POOLING.format(folder=None), tmp_path):
        pass
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with scratch_folder() as first, scratch_folder():
        assert (first.exists(), first.parent.stat().st_mode & 0o077) == (True, 0)
    assert not list(tmp_path.iterdir())


def test_another_hosts_folder_is_left_for_a_day(tmp_path, monkeypatch):
    with paused(POOLING.format(folder=None), tmp_path):
        pass
    monkeypatch.setattr(socket, "gethostname", lambda: "another")
    remove_abandoned(tmp_path)
    (folder,) = tmp_path.iterdir()
    os.utime(folder, (0, time.time() - 25 * 3600))
    remove_abandoned(tmp_path)
    assert not folder.exists()


def test_a_second_signal_does_not_cut_the_cleaning_short(python):
    code = """
with unwind_on_signals():
    try:
        with unwind_on_signals():
            signal.raise_signal(signal.SIGHUP)
    finally:
        signal.raise_signal(signal.SIGTERM)
        print("cleaned", flush=True)
"""
    done = python("-c", PRELUDE + code)
    assert (done.status, done.out, done.err) == (-signal.SIGHUP, "cleaned\n", "")


def test_a_fork_that_is_ended_leaves_its_parents_files(python):
    code = """
with unwind_on_signals():
    try:
        if not os.fork():
            signal.raise_signal(signal.SIGTERM)
        os.wait()
    finally:
        print("cleaned", flush=True)
"""
    assert python("-c", PRELUDE + code).out == "cleaned\n"


def test_the_callers_handlers_and_threads_are_left_alone():
    def handlers_inside():
        with unwind_on_signals():
            return signal.getsignal(signal.SIGHUP)

    before, ending = signal.signal(signal.SIGHUP, signal.SIG_IGN), signal.getsignal(signal.SIGTERM)
    try:
        with ThreadPoolExecutor() as threads:
            assert handlers_inside() == threads.submit(handlers_inside).result() == signal.SIG_IGN
        assert signal.getsignal(signal.SIGTERM) == ending
    finally:
        signal.signal(signal.SIGHUP, before)


def test_a_draft_is_never_inside_a_private_folder(tmp_path):
    """On Windows it would keep that folder's permissions after the move."""
    (tmp_path / "ordinary").mkdir()
    with draft_folder(str(tmp_path / "run")) as draft:
        modes = {folder.stat().st_mode for folder in (draft.path, draft.path.parent, tmp_path / "ordinary")}
    assert len(modes) == 1


def test_runs_that_start_together_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rename = Path.rename

    def other_run_first(path, target):
        monkeypatch.setattr(Path, "rename", rename)
        (target / "other").mkdir(parents=True)
        return rename(path, target)

    with draft_folder(None) as draft:
        (draft.path / "ours").touch()
        monkeypatch.setattr(Path, "rename", other_run_first)
        assert [part.name for part in draft.publish("iris").iterdir()] == ["ours"]
    with draft_folder("named") as draft, pytest.raises(InputError, match="already exists"):
        Path("named/other").mkdir(parents=True)
        draft.publish("iris")
