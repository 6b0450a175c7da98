"""How often does a benchmark of equal models report a significant pair? It should be about one time in twenty.

No model here reads the labels, so all are equal. One has many trials to be lucky with, and the other has none.
"""

import argparse
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from optuna.distributions import IntDistribution
from sklearn.base import BaseEstimator

from automl_bench import Model, compare

TABLES, ROWS, TRIALS = 8, 120, 6
UNPREPARED = ["no_impute", "no_scale"]


class Lottery(BaseEstimator):
    def __init__(self, ticket: int = 0) -> None:
        self.ticket = ticket

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Lottery":
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        chance = X @ np.random.default_rng(self.ticket).normal(0, 1e3, X.shape[1]) % 1
        return np.column_stack([1 - chance, chance])


def benchmark(seed: int, racing: bool) -> dict[str, float]:
    random = np.random.default_rng([seed, racing])
    tables = [
        pd.DataFrame(random.normal(size=(ROWS, 2))).assign(y=np.arange(ROWS) % 2) for _ in range(TABLES)
    ]
    space = {"ticket": IntDistribution(1, 10**6)}
    models = [
        Model("tuned", {"binary"}, lambda _: Lottery(), space, preprocess=UNPREPARED),
        Model("untuned", {"binary"}, lambda _: Lottery(10**7), preprocess=UNPREPARED),
    ]
    options = {
        "trials": TRIALS,
        "racing": racing,
        "folds": 3,
        "repeats": 1,
        "outer_folds": 2,
        "exclude": "baseline",
    }
    with TemporaryDirectory() as folder:
        run = compare(
            tables,
            "y",
            models=models,
            seed=seed,
            ensemble=False,
            out=folder,
            report=False,
            workers=1,
            **options,
        )
        tuned = run.leaderboard().query("model == 'tuned'")
        significant = any(pair["significant"] for pair in run.to_dict()["significance"]["pairs"])
        return {"racing": racing, "significant": significant, **tuned[["score", "adjusted", "nested"]].mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = range(parser.parse_args().runs)
    rows = Parallel(n_jobs=-1)(delayed(benchmark)(seed, racing) for racing in (True, False) for seed in runs)
    means = dict.fromkeys(("score", "adjusted", "nested"), "mean")
    print(pd.DataFrame(rows).groupby("racing").agg({"significant": "sum", **means}).round(4))


if __name__ == "__main__":
    main()
