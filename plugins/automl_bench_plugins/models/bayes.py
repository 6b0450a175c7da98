"""Naive Bayes."""

from typing import Any

from automl_bench import CLASSIFICATION, Context, Model
from automl_bench_plugins.spaces import log_range


def _naive_bayes(context: Context) -> Any:
    from automl_bench_plugins.estimators.bayes import MixedNaiveBayes

    return MixedNaiveBayes(context.positions("category") + context.positions("indicator"))


MODELS = [
    Model(
        "naive_bayes",
        CLASSIFICATION,
        _naive_bayes,
        lambda trial: log_range(trial, "alpha", 0.01, 100.0) | log_range(trial, "var_smoothing", 1e-6, 10.0),
        starts=[{"alpha": 1.0, "var_smoothing": 0.3}, {"alpha": 10.0, "var_smoothing": 0.02}],
        preprocess=("no_encode",),
        complexity="var_smoothing",
        cost=lambda context: 0.003 + 5e-8 * context.rows * context.features,
        priority=0.1,
        description="Independent features: normal for numbers, counted for categories",
    )
]
