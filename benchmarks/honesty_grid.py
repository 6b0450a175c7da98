"""Do the reported scores hold in every mode? Quick runs over cells that cover each pair of conditions.

Each run is appended to a CSV file, and runs already there are not repeated. The summary prints at the end.
"""

import argparse
import itertools
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import metrics
from sklearn.model_selection import LeaveOneOut, train_test_split

from automl_bench import InputWarning, compare

FEATURES = 6
FRESH_ROWS = 20_000
GROUP_SIZE = 3
COSTS = (1, 5)
ROWS = {6: 150, 20: 240, 200: 600}  # by the rows of the rarest class
LEAVE_ONE_OUT_ROWS = {6: 48, 20: 90, 200: 450}
METRICS = {
    "binary": {"probability": "roc_auc", "label": "f1", "cost": "cost"},
    "multiclass": {"probability": "log_loss", "label": "balanced_accuracy"},
    "regression": {"probability": "rmse", "label": "mae"},
}
LOSSES = {"cost", "log_loss", "rmse", "mae"}


class Cell(NamedTuple):
    task: str
    scored: str
    validation: str
    positives: int
    copies: bool
    weights: bool
    heavy_tails: bool
    budget: str

    @property
    def metric(self) -> str:
        return METRICS[self.task][self.scored]

    @property
    def rows(self) -> int:
        return (LEAVE_ONE_OUT_ROWS if self.validation == "leave-one-out" else ROWS)[self.positives]

    def __str__(self) -> str:
        size = f"{self.rows} rows" if self.task == "regression" else f"{self.positives} of {self.rows}"
        extras = [
            name.replace("_", " ") for name in ("copies", "weights", "heavy_tails") if getattr(self, name)
        ]
        return ", ".join([self.metric, self.validation, size, *extras, f"--{self.budget}"])


def cells() -> list[Cell]:
    """Few cells in which every possible pair of conditions occurs, picked greedily."""
    validations = ["shuffled", "grouped", "ordered", "single split", "leave-one-out"]
    levels = [METRICS, METRICS["binary"], validations, ROWS, *[(False, True)] * 3, ("trials", "time")]
    possible = [
        cell
        for cell in itertools.starmap(Cell, itertools.product(*levels))
        if cell.scored in METRICS[cell.task]
    ]
    pairs = {cell: set(itertools.combinations(enumerate(cell), 2)) for cell in possible}
    uncovered, chosen = set().union(*pairs.values()), []
    while uncovered:
        chosen.append(max(possible, key=lambda cell: len(pairs[cell] & uncovered)))
        uncovered -= pairs[chosen[-1]]
    return chosen


def draw(cell: Cell, rows: int, random: np.random.Generator, first_day: int = 0) -> pd.DataFrame:
    size = GROUP_SIZE if cell.validation == "grouped" else 1
    unit = np.arange(rows) // size

    def noise(*shape: int) -> np.ndarray:
        return random.standard_t(3, shape) if cell.heavy_tails else random.normal(size=shape)

    X = (
        noise(rows, FEATURES)
        if size == 1
        else 0.9 * noise(rows, FEATURES)[unit] + 0.4 * noise(rows, FEATURES)
    )
    if cell.task == "regression":
        y = X[:, 0] + 0.5 * np.sign(X[:, 1] * X[:, 2]) + noise(rows)[unit]
    else:  # a group has one class, and the classes keep their shares exactly
        share, place = cell.positives / cell.rows, (random.permutation(unit[-1] + 1) + 0.5) / (unit[-1] + 1)
        y = (1 * (place < share) + 2 * (place > (1 + share) / 2) * (cell.task == "multiclass"))[unit]
        X[:, 0] += 1.5 * (y == 1)
        X[:, 1] += 0.7 * (y == 1) + 1.2 * (y == 2)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y, group=unit, day=first_day + np.arange(rows))
    return table.assign(weight=random.lognormal(0, 0.5, rows) if cell.weights else 1.0)


def options(cell: Cell, table: pd.DataFrame, seed: int) -> dict[str, Any]:
    slow = cell.validation == "leave-one-out"
    first = "ridge" if cell.task == "regression" else "logistic"
    chosen: dict[str, Any] = {
        "models": [first, "decision_tree"] if slow else [first, "knn", "decision_tree", "lightgbm"],
        "columns": [name for name in table if name.startswith("x")],
        "metric": cell.metric,
        "costs": COSTS if cell.metric == "cost" else None,
        "weight": "weight" if cell.weights else None,
        cell.budget: 1 if cell.budget == "time" else 2 if slow else 5,
    }
    if cell.validation == "single split":
        labels = None if cell.task == "regression" else table.y
        chosen["cv"] = [
            train_test_split(np.arange(len(table)), test_size=0.35, random_state=seed, stratify=labels)
        ]
    by_kind = {
        "grouped": {"group": "group"},
        "ordered": {"order_by": "day"},
        "leave-one-out": {"cv": LeaveOneOut()},
    }
    return chosen | by_kind.get(cell.validation, {})


def true_score(cell: Cell, run: Any, fresh: pd.DataFrame) -> float:
    weights = {"sample_weight": fresh.weight}
    if cell.metric in ("roc_auc", "log_loss"):
        chances = run.predict_proba(fresh)
        if cell.metric == "roc_auc":
            return metrics.roc_auc_score(fresh.y, chances[1], **weights)
        return metrics.log_loss(fresh.y, chances.div(chances.sum(axis=1), axis=0), **weights)
    predicted = run.predict(fresh)
    if cell.metric == "cost":
        return np.average((predicted != fresh.y) * np.take(COSTS, fresh.y), weights=fresh.weight)
    names = {"rmse": "root_mean_squared_error", "mae": "mean_absolute_error"}
    return getattr(metrics, names.get(cell.metric, f"{cell.metric}_score"))(fresh.y, predicted, **weights)


def simulate(cell: Cell, seed: int) -> dict[str, Any]:
    random = np.random.default_rng([seed, *str(cell).encode()])
    table, fresh = draw(cell, cell.rows, random), draw(cell, FRESH_ROWS, random, cell.rows)
    if cell.copies:  # a third of the rows occur twice
        table = pd.concat([table, table.sample(frac=1 / 3, random_state=seed)], ignore_index=True)
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore", category=InputWarning):
        run = compare(
            table, "y", seed=seed, out=folder, report=False, workers=1, **options(cell, table, seed)
        )
        return {"cell": str(cell), "seed": seed, **run.expected(), "truth": true_score(cell, run, fresh)}


def summary(results: pd.DataFrame) -> str:
    """Errors and widths are a share of the mean true loss, or in the score's own units. A positive error flatters."""
    loss = results.cell.str.partition(",")[0].isin(LOSSES)
    scale = results.groupby("cell").truth.transform("mean").where(loss, 1)
    results = results.assign(
        error=(results.score - results.truth) / scale * np.where(loss, -1, 1),
        covered=results.truth.between(results.low, results.high),
        width=(results.high - results.low) / scale,
        limit=np.where(loss, 0.03, 0.02),
    )
    means = {name: (name, "mean") for name in ("covered", "width", "error", "limit")}
    table = results.groupby("cell").agg(runs=("seed", "size"), **means, error_se=("error", "sem"))
    table["met"] = (table.error.abs() <= table.pop("limit") + 2 * table.error_se) & (table.covered >= 0.8)
    return f"{table.sort_values('covered').round(3).to_string()}\n\nPooled coverage: {results.covered.mean():.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the cells whose name holds this text")
    parser.add_argument("--out", type=Path, default=Path("reports/honesty_grid.csv"))
    args = parser.parse_args()

    done = (
        set(pd.read_csv(args.out)[["cell", "seed"]].itertuples(index=False)) if args.out.exists() else set()
    )
    seeds = range(args.first_seed, args.first_seed + args.runs)
    wanted = [(cell, seed) for seed in seeds for cell in cells() if args.only in str(cell)]
    jobs = (delayed(simulate)(cell, seed) for cell, seed in wanted if (str(cell), seed) not in done)
    for row in Parallel(n_jobs=-1, return_as="generator_unordered")(jobs):
        pd.DataFrame([row]).to_csv(
            args.out, mode="a", header=not args.out.exists(), index=False, float_format="%.5f"
        )
    print(summary(pd.read_csv(args.out)))


if __name__ == "__main__":
    main()
