"""Run automl-bench and its peers on the same outer splits of a suite, one at a time.

Each result is appended to a CSV file, and results already there are not measured again.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split

KEY = ["table", "system", "seconds", "seed"]
COLUMNS = [*KEY, "error", "fit_seconds", "predict_100k_seconds", "crash"]
DEFAULT_SYSTEMS = ["ours:15", "flaml:30", "autogluon_medium_quality:30", "autogluon_best_quality:30"]


def held_out_error(task: str, truth: pd.Series, predicted: np.ndarray) -> float:
    if task == "binary":
        return 1 - roc_auc_score(truth, predicted[:, 1])
    if task == "multiclass":
        return log_loss(truth, predicted / predicted.sum(axis=1, keepdims=True))
    return root_mean_squared_error(truth, predicted)


def interpreter(system: str, environments: Path) -> str:
    if system == "ours" or system.startswith("plain"):
        return sys.executable
    scripts = "Scripts" if sys.platform == "win32" else "bin"
    return str(environments.resolve() / system.split("_")[0] / scripts / "python")


def measure(table: pd.DataFrame, job: dict[str, Any], python: str) -> dict[str, Any]:
    target = job["target"]
    strata = None if job["task"] == "regression" else table[target]
    if order_by := job["order_by"]:
        times = table[order_by].rank(method="max", pct=True)
        train, test = table[times <= 2 / 3], table[times > 2 / 3]
    else:
        train, test = train_test_split(table, test_size=1 / 3, random_state=job["seed"], stratify=strata)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train.to_csv(folder / "train.csv", index=False)
        test.drop(columns=target).to_csv(folder / "test.csv", index=False)
        command = [python, str(Path(__file__).with_name("contestant.py").resolve()), json.dumps(job)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            return {"crash": (done.stderr.strip().splitlines() or [f"exit {done.returncode}"])[-1][:200]}
        error = held_out_error(job["task"], test[target], np.load(folder / "predicted.npy"))
        return {"error": error, **json.loads((folder / "timings.json").read_text())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="a folder with manifest.csv")
    parser.add_argument("--environments", type=Path, default=Path(".peers"))
    parser.add_argument("--systems", nargs="+", default=DEFAULT_SYSTEMS, metavar="NAME:SECONDS")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--throughput", action="store_true", help="also time a prediction on 100,000 rows")
    parser.add_argument("--out", type=Path, default=Path("reports/accuracy.csv"))
    args = parser.parse_args()

    if not args.out.exists():
        pd.DataFrame(columns=COLUMNS).to_csv(args.out, index=False)
    measured = set(pd.read_csv(args.out)[KEY].itertuples(index=False, name=None))
    manifest = pd.read_csv(args.suite / "manifest.csv").set_index("name")
    for name, seed, contestant in itertools.product(args.tables or manifest.index, args.seeds, args.systems):
        system, seconds = contestant.split(":")
        key = (name, system, float(seconds), seed)
        if key in measured:
            continue
        entry = manifest.loc[name]
        job = dict(
            zip(KEY, key, strict=True), target=entry.target, task=entry.task, throughput=args.throughput
        )
        job["order_by"] = entry.order_by if pd.notna(entry.get("order_by")) else None
        result = measure(pd.read_csv(args.suite / entry.file), job, interpreter(system, args.environments))
        pd.DataFrame([job | result], columns=COLUMNS).to_csv(args.out, mode="a", header=False, index=False)
        print(*key, result, flush=True)


if __name__ == "__main__":
    main()
