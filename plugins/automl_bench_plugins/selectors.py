"""Feature selection as a preprocessing stage, so that a run fits it inside each fold and tunes how much stays."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from automl_bench import Context, Preprocessor, hookimpl

DEFAULT_SHARE = 0.5


def _build(ranking: str, context: Context) -> Any:
    from automl_bench_plugins.estimators.ranked import RankedSelector

    # A feature that mixes columns stands alone.
    sources = [source if source >= 0 else -1 - at for at, source in enumerate(context.sources)] or None
    return RankedSelector(ranking, DEFAULT_SHARE, context.task != "regression", sources, context.seed)


def _space(trial: Any) -> dict[str, float]:
    # A few values only, so that trials share their preprocessed folds.
    return {"share": trial.suggest_categorical("share", [DEFAULT_SHARE, 0.1, 0.25, 0.75, 0.9])}


@hookimpl
def automl_bench_preprocessors() -> Iterator[Preprocessor]:
    for ranking, description in {
        "sequential": "that forward selection with ridge regression adds first",
        "l1": "that enter the lasso's path first",
        "importance": "that a random forest leans on most",
    }.items():
        yield Preprocessor(
            f"select_{ranking}",
            "select",
            partial(_build, ranking),
            _space,
            description=f"Keeps the share of the columns {description}",
        )
