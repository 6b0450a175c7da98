"""Do the reported scores hold? A seeded simulation in which the truth comes from a large fresh sample.

Each run is appended to a CSV file, and runs already there are not repeated. The summary prints at the end.
"""

import argparse
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from automl_bench import compare

FEATURES = 10
FRESH_ROWS = 10_000
GROUP_SIZE = 5
COLUMNS = ["setting", "seed", "score", "low", "high", "truth", "best_cv", "trials", "tied"]


@dataclass(frozen=True)
class Setting:
    rows: int
    signal: float
    regression: bool = False
    grouped: bool = False
    options: dict[str, Any] = field(default_factory=lambda: {"time": 2})


MANY_TRIALS = {"trials": 100, "models": ["logistic", "knn", "decision_tree"]}
SETTINGS = {
    "200 rows, no signal": Setting(200, 0),
    "200 rows, weak signal": Setting(200, 0.6),
    "2,000 rows, no signal": Setting(2000, 0),
    "2,000 rows, weak signal": Setting(2000, 0.6),
    "regression, 200 rows": Setting(200, 0.4, regression=True),
    "regression, 2,000 rows": Setting(2000, 0.4, regression=True),
    "grouped, 1,000 rows": Setting(1000, 0.6, grouped=True),
    "300 trials, 200 rows, no signal": Setting(200, 0, options={**MANY_TRIALS, "repeats": 1}),
    "300 trials, 200 rows, weak signal": Setting(200, 0.6, options={**MANY_TRIALS, "repeats": 1}),
    "300 trials, nested": Setting(200, 0, options={**MANY_TRIALS, "repeats": 1, "nested": True}),
}


def draw(setting: Setting, random: np.random.Generator) -> pd.DataFrame:
    X, hidden = random.normal(size=(setting.rows, FEATURES)), np.zeros(setting.rows)
    group = np.arange(setting.rows) // GROUP_SIZE
    if setting.grouped:  # a group's rows look alike and share an effect that the features do not explain
        X, hidden = (
            0.9 * X[group] + 0.4 * random.normal(size=X.shape),
            1.5 * random.normal(size=len(X))[group],
        )
    mean = setting.signal * (X[:, 0] + 0.5 * X[:, 1] * X[:, 2] + 0.5 * (X[:, 3] > 0) - 0.25) + hidden
    y = (
        mean + random.normal(size=len(X))
        if setting.regression
        else 1 * (mean + random.logistic(size=len(X)) > 0)
    )
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    return table.assign(group=group) if setting.grouped else table


def simulate(setting: Setting, seed: int) -> dict[str, Any]:
    random = np.random.default_rng([seed, setting.rows, int(10 * setting.signal)])
    table, fresh = draw(setting, random), draw(replace(setting, rows=FRESH_ROWS), random)
    options = setting.options | ({"group": "group"} if setting.grouped else {})
    with TemporaryDirectory() as folder:
        run = compare(table, "y", seed=seed, out=folder, report=False, verbose=False, **options)
        if setting.regression:
            truth = root_mean_squared_error(fresh.y, run.predict(fresh))
        else:
            truth = roc_auc_score(fresh.y, run.predict_proba(fresh)[1])
        board = run.leaderboard()
        best_cv = board.score.min() if setting.regression else board.score.max()
        return {**run.expected(), "truth": truth, "best_cv": best_cv, "trials": board.trials.sum()}


def twins(seed: int) -> dict[str, Any]:
    """One model under two seeds."""
    table = draw(Setting(2000, 0.6), np.random.default_rng(seed))
    models = [ExtraTreesClassifier(20, min_samples_leaf=10, random_state=2 * seed + n) for n in (0, 1)]
    with TemporaryDirectory() as folder:
        run = compare(
            table, "y", models=models, trials=1, ensemble=False, out=folder, report=False, verbose=False
        )
        return {"tied": run.leaderboard().tied[1]}


def handicap(seed: int) -> dict[str, Any]:
    """A model that is denied one informative column, which costs it about 0.05 AUC."""
    random = np.random.default_rng(seed)

    def sample(rows: int) -> pd.DataFrame:
        X = random.normal(size=(rows, FEATURES))
        return (
            pd.DataFrame(X)
            .add_prefix("x")
            .assign(y=1 * (0.6 * X[:, 0] + 0.8 * X[:, 1] > random.logistic(size=rows)))
        )

    table, fresh = sample(2000), sample(FRESH_ROWS)
    blind = make_pipeline(FunctionTransformer(lambda X: X[:, 1:]), LogisticRegression())
    models = {"full": LogisticRegression(), "blind": blind}
    with TemporaryDirectory() as folder:
        run = compare(table, "y", models=models, trials=1, out=folder, report=False, verbose=False)
        full, worse = (roc_auc_score(fresh.y, run.predict_proba(fresh, name)[1]) for name in models)
        return {"tied": run.leaderboard().set_index("model").tied["blind"], "truth": full - worse}


def summary(results: pd.DataFrame) -> str:
    scores = results.dropna(subset="score")
    scale = scores.truth.where(scores.setting.str.startswith("regression"), 1)
    scores = scores.assign(
        error=(scores.score - scores.truth) / scale,
        unadjusted=(scores.best_cv - scores.truth) / scale,
        covered=scores.truth.between(scores.low, scores.high),
        width=(scores.high - scores.low) / scale,
    )
    means = {name: (name, "mean") for name in ("trials", "unadjusted", "error", "covered", "width")}
    table = scores.groupby("setting", sort=False).agg(
        runs=("seed", "size"), **means, error_se=("error", "sem")
    )
    ties = results.dropna(subset="tied").astype({"tied": bool}).groupby("setting")
    ties = ties.agg(runs=("seed", "size"), called_tied=("tied", "mean"), true_gap=("truth", "mean"))
    return f"{table.round(3).to_string()}\n\nPooled coverage: {scores.covered.mean():.3f}\n\n{ties.round(3)}"


def main() -> None:
    experiments = {
        name: lambda seed, setting=setting: simulate(setting, seed) for name, setting in SETTINGS.items()
    }
    experiments |= {"twins": twins, "handicap": handicap}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--settings", nargs="*", choices=list(experiments), default=list(experiments))
    parser.add_argument("--out", type=Path, default=Path("reports/honesty.csv"))
    args = parser.parse_args()

    if not args.out.exists():
        pd.DataFrame(columns=COLUMNS).to_csv(args.out, index=False)
    done = set(pd.read_csv(args.out)[["setting", "seed"]].itertuples(index=False, name=None))
    for name in args.settings:
        for seed in (seed for seed in range(args.runs) if (name, seed) not in done):
            row = pd.DataFrame([{"setting": name, "seed": seed, **experiments[name](seed)}], columns=COLUMNS)
            row.to_csv(args.out, mode="a", header=False, index=False, float_format="%.5f")
    print(summary(pd.read_csv(args.out)))


if __name__ == "__main__":
    main()
