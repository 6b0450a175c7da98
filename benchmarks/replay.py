"""Try variants of the `--time` scheduler on a simulated clock, against fits that are recorded once.

    python benchmarks/replay.py SUITE RECORDS GREED=0 NOISE=inf,USABLE_SHARE=1

SUITE is a folder with a manifest.csv. Each variant sets constants of `search/adaptive_budget.py`. A fit that no
variant has asked for yet is made, timed in CPU seconds and kept in the folder RECORDS. Sampling is random, so that
every variant meets the same trials. It prints each variant's cross-fitted error over that of the scheduler as it is.
"""

import argparse
import contextlib
import csv
import math
import os
import shelve
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path
from unittest import mock

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in a worker

import numpy as np
import pandas as pd

from automl_bench.evaluation.fitting import fit_one_fold
from automl_bench.search import adaptive_budget, sampling
from simulation import SimulatedPool, simulate

METRICS = {"binary": "log_loss", "multiclass": "log_loss", "regression": "rmse"}


class RecordedFits:
    """One table's fits. Time limits are rounded, so that variants share most of them."""

    def __init__(self, records):
        self.records = records

    def __call__(self, cache, spec, fold):
        spec = replace(spec, seconds=2 ** (round(2 * math.log2(spec.seconds)) / 2))
        steps = [(step.preprocessor.name, step.params) for step in spec.pipeline]
        key = repr((spec.name, spec.params, steps, spec.seed, spec.rows, spec.steps and spec.seconds, fold))
        if key not in self.records:
            with mock.patch("time.perf_counter", time.process_time):  # a busy machine changes nothing
                self.records[key] = replace(fit_one_fold(cache, spec, fold), pickled_model=b"")
        return self.records[key]


def replay(path, table, fits, variant, options):
    """The ensemble's error, how many models were scored, and when the search ended."""
    pool = SimulatedPool(options.workers, fits)
    settings = {"target": table["target"], "metric": METRICS[table["task"]], "time": options.time}
    with contextlib.ExitStack() as stack:
        for name, value in (setting.split("=") for setting in variant.split(",") if setting):
            stack.enter_context(mock.patch.object(adaptive_budget, name, float(value)))
        stack.enter_context(mock.patch.object(sampling, "RANDOM_TRIALS", 10**9))
        stack.enter_context(mock.patch("automl_bench.runs.search.finalize"))  # no fitted model is recorded
        out = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "run"
        result = stack.enter_context(simulate(path, pool, out=str(out), seed=options.seed, **settings))
        rows = result.scored_rows
        best = next(
            (row for row in rows if row.model == "ensemble"), rows[0]
        )  # it is not flattered by tuning
        return {"error": best.score, "models": len(rows), "seconds": pool.now}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("records", type=Path)
    parser.add_argument("variants", nargs="*")
    parser.add_argument("--time", type=float, default=10)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    options, found = parser.parse_args(), {}
    options.records.mkdir(exist_ok=True)
    warnings.simplefilter("ignore")
    with (options.suite / "manifest.csv").open(encoding="utf-8") as manifest:
        for table in csv.DictReader(manifest):
            name = f"{table['name']}-{options.time:g}-{options.workers}-{options.seed}"
            with shelve.open(str(options.records / name)) as records:
                for variant in ("", *options.variants):
                    path, fits = options.suite / table["file"], RecordedFits(records)
                    found[variant or "as it is", table["name"]] = replay(path, table, fits, variant, options)
    results = pd.DataFrame(found).T
    errors = results.error.unstack()
    ratios = errors / errors.loc["as it is"]
    summary = {
        "geometric mean": np.exp(np.log(ratios).mean(axis=1)),
        "models scored": results.models.unstack().mean(axis=1),
        "latest end": results.seconds.unstack().max(axis=1),
    }
    print(ratios.assign(**summary).round(3).to_string())


if __name__ == "__main__":
    main()
