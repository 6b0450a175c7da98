"""Tune and compare machine-learning models on a table, with scores that hold on new data.

>>> from automl_bench import compare
>>> compare("titanic", time=10).leaderboard()  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from automl_bench.contract import (
    ALL_TASKS,
    CLASSIFICATION,
    REGRESSION,
    Context,
    Dataset,
    InputError,
    Metric,
    Model,
    Preprocessor,
    Steps,
    Texts,
    hookimpl,
)
from automl_bench.contract.messages import InputWarning

if TYPE_CHECKING:
    from automl_bench.api.compare import compare
    from automl_bench.api.describe import describe
    from automl_bench.api.importance import rank_features
    from automl_bench.api.run import Run, open_run
    from automl_bench.api.select import select_features
    from automl_bench.authoring.checks import check_plugin
    from automl_bench.estimators import AutoClassifier, AutoRegressor
    from automl_bench.registry import get_model
    from automl_bench.selection.selector import SequentialSelector

__version__ = "0.3.0"
__all__ = [
    "ALL_TASKS",
    "CLASSIFICATION",
    "REGRESSION",
    "AutoClassifier",
    "AutoRegressor",
    "Context",
    "Dataset",
    "InputError",
    "InputWarning",
    "Metric",
    "Model",
    "Preprocessor",
    "Run",
    "SequentialSelector",
    "Steps",
    "Texts",
    "check_plugin",
    "compare",
    "describe",
    "get_model",
    "hookimpl",
    "open_run",
    "rank_features",
    "select_features",
]

# Imported on first use, so that `--help` and plugin modules do not pay for pandas and scikit-learn.
_MODULE_OF = {
    "AutoClassifier": "estimators",
    "AutoRegressor": "estimators",
    "Run": "api.run",
    "SequentialSelector": "selection.selector",
    "check_plugin": "authoring.checks",
    "compare": "api.compare",
    "describe": "api.describe",
    "get_model": "registry",
    "open_run": "api.run",
    "rank_features": "api.importance",
    "select_features": "api.select",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
