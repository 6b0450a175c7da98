"""Is tuning real? Each model's best of 30 trials against its defaults, on rows that the search never saw.

    python benchmarks/tuning.py SUITE results.jsonl > reports/tuning.md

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
from automl_bench.registry import load_registry
from automl_bench.report.text import print_table

MOST_TABLE_ROWS = 5000
METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}
PAGE = """\
# Tuning against defaults

Each model's best of {trials} trials against its defaults, on held-out rows of {tables} public tables under {most:,}
rows. The search saw at most {rows} rows of each table (and at most two thirds), in {folds} folds with racing; all other
rows were held out. Such small samples save CPU time, and make it easier for a search to overfit.

    python benchmarks/tuning.py SUITE results.jsonl --trials {trials} --rows {rows} --folds {folds}

A figure is the fall in held-out error, in percent: 1 - AUC, log loss or RMSE, by task. Positive means tuning helped.

## By model

The mean is geometric, and its 95% interval is Student's over the tables. **{better} of {models} models beat their
defaults on average, {clearly} of them beyond noise; {worse} are worse beyond noise. {failed} trials failed.**
"""
BY_TABLE = """\
## By table

A star marks a change of more than 1.96 standard errors of the paired difference on the held-out rows.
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
    return f"{100 * (1 - np.exp(log_ratio)) + 0:+.1f}"


def publish(results, args):
    results["change"] = np.log(results["tuned"] / results["default"])
    by_model = results.groupby("model")["change"].agg(["mean", "sem", "count"]).sort_values("mean")
    by_model["margin"] = by_model["sem"] * stats.t.ppf(0.975, by_model["count"] - 1)
    print(
        PAGE.format(
            **vars(args) | {"models": len(by_model)},
            most=MOST_TABLE_ROWS,
            tables=results["table"].nunique(),
            better=(by_model["mean"] < 0).sum(),
            clearly=(by_model["mean"] < -by_model["margin"]).sum(),
            worse=(by_model["mean"] > by_model["margin"]).sum(),
            failed=results["failed"].sum(),
        )
    )
    summary, cells = [], []
    for model, row in by_model.iterrows():
        own = results[results["model"] == model].set_index("table")
        signs = np.sign(own["change"].round(6))
        summary.append(
            {
                "model": model,
                "mean": percent(row["mean"]),
                "95% interval": f"{percent(row['mean'] + row['margin'])} to {percent(row['mean'] - row['margin'])}",
                "better / same / worse": " / ".join(str((signs == sign).sum()) for sign in (-1, 0, 1)),
            }
        )
        stars = np.where(abs(own["tuned"] - own["default"]) > 1.96 * own["noise"] + 1e-5, "★", "")
        marked = own["change"].map(percent) + stars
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
    parser.add_argument("--models", type=lambda text: text.split(","), help="default: all that have a space")
    parser.add_argument("--pause-after", type=float, default=np.inf, metavar="SECONDS")
    args = parser.parse_args()
    deadline = time.monotonic() + args.pause_after

    args.results.touch()
    results = [json.loads(line) for line in args.results.read_text(encoding="utf-8").splitlines()]
    done = {(own["table"], own["model"]) for own in results}
    manifest = csv.DictReader((args.suite / "manifest.csv").read_text(encoding="utf-8").splitlines())
    models = load_registry().available("model")
    for table in (own for own in manifest if int(own["rows"]) < MOST_TABLE_ROWS):
        for name in args.models or models:
            if (
                table["task"] not in models[name].tasks
                or not models[name].space
                or (table["name"], name) in done
            ):
                continue
            if time.monotonic() > deadline:
                sys.exit("Paused: run the same command to continue.")
            results.append({"table": table["name"], "model": name} | measure(args.suite, table, name, args))
            with args.results.open("a", encoding="utf-8") as file:
                print(json.dumps(results[-1]), file=file)
    publish(pd.DataFrame(results), args)


if __name__ == "__main__":
    main()
