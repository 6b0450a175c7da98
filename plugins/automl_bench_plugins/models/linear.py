"""Linear and additive models."""

from typing import Any

from automl_bench import ALL_TASKS, CLASSIFICATION, REGRESSION, Context, Model, Steps
from automl_bench_plugins.spaces import FOR_LINEAR, Params, choice, class_weight, log_range, sklearn_class


def _outputs(context: Context) -> int:
    return context.classes if context.task == "multiclass" else 1


def _solve_cost(context: Context) -> float:
    cells = context.rows * context.features
    return 0.002 + cells * (1e-8 + 5e-11 * min(context.rows, context.features))


def _descent_cost(context: Context) -> float:
    return 0.004 + context.rows * (6e-8 * context.features + 2e-6 * _outputs(context))


def _sparse_cost(context: Context) -> float:
    if context.task == "regression":
        return _solve_cost(context)
    rows = max(min(context.rows, 3000), context.rows / 10)
    return 0.005 + rows * context.features * (7e-7 + 3e-7 * _outputs(context))


def _linear(context: Context) -> Any:
    return sklearn_class("linear_model.LinearRegression")()


def _ridge(context: Context) -> Any:
    name = "Ridge" if context.task == "regression" else "RidgeClassifier"
    return sklearn_class(f"linear_model.{name}")()


def _ridge_space(trial: Any, context: Context) -> Params:
    return log_range(trial, "alpha", 1e-3, 1e4) | class_weight(trial, context)


def _logistic(context: Context, l1_ratio: float = 0.0) -> Any:
    from automl_bench_plugins.estimators.logistic import Logistic

    return Logistic(l1_ratio=l1_ratio, random_state=context.seed)


def _logistic_space(trial: Any, context: Context) -> Params:
    return log_range(trial, "C", 1e-3, 1e3) | class_weight(trial, context)


def _lasso(context: Context, l1_ratio: float = 1.0, name: str = "Lasso", alpha: float = 0.003) -> Any:
    if context.task == "regression":
        return sklearn_class(f"linear_model.{name}")(alpha=alpha)
    return _logistic(context, l1_ratio)


def _elastic_net(context: Context) -> Any:
    return _lasso(context, 0.5, "ElasticNet", 0.005)


def _lasso_space(trial: Any, context: Context) -> Params:
    if context.task == "regression":
        return log_range(trial, "alpha", 1e-4, 0.5)
    return log_range(trial, "C", 1e-2, 1e2) | class_weight(trial, context)


def _elastic_net_space(trial: Any, context: Context) -> Params:
    return _lasso_space(trial, context) | {"l1_ratio": trial.suggest_float("l1_ratio", 0.05, 0.95)}


def _lasso_starts(context: Context) -> list[Params]:
    return [{"alpha": 0.03}, {"alpha": 3e-4}] if context.task == "regression" else [{"C": 0.1}, {"C": 10.0}]


def _probit(context: Context) -> Any:
    from automl_bench_plugins.estimators.probit import Probit

    return Probit()


def _sgd(context: Context) -> Any:
    from automl_bench_plugins.estimators.descent import GradientDescent

    regression = context.task == "regression"
    return GradientDescent(regression, learning_rate=0.02 if regression else 0.2, random_state=context.seed)


def _sgd_space(trial: Any, context: Context) -> Params:
    return (
        log_range(trial, "learning_rate", 1e-3, 1.0)
        | choice(trial, "batch_size", 32, 128, "full")
        | log_range(trial, "alpha", 1e-6, 0.3)
        | class_weight(trial, context)
    )


def _spline_linear(context: Context) -> Any:
    from automl_bench_plugins.estimators.splines import SplineLinear

    return SplineLinear(context.task == "regression", context.positions("number"))


def _spline_space(trial: Any, context: Context) -> Params:
    smoothness = log_range(trial, "alpha", 0.03, 300.0) | log_range(trial, "pieces", 2, 32)
    return smoothness | class_weight(trial, context)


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
        tries=FOR_LINEAR,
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
        tries=FOR_LINEAR,
        complexity="C",
        plain=lambda estimator: estimator.plain(),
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
    Model(
        "probit",
        CLASSIFICATION,
        _probit,
        _ridge_space,
        starts=[{"alpha": 3.0}, {"alpha": 100.0}],
        complexity="alpha",
        cost=lambda context: 2 * _outputs(context) * (_solve_cost(context) + 3e-7 * context.rows),
        priority=0.1,
        description="Probit regression by maximum likelihood; one-vs-rest with several classes",
    ),
    Model(
        "sgd",
        ALL_TASKS,
        _sgd,
        _sgd_space,
        starts=[
            {"learning_rate": 0.5, "batch_size": "full", "alpha": 1e-3},
            {"learning_rate": 1.0, "batch_size": 32, "alpha": 1e-6},
            {"learning_rate": 0.05, "batch_size": 128, "alpha": 0.02},
        ],
        scale_target=True,
        steps=Steps("epochs", limit=200, patience=12),
        cost=lambda context: 0.01 + context.rows * (3e-5 + 2e-7 * context.features),
        priority=0.1,
        description='A linear or logistic model by gradient descent; batch_size = "full" uses all rows',
    ),
    Model(
        "spline_linear",
        ALL_TASKS,
        _spline_linear,
        _spline_space,
        starts=[{"alpha": 0.3, "pieces": 5}, {"alpha": 20.0, "pieces": 12}, {"alpha": 2.0, "pieces": 24}],
        tries=FOR_LINEAR,
        complexity="alpha",
        max_rows=100_000,
        cost=lambda context: 3 * (_solve_cost if context.task == "regression" else _descent_cost)(context),
        description="Ridge or logistic regression on piecewise-linear splines of the numbers",
    ),
]
