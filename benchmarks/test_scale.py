"""From the smallest command to a million rows and 64 workers."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import roc_auc_score

from automl_bench import REGRESSION, Model, compare, open_run
from automl_bench.statistics.result import Result

COMMAND = ("-m", "automl_bench")
PYCARET = {
    "lr": "logistic",
    "knn": "knn",
    "nb": "naive_bayes",
    "dt": "decision_tree",
    "svm": "sgd",
    "ridge": "ridge",
    "rf": "random_forest",
    "ada": "adaboost",
    "gbc": "gradient_boosting",
    "et": "extra_trees",
    "lightgbm": "lightgbm",
    "dummy": "baseline",
}


def synthetic(rows, columns=20, classes=2, categories=0, seed=0):
    """Classes that depend on a fifth of the columns, with interactions."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, columns), np.float32)
    used = X[:, : max(3, min(columns // 5, 20))]
    signal = used.sum(axis=1) / 2 + (used[:, 1:] * used[:, :-1]).sum(axis=1) / 2 + random.logistic(size=rows)
    table = pd.DataFrame(X.round(4)).add_prefix("x")
    if categories:
        codes = random.integers(categories, size=rows)
        table["shop"], signal = [f"s{code}" for code in codes], signal + np.sin(codes)
    return table.assign(y=np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal))


def watched(*arguments):
    """A command's seconds, and the peak memory in GB of all its processes, shared pages counted once."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(
        [sys.executable, *COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
                sizes = [member.memory_info() for member in family]
                shared = [getattr(size, "shared", 0) for size in sizes]
                peak = max(peak, sum(size.rss for size in sizes) - sum(shared) + max(shared))
            time.sleep(0.1)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 2**30


@pytest.fixture
def record(benchmark, record_property):
    def keep(**figures):
        benchmark.extra_info.update(figures)
        for name, value in figures.items():
            record_property(name, value)

    return keep


def test_start_up(benchmark, timed, record, tmp_path):
    def best(*arguments):
        return min(timed(*arguments, cwd=tmp_path)[0] for _ in range(3))

    smallest = benchmark.pedantic(best, (*COMMAND, "run", "iris", "--models", "knn", "--trials", 1))
    record(
        help_over_pandas=best(*COMMAND, "run", "--help") / best("-c", "import pandas"),
        smallest_run=smallest,
        smallest_run_over_imports=smallest / best("-c", "import pandas, optuna, sklearn"),
    )


def test_two_workers_against_one(benchmark, timed, record, tmp_path):
    synthetic(3000).to_csv(tmp_path / "table.csv", index=False)
    command = (
        *COMMAND,
        "run",
        "table.csv",
        "--target",
        "y",
        "--models",
        "extra_trees,lightgbm",
        "--trials",
        16,
    )
    one, _ = timed(*command, "--workers", 1, cwd=tmp_path)
    two, _ = benchmark.pedantic(timed, (*command, "--workers", 2), {"cwd": tmp_path})
    record(one=one, two=two, speed_up=one / two)


def test_defaults_against_pycaret(benchmark, timed, record, pytestconfig, tmp_path):
    python = pytestconfig.getoption("pycaret") or pytest.skip("needs --pycaret")
    synthetic(2000, 15, categories=8).to_csv(tmp_path / "table.csv", index=False)
    script = (
        "import pandas; from pycaret.classification import *;"
        "setup(pandas.read_csv('table.csv'), target='y', fold=5, train_size=0.99, verbose=False);"
        f"compare_models(include={list(PYCARET)}, verbose=False)"
    )
    theirs, _ = timed("-c", script, python=python, cwd=tmp_path)
    command = (
        *COMMAND,
        "run",
        "table.csv",
        "--target",
        "y",
        "--trials",
        1,
        "--models",
        ",".join(PYCARET.values()),
    )
    ours, _ = benchmark.pedantic(timed, command, {"cwd": tmp_path})
    record(pycaret=theirs, ours=ours, speed_up=theirs / ours)


def test_a_million_rows(benchmark, record, tmp_path):
    table = synthetic(1_100_000, 50)
    train, test = table[:1_000_000], table[1_000_000:]
    np.savetxt(tmp_path / "table.csv", train.to_numpy(), "%.5g", ",", header=",".join(train), comments="")
    command = ("run", tmp_path / "table.csv", "--target", "y", "--time", 120, "--out", tmp_path / "run")
    seconds, memory = benchmark.pedantic(watched, command)
    peer = lightgbm.LGBMClassifier(verbosity=-1).fit(train.drop(columns="y"), train.y)
    record(
        seconds=seconds,
        gigabytes=memory,
        auc=roc_auc_score(test.y, open_run(tmp_path / "run").predict_proba(test)[1]),
        lightgbm_auc=roc_auc_score(test.y, peer.predict_proba(test.drop(columns="y"))[:, 1]),
        report_megabytes=(tmp_path / "run" / "report.html").stat().st_size / 2**20,
    )


@pytest.mark.parametrize(
    "shape",
    [{"rows": 200, "columns": 5000}, {"rows": 5000, "classes": 100}, {"rows": 100_000, "categories": 50_000}],
    ids=["wide", "many classes", "many categories"],
)
def test_every_command_on_awkward_tables(benchmark, record, tmp_path, shape):
    table, run = tmp_path / "table.csv", tmp_path / "run"
    synthetic(**shape).to_csv(table, index=False)
    task = ("--task", "multiclass") if "classes" in shape else ()
    seconds, memory = benchmark.pedantic(
        watched, ("run", table, "--target", "y", *task, "--time", 10, "--out", run)
    )
    commands = {
        "describe": (table,),
        "leaderboard": (run, "--metric", "accuracy"),
        "report": (run,),
        "predict": (run, table, "--out", tmp_path / "out.csv"),
        "export": (run, "--out", tmp_path / "model.pickle"),
    }
    record(run=seconds, gigabytes=memory, **{name: watched(name, *own)[0] for name, own in commands.items()})


@pytest.mark.parametrize("grown", ["rows", "trials", "tables"])
def test_ten_times_the_work(benchmark, record, tmp_path, grown):
    """Through the Python interface, with a model so cheap that the time is the harness's own."""

    def seconds(times):
        sizes = {
            "rows": 20_000 if grown == "rows" else 300,
            "trials": 80 if grown == "trials" else 2,
            "tables": 2,
        }
        sizes[grown] *= times
        tables = [
            synthetic(sizes["rows"], 5, seed=seed)
            for seed in range(sizes["tables"] if grown == "tables" else 1)
        ]
        start = time.perf_counter()
        compare(
            tables,
            "y",
            models="ridge",
            trials=sizes["trials"],
            repeats=1,
            out=tmp_path / str(start),
            verbose=False,
        )
        return time.perf_counter() - start

    seconds(1)  # warms the workers
    small, large = seconds(1), benchmark.pedantic(seconds, (10,))
    record(small=small, large=large, growth=large / small)


@pytest.mark.parametrize(("data", "budget"), [("titanic", 10), ("adult", 15)])
def test_what_the_statistics_add(benchmark, record, pytestconfig, tmp_path, data, budget):
    target = None
    if data == "adult":
        data, target = (
            Path(pytestconfig.getoption("suite") or pytest.skip("needs --suite"), "adult.csv"),
            "income",
        )
    start = time.perf_counter()
    run = compare(data, target, time=budget, out=tmp_path, verbose=False)
    whole, result = time.perf_counter() - start, run.result()
    with result.store.writing():
        result.store.drop_conclusions(result.record.id, ensemble="")
    benchmark.pedantic(Result(result.store, result.record).standings)
    record(run=whole, best=run.leaderboard().score[0], statistics=benchmark.stats["mean"])


def test_sixty_four_workers_stay_busy(benchmark, record, tmp_path):
    from distributed import Client, LocalCluster

    class Sleeper(DummyRegressor):
        def fit(self, X, y):
            time.sleep(1)
            return super().fit(X, y)

    def space(trial):
        return {"quantile": trial.suggest_float("quantile", 0, 1)}

    models = [
        Model(f"sleeper_{n}", REGRESSION, lambda _: Sleeper(strategy="quantile"), space) for n in range(20)
    ]
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": None}
    with LocalCluster(n_workers=2, threads_per_worker=32, **options) as cluster, Client(cluster) as client:
        settings = {
            "models": models,
            "trials": 40,
            "repeats": 1,
            "out": tmp_path,
            "report": False,
            "fit_timeout": 120,
        }
        start = time.process_time()
        run = benchmark.pedantic(compare, ("diabetes",), {"scheduler": client, **settings})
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
