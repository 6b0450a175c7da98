"""The built-in preprocessors, by stage. Each imports its transformer only when it is built."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from automl_bench import Context, Preprocessor, hookimpl
from automl_bench_plugins.optional import optional_preprocessors
from automl_bench_plugins.spaces import choice, log_range, sklearn_class

Builder = Callable[[Context], Any]

MINI_BATCH_ROWS = 10_000
IMPUTER_DONORS = 2_000


def _sklearn(path: str, **params: Any) -> Builder:
    """Return a builder for a scikit-learn transformer whose parameters do not depend on the context."""
    return lambda context: sklearn_class(path)(**params)


def _fill(strategy: str, **params: Any) -> Builder:
    return _sklearn("impute.SimpleImputer", strategy=strategy, keep_empty_features=True, **params)


def _date_parts(context: Context) -> Any:
    from automl_bench_plugins.estimators.encoders import DateParts

    return DateParts()


def _term_encoder(context: Context, text: bool = False) -> Any:
    from automl_bench_plugins.estimators.encoders import TermEncoder, TextEncoder

    return (TextEncoder if text else TermEncoder)(context.classes)


def _impute_median(context: Context) -> Any:
    from automl_bench_plugins.estimators.defaults import MedianImputer

    return MedianImputer()


def _impute_knn(context: Context) -> Any:
    from automl_bench_plugins.estimators.transformers import NeighbourImputer

    return NeighbourImputer(max_donors=IMPUTER_DONORS, random_state=context.seed)


def _impute_iterative(context: Context) -> Any:
    from automl_bench_plugins.estimators.versions import iterative_imputer

    return iterative_imputer(
        max_iter=5,
        n_nearest_features=20,
        initial_strategy="median",
        skip_complete=True,
        keep_empty_features=True,
        random_state=context.seed,
    )


def _target_encode(context: Context) -> Any:
    from sklearn.model_selection import KFold
    from sklearn.preprocessing import TargetEncoder

    folds = KFold(min(5, context.rows or 5), shuffle=True, random_state=context.seed)
    return TargetEncoder(target_type="continuous" if context.task == "regression" else "auto", cv=folds)


def _scale_standard(context: Context) -> Any:
    from automl_bench_plugins.estimators.defaults import BlockScaler

    return BlockScaler()


def _scale_mean_norm(context: Context) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, StandardScaler

    return make_pipeline(MinMaxScaler(), StandardScaler(with_std=False))


def _scale_quantile(context: Context) -> Any:
    from sklearn.preprocessing import QuantileTransformer

    quantiles = min(200, context.rows or 200)
    return QuantileTransformer(n_quantiles=quantiles, output_distribution="normal", random_state=context.seed)


def _scale_squash(context: Context) -> Any:
    from automl_bench_plugins.estimators.squash import Squash

    return Squash()


def _polynomial(context: Context) -> Any:
    from automl_bench_plugins.estimators.transformers import BoundedPolynomial

    return BoundedPolynomial(classes=context.task != "regression")


def _pca(context: Context) -> Any:
    return sklearn_class("decomposition.PCA")(n_components=0.95, random_state=context.seed)


def _kmeans(context: Context) -> Any:
    path = "cluster.MiniBatchKMeans" if context.rows > MINI_BATCH_ROWS else "cluster.KMeans"
    return sklearn_class(path)(n_clusters=min(8, context.rows or 8), random_state=context.seed)


def _in_stage(stage: str, name: str, build: Builder, description: str, **fields: Any) -> Preprocessor:
    return Preprocessor(name, stage, build, description=description, **fields)


_imputer = partial(_in_stage, "impute")
_encoder = partial(_in_stage, "encode")
_scaler = partial(_in_stage, "scale")
_expander = partial(_in_stage, "expand")
_default = partial(_in_stage, default=True)

PREPROCESSORS = [
    _default("date", "date_parts", _date_parts, "The month, the day of the month, the weekday, and any hour"),
    _default(
        "text",
        "text_terms",
        partial(_term_encoder, text=True),
        "The 24 commonest words, the length, and the frequency and cross-fitted effect of the words and the whole",
    ),
    _default(
        "high_cardinality", "category_terms", _term_encoder, "The value's frequency and cross-fitted effect"
    ),
    Preprocessor(
        "missing_indicator",
        "indicate",
        _sklearn("impute.MissingIndicator", error_on_new=False, sparse=False),
        appends=True,
        description="Adds a 0/1 column for each number column with missing values; combines with any imputer",
    ),
    _imputer("impute_mean", _fill("mean"), "Fills missing values with the column's mean"),
    _imputer("impute_median", _impute_median, "Fills missing values with the column's median", default=True),
    _imputer("impute_mode", _fill("most_frequent"), "Fills missing values with the most frequent value"),
    _imputer(
        "impute_knn",
        _impute_knn,
        f"Fills missing values from the nearest of up to {IMPUTER_DONORS:,} training rows",
        space=lambda trial: choice(trial, "n_neighbors", 3, 5, 15),
    ),
    _imputer(
        "impute_iterative",
        _impute_iterative,
        "Fills missing values by regressing each column on the others, in rounds",
    ),
    _encoder(
        "one_hot",
        _sklearn(
            "preprocessing.OneHotEncoder", handle_unknown="ignore", sparse_output=False, dtype="float32"
        ),
        'A 0/1 column for each level; one_hot.drop = "first" drops the first',
        default=True,
    ),
    _encoder(
        "ordinal",
        _fill("constant", fill_value=-1),
        "The level's number, in the user's order where one is given; -1 for a missing value",
    ),
    _encoder("target_encode", _target_encode, "The level's shrunken mean target, cross-fitted"),
    _scaler("scale_standard", _scale_standard, "Mean 0 and standard deviation 1", default=True),
    _scaler("scale_max_abs", _sklearn("preprocessing.MaxAbsScaler"), "Divides by the largest absolute value"),
    _scaler("scale_mean_norm", _scale_mean_norm, "Subtracts the mean and divides by the range"),
    _scaler("scale_min_max", _sklearn("preprocessing.MinMaxScaler"), "Maps the range to 0 to 1"),
    _scaler(
        "scale_robust",
        _sklearn("preprocessing.RobustScaler"),
        "Subtracts the median and divides by the interquartile range",
    ),
    _scaler("scale_quantile", _scale_quantile, "Maps ranks to a normal distribution"),
    _scaler("scale_squash", _scale_squash, "Pulls in long tails with asinh, then standardises"),
    _expander(
        "polynomial",
        _polynomial,
        "Adds at most 300 powers and products, of the features most related to the target",
        space=lambda trial: (
            {"degree": trial.suggest_int("degree", 2, 3)} | choice(trial, "interaction_only", False, True)
        ),
        appends=True,
    ),
    _expander(
        "spline",
        _sklearn("preprocessing.SplineTransformer", include_bias=False),
        "Replaces each number by a cubic B-spline basis",
        space=lambda trial: {"n_knots": trial.suggest_int("n_knots", 3, 8)},
        numbers_only=True,
    ),
    _expander(
        "pca",
        _pca,
        "The principal components that hold a share of the variance, by default 95%",
        space=lambda trial: choice(trial, "n_components", 0.7, 0.8, 0.9, 0.95, 0.99),
    ),
    _expander(
        "kmeans",
        _kmeans,
        f"Adds the distance to each cluster; in mini-batches over {MINI_BATCH_ROWS:,} rows",
        space=lambda trial, context: log_range(trial, "n_clusters", 2, min(48, context.rows // 4)),
        appends=True,
    ),
]


@hookimpl
def automl_bench_preprocessors() -> Iterator[Preprocessor]:
    yield from PREPROCESSORS
    yield from optional_preprocessors()
