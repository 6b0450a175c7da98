"""Kernel machines. Their cost grows with the square of the rows or faster, so large tables are sampled."""

from typing import Any

from automl_bench import ALL_TASKS, Context, Model, Steps
from automl_bench_plugins.spaces import FOR_CURVED, SQUASHED, Params, choice, class_weight, log_range


def _svm(context: Context) -> Any:
    from automl_bench_plugins.estimators.kernels import SupportVectorClassifier, SupportVectorRegressor

    return SupportVectorRegressor() if context.task == "regression" else SupportVectorClassifier()


def _svm_space(trial: Any, context: Context) -> Params:
    default_gamma = 1 / max(context.features, 1)
    return (
        log_range(trial, "C", 0.1, 30.0 if context.task == "regression" else 300.0)
        | log_range(trial, "gamma", default_gamma / 30, default_gamma * 10)
        | (log_range(trial, "epsilon", 0.02, 0.5) if context.task == "regression" else {})
        | class_weight(trial, context)
    )


def _svm_starts(context: Context) -> list[Params]:
    epsilon = {"epsilon": 0.1} if context.task == "regression" else {}
    features = max(context.features, 1)
    return [{"C": C, "gamma": width / features, **epsilon} for C, width in ((10.0, 1.5), (20.0, 0.2))]


def _kernel_ridge(context: Context) -> Any:
    from automl_bench_plugins.estimators.kernels import AdaptiveKernelRidge

    return AdaptiveKernelRidge(context.task == "regression")


def _kernel_ridge_space(trial: Any) -> Params:
    return (
        log_range(trial, "alpha", 3e-4, 3.0)
        | log_range(trial, "bandwidth", 0.5, 8.0)
        | choice(trial, "exponent", 1.0, 1.4, 1.8)
        | choice(trial, "diagonal", False, True)
    )


MODELS = [
    Model(
        "svm",
        ALL_TASKS,
        _svm,
        _svm_space,
        starts=_svm_starts,
        preprocess=SQUASHED,
        scale_target=True,
        complexity="C",
        max_rows=12_000,
        cost=lambda context: 0.003 + context.rows**2 * (1e-8 + 2e-10 * context.features),
        priority=0.5,
        description="A support vector machine with a Gaussian kernel",
    ),
    Model(
        "kernel_ridge",
        ALL_TASKS,
        _kernel_ridge,
        _kernel_ridge_space,
        starts=[
            {"alpha": 0.02, "bandwidth": 1.5, "exponent": 1.4, "diagonal": False},
            {"alpha": 0.2, "bandwidth": 2.0, "exponent": 1.4, "diagonal": True},
            {"alpha": 0.001, "bandwidth": 2.0, "exponent": 1.8, "diagonal": True},
        ],
        preprocess=SQUASHED,
        scale_target=True,
        tries=FOR_CURVED,
        steps=Steps("n_steps", limit=5, patience=1),
        complexity="alpha",
        max_rows=6000,
        cost=lambda context: (
            0.01 + context.rows**2 * (4e-8 + 2e-11 * context.rows + 2e-10 * context.features)
        ),
        priority=1,
        description="Kernel ridge regression that learns which directions matter",
    ),
]
