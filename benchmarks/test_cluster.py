"""Whether one coordinator keeps 64 Dask threads busy, with fits that only sleep for a second."""

import time

import pytest
from distributed import Client, LocalCluster
from sklearn.dummy import DummyRegressor

from automl_bench import REGRESSION, Model, compare


@pytest.mark.parametrize(
    ("count", "budget"),
    [(20, {"trials": 40}), (1, {"trials": 800, "lookahead": 128}), (3, {"time": 90})],
    ids=["twenty models", "one model", "timed"],
)
def test_sixty_four_workers_stay_busy(benchmark, record, tmp_path, count, budget):
    class Sleeper(DummyRegressor):
        def fit(self, X, y):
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
        run = benchmark.pedantic(compare, ("diabetes",), {"scheduler": client, **settings, **budget})
        coordinator = time.process_time() - start
    # Between the moment when half of the trials are done, by when all processes have started, and the last tenth.
    trials = sorted(run.result().trials, key=lambda trial: trial.finished_at)
    steady = trials[len(trials) // 2 : -len(trials) // 10]
    fits = sum(len(trial.fit_seconds) for trial in steady)
    record(
        busy=fits / 64 / (steady[-1].finished_at - steady[0].finished_at),
        coordinator_ms_per_fit=1000 * coordinator / sum(len(trial.fit_seconds) for trial in trials),
        seconds=benchmark.stats["mean"],
    )
