"""From the smallest command to a million rows."""

import time
from pathlib import Path

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from automl_bench import compare, open_run

COMMAND = ("-m", "automl_bench")


def test_start_up(benchmark, timed, record, tmp_path):
    def best(*arguments):
        return min(timed(*arguments, cwd=tmp_path)[0] for _ in range(3))

    smallest = benchmark.pedantic(best, (*COMMAND, "run", "iris", "--models", "knn", "--trials", 1))
    record(
        help_over_pandas=best(*COMMAND, "run", "--help") / best("-c", "import pandas"),
        smallest_run=smallest,
        smallest_run_over_imports=smallest / best("-c", "import pandas, optuna, sklearn"),
    )


@pytest.mark.parametrize("rows", [3000, 12_000])
def test_two_workers_against_one(benchmark, timed, record, synthetic, tmp_path, rows):
    synthetic(rows).to_csv(tmp_path / "table.csv", index=False)
    flags = ("--target", "y", "--models", "extra_trees,lightgbm", "--trials", 16)
    command = (*COMMAND, "run", "table.csv", *flags)
    one, _ = timed(*command, "--workers", 1, cwd=tmp_path)
    two, _ = benchmark.pedantic(timed, (*command, "--workers", 2), {"cwd": tmp_path})
    record(one=one, two=two, speed_up=one / two)


def test_a_million_rows(benchmark, watched, record, synthetic, tmp_path):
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


@pytest.mark.parametrize(("grown", "size"), [("rows", 200_000), ("trials", 500), ("tables", 10)])
def test_ten_times_the_work(benchmark, watched, record, synthetic, tmp_path, grown, size):
    """With a model so cheap that the cost is the harness's own. Each run is the best of three."""
    least = {"rows": 300, "trials": 10, "tables": 2 if grown == "tables" else 1}

    def cost(name, rows, trials, tables):
        files = [tmp_path / f"{name}{seed}.csv" for seed in range(tables)]
        for seed, file in enumerate(files):
            synthetic(rows, 5, seed=seed).to_csv(file, index=False)
        flags = ("--target", "y", "--models", "ridge", "--trials", trials, "--repeats", 1, "--no-nested")
        return np.min([watched("run", *files, *flags, "--out", tmp_path / f"{name}{n}") for n in range(3)], 0)

    fixed, small = cost("least", **least), cost("small", **least | {grown: size})
    large = benchmark.pedantic(cost, ("large",), least | {grown: 10 * size})
    record(
        seconds=large[0],
        gigabytes=large[1],
        time_growth=large[0] / small[0],
        memory_growth=large[1] / small[1],
    )
    # Start-up flatters those ratios, so this one is of the cost of each further row, trial or table.
    each = [
        (measured[0] - fixed[0]) / (count - least[grown])
        for measured, count in ((small, size), (large, 10 * size))
    ]
    record(unit_cost_growth=each[1] / each[0])
    if grown == "trials":
        runs = (open_run(tmp_path / f"large{n}").result().dataset.trials.values() for n in range(3))
        ends = np.sort([[trial.finished_at for trial in trials] for trials in runs])
        tenths = 1000 * np.diff(ends[:, ::size]).min(axis=0) / size
        record(early_ms_per_trial=tenths[1], late_ms_per_trial=tenths[-1])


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
    with result.dataset.store.writing():
        result.dataset.store.write("DELETE FROM documents WHERE name = 'leaderboard'")
    benchmark.pedantic(open_run(run.folder).result().leaderboard)
    record(run=whole, best=run.leaderboard().score[0], statistics=benchmark.stats["mean"])
