"""Preprocessors that help on some tables and hurt on others. A model `tries` them where they suit the table."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from automl_bench import Context, Preprocessor
from automl_bench_plugins.spaces import choice

MIN_ROWS_TO_INTERACT = 1000  # with fewer, the columns that are added mostly fit noise
MAX_FEATURES_TO_INTERACT = 200  # with more, finding the strong ones takes longer than the model


def _ngrams(context: Context) -> Any:
    from automl_bench_plugins.estimators.ngrams import NgramEncoder

    return NgramEncoder(context.classes)


def _interactions(context: Context) -> Any:
    from automl_bench_plugins.estimators.interactions import Interactions

    return Interactions(context.positions("category"), bool(context.classes), random_state=context.seed)


def _recent_rows(context: Context) -> Any:
    from automl_bench_plugins.estimators.targets import RecentRows

    return RecentRows()


def _log_target(context: Context) -> Any:
    from automl_bench_plugins.estimators.targets import LogTarget

    return LogTarget()


def _detrend(context: Context, log: bool = False) -> Any:
    from automl_bench_plugins.estimators.targets import Detrended

    return Detrended(context.positions("category"), log)


def _log_may_help(context: Context) -> bool:
    """Under the squared log error, every model is on that scale already."""
    return (context.skewed or context.ordered) and context.loss != "squared_log"


def optional_preprocessors() -> Iterator[Preprocessor]:
    yield Preprocessor(
        "text_ngrams",
        "text",
        _ngrams,
        suits=lambda context: context.has_text,
        description="text_terms, and the cross-fitted scores of a ridge regression on word and character n-grams",
    )
    yield Preprocessor(
        "interactions",
        "expand",
        _interactions,
        appends=True,
        suits=lambda context: (
            context.rows >= MIN_ROWS_TO_INTERACT and 1 < context.features <= MAX_FEATURES_TO_INTERACT
        ),
        description="Adds up to 24 sums, differences, products, ratios, crossed categories and deviations by category",
    )
    yield Preprocessor(
        "recent_rows",
        "weight",
        _recent_rows,
        lambda trial: choice(trial, "half_life", 0.2, 0.07, 0.5),
        suits=lambda context: context.ordered,
        description="A row's weight halves with each share of the training rows that came later, by default a fifth",
    )
    for name, build, suits, description in (
        ("log_target", _log_target, _log_may_help, "Fits the logarithm of the target"),
        ("detrend", _detrend, lambda context: context.ordered, "Fits the residuals of a linear model"),
        (
            "log_detrend",
            partial(_detrend, log=True),
            _log_may_help,
            "The same, on the logarithm of the target",
        ),
    ):
        yield Preprocessor(name, "target", build, suits=suits, description=description)
