"""How worker processes start and end."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from automl_bench.workers import process
from automl_bench.workers.jobs import Job, run_all
from automl_bench.workers.pool import open_pool

forking = pytest.mark.skipif(not process.FORKS, reason="workers are forked on Linux only")
HANGS_WITH_THE_GIL = """
import ctypes, os
from automl_bench.workers.jobs import Job, run_all
from automl_bench.workers.pool import open_pool

def hang(state):
    open("started", "w").close()
    yield ctypes.PyDLL(None).sleep(1000)

with open_pool(1) as pool:
    pool.share(None)
    list(run_all(pool, [Job(0, hang)]))
"""
FORKS_AFTER_A_RUN = """
import multiprocessing
from automl_bench import compare

def score(name):
    return compare("iris", models="knn", trials=1, report=False, out=name).leaderboard().score[0]

before = score("before")
with multiprocessing.get_context("fork").Pool(2) as pool:
    print({before, *pool.map(score, ["one", "two"]), score("after")} == {before})
"""


def reply_to(function):
    with open_pool(1) as pool:
        pool.share(None)
        (reply,) = run_all(pool, [Job(0, lambda state: iter([function()]))])
    return reply


@pytest.mark.parametrize("forks", {False, process.FORKS})
def test_either_way_of_starting_reports_values_and_exit_codes(monkeypatch, forks):
    process.end_warm_workers()
    monkeypatch.setattr(process, "FORKS", forks)
    assert reply_to(lambda: os.environ["OMP_NUM_THREADS"]).values == ["1"]
    assert reply_to(lambda: os._exit(7)).failure.reason == "the worker exited with code 7"


@forking
def test_a_server_that_has_gone_is_replaced():
    process.end_warm_workers()
    (server,) = reply_to(os.getppid).values
    psutil.Process(server).kill()
    assert reply_to(lambda: os._exit(1)).failure
    assert reply_to(os.getppid).values[0] not in (server, os.getpid())


@forking
def test_a_worker_stuck_in_native_code_ends_with_a_killed_coordinator(tmp_path):
    with subprocess.Popen([sys.executable, "-c", HANGS_WITH_THE_GIL], cwd=tmp_path) as coordinator:
        while not (tmp_path / "started").exists() and coordinator.poll() is None:
            time.sleep(0.02)
        *_, worker = psutil.Process(coordinator.pid).children(recursive=True)
        coordinator.kill()
    assert psutil.wait_procs([worker], timeout=30) == ([worker], [])


@forking
def test_a_fork_of_the_users_process_gets_workers_of_its_own(python, tmp_path):
    done = python("-c", FORKS_AFTER_A_RUN, cwd=tmp_path)
    assert done.out == "True\n", done.err
