"""The script that a competent user would write: Optuna over a Pipeline and `cross_val_score`, on all cores."""

import argparse
import json
from typing import Any

import optuna
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from plain_models import SPACES, estimator

SCORING = {"binary": "roc_auc", "multiclass": "neg_log_loss", "regression": "neg_root_mean_squared_error"}


def pipeline(name: str, task: str) -> Pipeline:
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_exclude="number")),
    )
    return Pipeline([("columns", columns), ("model", estimator(name, task))])


def tune(name: str, X: pd.DataFrame, y: pd.Series, task: str, trials: int) -> Pipeline:
    folds = (KFold if task == "regression" else StratifiedKFold)(5, shuffle=True, random_state=0)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))

    def configured(params: dict[str, Any]) -> Pipeline:
        return pipeline(name, task).set_params(**{f"model__{key}": value for key, value in params.items()})

    for _ in range(trials):
        trial = study.ask(SPACES[name])
        scores = cross_val_score(configured(trial.params), X, y, cv=folds, scoring=SCORING[task], n_jobs=-1)
        study.tell(trial, scores.mean())
    return configured(study.best_params).fit(X, y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "test", "target", "task", "models", "trials"):
        parser.add_argument(name)
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    X, X_test = pd.read_csv(args.train), pd.read_csv(args.test)
    y, y_test = X.pop(args.target), X_test.pop(args.target)
    tuned = {name: tune(name, X, y, args.task, int(args.trials)) for name in args.models.split(",")}
    print(
        json.dumps(
            {name: get_scorer(SCORING[args.task])(model, X_test, y_test) for name, model in tuned.items()}
        )
    )


if __name__ == "__main__":
    main()
