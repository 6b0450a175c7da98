"""Against a real Dask scheduler and worker processes, on loopback."""

import socket
import threading
import time

import pytest
from distributed import Client, LocalCluster

from automl_bench import InputError, open_run
from automl_bench.workers.pool import open_pool

TIMINGS = ["seconds", "fit_seconds", "predict_seconds"]
SETTINGS = {"models": "ridge,knn", "trials": 25, "repeats": 1}
TROUBLE = """
import os, time
from sklearn.linear_model import Ridge

@hookimpl
def automl_bench_models():
    yield Model("sound", REGRESSION, lambda context: print("from afar") or Ridge())
    yield Model("exits", REGRESSION, lambda context: os._exit(3))
    yield Model("hangs", REGRESSION, lambda context: type("Hangs", (Ridge,), {"fit": lambda *_: time.sleep(999)})())
"""


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


def test_a_run_equals_the_local_one_though_a_worker_dies_and_another_joins(run, client, tmp_path):
    def replace_a_worker():
        while not (tmp_path / "config.toml").exists() or len(open_run(tmp_path).trials()) < 4:
            time.sleep(0.02)
        client.restart_workers(list(client.nthreads())[:1])

    saboteur = threading.Thread(target=replace_a_worker, daemon=True)
    saboteur.start()
    remote = run("diabetes", scheduler=client.scheduler.address, out=tmp_path, **SETTINGS)
    saboteur.join()
    local = run("diabetes", **SETTINGS)
    assert remote.leaderboard().drop(columns=TIMINGS).equals(local.leaderboard().drop(columns=TIMINGS))
    assert remote.predict("diabetes").equals(local.predict("diabetes"))


def test_plugin_files_travel_and_bad_fits_fail_as_they_do_locally(run, client, plugin_file):
    finished = run(
        "diabetes", scheduler=client, plugin=[plugin_file(TROUBLE)], models="sound,exits,hangs", fit_timeout=2
    )
    status = finished.leaderboard().set_index("model").status
    assert list(status[["sound", "exits", "hangs"]]) == ["ok", "failed", "timeout"]
    assert "from afar" in (finished.folder / "workers.log").read_text()


def test_a_package_that_a_worker_lacks_is_reported(client, tmp_path, monkeypatch):
    (tmp_path / "only_here-1.0.dist-info").mkdir()
    (tmp_path / "only_here-1.0.dist-info" / "METADATA").write_text("Name: only_here\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    with open_pool(scheduler=client) as pool:
        missing = pool.missing(["numpy", "only_here"])
    assert list(missing) == ["only_here"]
    assert missing["only_here"].endswith("has no only_here, not 1.0")


def test_an_unreachable_scheduler_is_a_clear_error_that_leaves_no_run(run, tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            run("iris", scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
