"""How much luck does resampling miss? This sets `SHARED_LUCK`, on tables unlike those of the honesty benchmarks."""

from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from automl_bench import compare
from automl_bench.analysis.bootstrap import Bootstrap
from automl_bench.evaluation.fold_scoring import FoldScorer

MODELS = "logistic,knn,decision_tree,lightgbm,svm,naive_bayes,spline_linear,xgboost"
RUNS = 30
APART = ("ensemble", "baseline")


def draw(rows: int, signal: float, random: np.random.Generator) -> pd.DataFrame:
    X = random.uniform(-1.7, 1.7, size=(rows, 7))
    mean = signal * (np.sin(2 * X[:, 0]) + 0.6 * X[:, 1] + 0.4 * X[:, 2])
    return pd.DataFrame(X).add_prefix("x").assign(y=1 * (mean + random.logistic(size=rows) > 0))


def simulate(signal: float, seed: int) -> dict[str, float]:
    """The luck that resampling finds, and by how much the ensemble and the best single model still flatter."""
    random = np.random.default_rng([77, seed, int(10 * signal)])
    table, fresh = draw(260, signal, random), draw(6000, signal, random)
    with TemporaryDirectory() as folder:
        run = compare(table, "y", models=MODELS, trials=2, repeats=1, seed=seed, out=folder, report=False)
        result, scores = run.result(), run.leaderboard().set_index("model").score
        bootstrap = Bootstrap(FoldScorer(result.scorer(), result.dataset.folds))
        trials = [
            trial for trial in result.dataset.trials.values() if trial.complete and trial.model not in APART
        ]
        found = bootstrap.luck([bootstrap.score(result.dataset.predictions(trial.key)) for trial in trials])

        def flattery(model: str) -> float:
            return scores[model] - roc_auc_score(fresh.y, run.predict_proba(fresh, model)[1])

        single = flattery(scores.drop(list(APART)).idxmax()) - found
        return {"signal": signal, "found": found, "ensemble": flattery("ensemble"), "single": single}


if __name__ == "__main__":
    runs = pd.DataFrame(simulate(signal, seed) for signal in (0, 0.6) for seed in range(RUNS))
    print(runs.groupby("signal").agg(["mean", "sem"]).round(3))
    print(
        f"Missed, as a share of what is found: {runs[['ensemble', 'single']].mean().mean() / runs.found.mean():.2f}"
    )
