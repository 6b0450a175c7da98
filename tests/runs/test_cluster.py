"""Against a real Dask scheduler and worker processes, on loopback."""

import socket
import threading
import time

import pytest
from distributed import Client, LocalCluster

from automl_bench import InputError, open_run
from automl_bench.workers import cluster as cluster_module
from automl_bench.workers.jobs import Job, run_all
from automl_bench.workers.pool import open_pool

TIMINGS = ["seconds", "fit_seconds", "predict_seconds"]
SETTINGS = {"models": "ridge,knn", "trials": 25, "repeats": 1}
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "silence_logs": 50,
    "threads_per_worker": 1,
}
FAILING_MODELS = """
import os, time
from sklearn.linear_model import Ridge

@hookimpl
def automl_bench_models():
    yield Model("works", REGRESSION, lambda context: print("from afar") or Ridge())
    yield Model("exits", REGRESSION, lambda context: os._exit(3))
    yield Model("hangs", REGRESSION, lambda context: type("Hangs", (Ridge,), {"fit": lambda *_: time.sleep(999)})())
"""


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, **LOOPBACK) as cluster, Client(cluster) as client:
        yield client


def test_a_run_equals_the_local_one_though_a_worker_dies_and_another_joins(run, client, tmp_path):
    def replace_a_worker():
        while not (tmp_path / "config.toml").exists() or len(open_run(tmp_path).trials()) < 4:
            time.sleep(0.02)
        client.restart_workers(list(client.nthreads())[:1])

    restarter = threading.Thread(target=replace_a_worker, daemon=True)
    restarter.start()
    remote = run("diabetes", scheduler=client.scheduler.address, out=tmp_path, **SETTINGS)
    restarter.join()
    local = run("diabetes", **SETTINGS)
    assert remote.leaderboard().drop(columns=TIMINGS).equals(local.leaderboard().drop(columns=TIMINGS))
    assert remote.predict("diabetes").equals(local.predict("diabetes"))


def test_plugin_files_travel_and_bad_fits_fail_as_they_do_locally(run, client, plugin_file):
    finished = run(
        "diabetes",
        scheduler=client,
        plugin=[plugin_file(FAILING_MODELS)],
        models="works,exits,hangs",
        fit_timeout=2,
    )
    status = finished.leaderboard().set_index("model").status
    assert list(status[["works", "exits", "hangs"]]) == ["ok", "failed", "timeout"]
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
    with socket.socket() as unused_port:
        unused_port.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            run("iris", scheduler=f"tcp://127.0.0.1:{unused_port.getsockname()[1]}", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.fixture
def empty_cluster(monkeypatch):
    monkeypatch.setattr(cluster_module, "FIRST_WORKER_SECONDS", 90)
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        yield cluster


def test_a_run_wakes_an_adaptive_cluster(run, empty_cluster):
    empty_cluster.adapt(minimum=0, maximum=1, interval="100ms")
    finished = run("iris", models="knn", trials=3, scheduler=empty_cluster.scheduler_address)
    assert set(finished.leaderboard().status) == {"ok"}


def test_an_adaptive_cluster_grows_while_short_jobs_wait_and_shrinks_afterwards(empty_cluster):
    empty_cluster.adapt(minimum=0, maximum=3, interval="100ms")
    give_up = time.monotonic() + 120
    with open_pool(scheduler=empty_cluster.scheduler_address) as pool:
        pool.share(None)
        assert pool.size == 1
        while pool.size < 3:
            assert time.monotonic() < give_up
            while pool.has_capacity:
                pool.submit(Job(0, lambda state: iter([time.sleep(0.02)])))
            assert not any(reply.failure for reply in pool.wait(0.2))
    while empty_cluster.scheduler.workers:
        assert time.monotonic() < give_up
        time.sleep(0.1)


def test_a_cluster_that_gets_no_worker_is_one_line(cli, empty_cluster, monkeypatch, tmp_path):
    monkeypatch.setattr(cluster_module, "FIRST_WORKER_SECONDS", 0.5)
    done = cli("run", "iris", "--scheduler", empty_cluster.scheduler_address, "--out", tmp_path / "run")
    assert (done.status, done.err.count("\n"), "had no worker" in done.err) == (2, 1, True)
    assert not list(tmp_path.iterdir())


def test_a_cluster_that_loses_every_worker_does_not_hang_the_run(empty_cluster, monkeypatch):
    empty_cluster.scale(1)
    with open_pool(scheduler=empty_cluster.scheduler_address) as pool:
        pool.share(None)
        empty_cluster.scale(0)
        monkeypatch.setattr(cluster_module, "FIRST_WORKER_SECONDS", 0.5)
        with pytest.raises(InputError, match=r"no worker.*resume"):
            list(run_all(pool, [Job(0, lambda state: iter([time.sleep(600)]))], time.monotonic() + 60))


def test_the_table_of_a_killed_run_leaves_the_cluster_and_a_live_one_stays(client, python):
    def tables():
        return [name for name in client.cluster.scheduler.worker_plugins if name.startswith("automl-bench")]

    killed = "with open_pool(scheduler=sys.argv[1]) as pool: pool.share([1]); os._exit(0)"
    with open_pool(scheduler=client) as live:
        live.share([2])
        before = tables()
        imports = "import os, sys; from automl_bench.workers.pool import open_pool"
        python("-c", f"{imports}\n{killed}", client.scheduler.address)
        assert len(tables()) == 2
        with open_pool(scheduler=client.scheduler.address):
            assert tables() == before
