"""Linear models, fitted to their optimum."""

from typing import Any

from automl_bench import ALL_TASKS, CLASSIFICATION, REGRESSION, Context, Model
from automl_bench_plugins.spaces import Params, class_weight, log_range


def _outputs(context: Context) -> int:
    return context.classes if context.task == "multiclass" else 1


def _solve_cost(context: Context) -> float:
    cells = context.rows * context.features
    return 0.002 + cells * (1e-8 + 5e-11 * min(context.rows, context.features))


def _descent_cost(context: Context) -> float:
    return 0.004 + context.rows * (6e-8 * context.features + 2e-6 * _outputs(context))


def _sparse_cost(context: Context) -> float:
    if context.task == "regression":
        return 3 * _solve_cost(context)
    return 0.005 + 5e-7 * context.rows * context.features * _outputs(context)


def _linear(context: Context) -> Any:
    from sklearn.linear_model import LinearRegression

    return LinearRegression()


def _ridge(context: Context) -> Any:
    from sklearn.linear_model import Ridge, RidgeClassifier

    return Ridge() if context.task == "regression" else RidgeClassifier()


def _ridge_space(trial: Any, context: Context) -> Params:
    return log_range(trial, "alpha", 1e-3, 1e4) | class_weight(trial, context)


def _logistic(context: Context, l1_ratio: float = 0.0) -> Any:
    from automl_bench_plugins.estimators.logistic import Logistic

    return Logistic(l1_ratio=l1_ratio, random_state=context.seed)


def _logistic_space(trial: Any, context: Context) -> Params:
    return log_range(trial, "C", 1e-3, 1e3) | class_weight(trial, context)


def _lasso(context: Context) -> Any:
    from sklearn.linear_model import Lasso

    return Lasso(alpha=0.003) if context.task == "regression" else _logistic(context, l1_ratio=1.0)


def _elastic_net(context: Context) -> Any:
    from sklearn.linear_model import ElasticNet

    return ElasticNet(alpha=0.005) if context.task == "regression" else _logistic(context, l1_ratio=0.5)


def _lasso_space(trial: Any, context: Context) -> Params:
    if context.task == "regression":
        return log_range(trial, "alpha", 1e-4, 0.5)
    return log_range(trial, "C", 1e-2, 1e2) | class_weight(trial, context)


def _elastic_net_space(trial: Any, context: Context) -> Params:
    return _lasso_space(trial, context) | {"l1_ratio": trial.suggest_float("l1_ratio", 0.05, 0.95)}


def _lasso_starts(context: Context) -> list[Params]:
    return [{"alpha": 0.03}, {"alpha": 3e-4}] if context.task == "regression" else [{"C": 0.1}, {"C": 10.0}]


MODELS = [
    Model(
        "linear", REGRESSION, _linear, cost=_solve_cost, priority=0.2, description="Ordinary least squares"
    ),
    Model(
        "ridge",
        ALL_TASKS,
        _ridge,
        _ridge_space,
        starts=[{"alpha": 30.0}, {"alpha": 0.03}, {"alpha": 1000.0}],
        complexity="alpha",
        cost=_solve_cost,
        description="Least squares with an L2 penalty",
    ),
    Model(
        "logistic",
        CLASSIFICATION,
        _logistic,
        _logistic_space,
        starts=[{"C": 0.1}, {"C": 30.0}, {"C": 0.01}],
        complexity="C",
        cost=_descent_cost,
        description="Logistic regression with an L2 penalty; l1_ratio mixes in L1",
    ),
    Model(
        "lasso",
        ALL_TASKS,
        _lasso,
        _lasso_space,
        starts=_lasso_starts,
        scale_target=True,
        cost=_sparse_cost,
        priority=0.2,
        description="Least squares or logistic regression with an L1 penalty",
    ),
    Model(
        "elastic_net",
        ALL_TASKS,
        _elastic_net,
        _elastic_net_space,
        starts=lambda context: [{**start, "l1_ratio": 0.5} for start in _lasso_starts(context)],
        scale_target=True,
        cost=_sparse_cost,
        priority=0.1,
        description="Least squares or logistic regression with both penalties",
    ),
]
