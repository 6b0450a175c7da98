"""Is tuning real? Each model's best of 30 trials against its defaults, on rows that the search never saw.

    python benchmarks/tuning.py SUITE reports/tuning.jsonl > reports/tuning.md

SUITE is a folder with a manifest.csv. Results are appended as they come, so an interrupted run continues.
"""

import argparse
import csv
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import train_test_split

from automl_bench import compare
from automl_bench.cli.flags import comma_list
from automl_bench.registry import load_registry
from automl_bench.report.text import print_table

MAX_TABLE_ROWS = 5000
METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}
PAGE = """\
# Tuning against defaults

Each model's best of {trials} trials against its defaults, on held-out rows of {tables} public tables under {most:,}
rows. The search saw at most {rows} rows of each table (and at most two thirds), in {folds} folds with racing; all other
rows were held out. Such small samples save CPU time, and make it easier for a search to overfit.

    python benchmarks/tuning.py SUITE reports/tuning.jsonl --trials {trials} --rows {rows} --folds {folds}

A figure is the fall in held-out error, in percent: 1 - AUC, log loss or RMSE, by task. Positive means tuning helped.

## By model

The mean is geometric, and its 95% interval is Student's over the tables. **{better} of {models} models beat their
defaults on average, {clearly} of them beyond noise; {worse} are worse beyond noise. {failed} trials failed.**
On a single table, tuning was clearly worse in {starred} of {pairs} cases.
"""
BY_TABLE = """\
## By table

A star marks a change of more than 1.96 standard errors of the paired difference on the held-out rows. A blank is a
task that the model does not suit.
"""


def measure(suite, table, model, args):
    """The held-out error of the defaults and of the best trial, and the standard error of their difference."""
    frame = pd.read_csv(suite / table["file"])
    target, metric = table["target"], load_registry().get("metric", METRICS[table["task"]])
    classes = None if table["task"] == "regression" else frame[target]
    rows = min(args.rows, 2 * len(frame) // 3)
    train, test = train_test_split(frame, train_size=rows, stratify=classes, random_state=0)

    def held_out(run):
        if classes is None:
            y, prediction = test[target].to_numpy(), run.predict(test, model).to_numpy()
        else:
            probability = run.predict_proba(test, model)
            y, prediction = probability.columns.get_indexer(test[target]), probability.to_numpy()
            prediction = prediction[:, 1] if table["task"] == "binary" else prediction
        score = metric.score(y, prediction)
        return 1 - score if metric.greater_is_better else score, metric.influence(y, prediction)

    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "task": table["task"],
            "folds": args.folds,
            "repeats": 1,
            "ensemble": False,
            "report": False,
        }
        run = compare(train, target, models=[model], trials=1, out=f"{folder}/run", verbose=False, **settings)
        default, before = held_out(run)
        tuned, after = held_out(run.resume(trials=args.trials, verbose=False))
        failed = int(run.leaderboard()["failed_trials"].sum())
    return {
        "default": default,
        "tuned": tuned,
        "noise": float(np.linalg.norm(after - before)),
        "failed": failed,
    }


def percent(log_ratio):
    return f"{100 * (1 - np.exp(log_ratio)):+z.1f}"


def publish(results, not_run, args):
    results["change"] = np.log(results["tuned"] / results["default"])
    results["clear"] = abs(results["tuned"] - results["default"]) > 1.96 * results["noise"] + 1e-5
    by_model = results.groupby("model")["change"].agg(["mean", "sem", "count"]).sort_values("mean")
    by_model["margin"] = by_model["sem"] * stats.t.ppf(0.975, by_model["count"] - 1)
    print(
        PAGE.format(
            trials=args.trials,
            rows=args.rows,
            folds=args.folds,
            models=len(by_model),
            most=MAX_TABLE_ROWS,
            tables=results["table"].nunique(),
            better=(by_model["mean"] < 0).sum(),
            clearly=(by_model["mean"] < -by_model["margin"]).sum(),
            worse=(by_model["mean"] > by_model["margin"]).sum(),
            failed=results["failed"].sum(),
            pairs=len(results),
            starred=(results["clear"] & (results["change"] > 0)).sum(),
        )
    )
    summary, cells = [], []
    for model, row in by_model.iterrows():
        found = results[results["model"] == model].set_index("table")
        signs = np.sign(found["change"].round(6))
        summary.append(
            {
                "model": model,
                "mean": percent(row["mean"]),
                "95% interval": f"{percent(row['mean'] + row['margin'])} to {percent(row['mean'] - row['margin'])}",
                "better / same / worse": " / ".join(str((signs == sign).sum()) for sign in (-1, 0, 1)),
            }
        )
        marked = found["change"].map(percent) + np.where(found["clear"], "★", "")
        marked = dict(marked) | {table: "not run" for table, name in not_run if name == model}
        cells.append({"model": model} | {table: marked.get(table) for table in results["table"].unique()})
    print_table(summary, "markdown")
    print(BY_TABLE)
    print_table(cells, "markdown")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--rows", type=int, default=450, help="the most rows that the search sees")
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--models", type=comma_list, help="measure only these")
    parser.add_argument("--tables", type=comma_list, help="measure only these")
    parser.add_argument("--pause-after", type=float, default=np.inf, metavar="SECONDS")
    args = parser.parse_args()
    deadline = time.monotonic() + args.pause_after

    args.results.touch()
    results = [json.loads(line) for line in args.results.read_text(encoding="utf-8").splitlines()]
    done = {(found["table"], found["model"]) for found in results}
    manifest = csv.DictReader((args.suite / "manifest.csv").read_text(encoding="utf-8").splitlines())
    models = load_registry().available("model")
    pairs = {
        (table["name"], name): table
        for table in manifest
        for name, model in models.items()
        if int(table["rows"]) < MAX_TABLE_ROWS and table["task"] in model.tasks and model.space
    }
    for (table, model), details in pairs.items():
        if (
            (table, model) in done
            or model not in (args.models or models)
            or table not in (args.tables or [table])
        ):
            continue
        if time.monotonic() > deadline:
            sys.exit("Paused: run the same command to continue.")
        results.append({"table": table, "model": model} | measure(args.suite, details, model, args))
        done.add((table, model))
        with args.results.open("a", encoding="utf-8") as file:
            print(json.dumps(results[-1]), file=file)
    publish(pd.DataFrame(results), pairs.keys() - done, args)


if __name__ == "__main__":
    main()
