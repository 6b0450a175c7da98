"""Whether one coordinator keeps 64 Dask threads busy, with fits that only sleep for a second."""

import os
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.dummy import DummyRegressor

from automl_bench import REGRESSION, Model, compare


@pytest.mark.parametrize(
    ("count", "budget"),
    [(20, {"trials": 40}), (1, {"trials": 800, "lookahead": 128}), (3, {"time": 60})],
    ids=["twenty models", "one model", "timed"],
)
def test_sixty_four_workers_stay_busy(benchmark, record, tmp_path, count, budget):
    class Sleeper(DummyRegressor):
        def fit(self, X, y):
            os.write(1, f"{os.getpid()} {time.time()}\n".encode())  # into the run's log
            time.sleep(1)
            return super().fit(X, y)

    def space(trial):
        return {"quantile": trial.suggest_float("quantile", 0, 1)}

    models = [
        Model(f"sleeper_{n}", REGRESSION, lambda _: Sleeper(strategy="quantile"), space) for n in range(count)
    ]
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": None}
    with LocalCluster(n_workers=2, threads_per_worker=32, **options) as cluster, Client(cluster) as client:
        settings = {
            "models": models,
            "repeats": 1,
            "out": tmp_path,
            "report": False,
            "fit_timeout": 120,
        }
        start = time.process_time()
        benchmark.pedantic(compare, ("diabetes",), {"scheduler": client, **settings, **budget})
        coordinator, seconds = time.process_time() - start, benchmark.stats["mean"]
    fits = pd.read_csv(tmp_path / "workers.log", sep=" ", names=["worker", "start"])
    # From when the last worker has begun, until nine tenths of the fits have.
    first, last = fits.groupby("worker").start.min().max(), fits.start.quantile(0.9)
    slept = ((fits.start + 1).clip(first, last) - fits.start.clip(first, last)).sum()
    record(
        workers=fits.worker.nunique(),
        busy=slept / 64 / (last - first),
        busy_over_whole_run=len(fits) / 64 / seconds,
        coordinator_ms_per_fit=1000 * coordinator / len(fits),
    )
