"""Feature selection as a preprocessing stage, so that it is fitted inside each fold and its share is tuned."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from automl_bench import Context, Preprocessor, hookimpl
from automl_bench_plugins.spaces import Params, choice

DEFAULT_SHARE = 0.5


def _build(ranking: str, context: Context) -> Any:
    from automl_bench_plugins.estimators.ranked import RankedSelector

    # A feature made from several columns has the source -1. Each of those counts as a column by itself.
    sources = [source if source >= 0 else -1 - index for index, source in enumerate(context.sources)] or None
    return RankedSelector(ranking, DEFAULT_SHARE, context.task != "regression", sources, context.seed)


def _space(trial: Any) -> Params:
    # A few values only, so that trials share their preprocessed folds.
    return choice(trial, "share", DEFAULT_SHARE, 0.1, 0.25, 0.75, 0.9)


@hookimpl
def automl_bench_preprocessors() -> Iterator[Preprocessor]:
    for ranking, columns in {
        "sequential": "that forward selection with ridge regression adds first",
        "l1": "that enter the lasso's path first",
        "importance": "that have the highest importance in a random forest",
    }.items():
        build, description = partial(_build, ranking), f"Keeps the share of the columns {columns}"
        yield Preprocessor(f"select_{ranking}", "select", build, _space, description=description)
