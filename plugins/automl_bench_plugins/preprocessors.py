"""The built-in preprocessors, by stage. Each imports its transformer only when it is built."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from automl_bench import Context, Preprocessor, hookimpl

MINI_BATCH_ROWS = 10_000
IMPUTER_DONORS = 2_000


def _sklearn(path: str, **params: Any) -> Callable[[Context], Any]:
    """Builds a scikit-learn transformer that needs nothing from the context."""
    module, name = f"sklearn.{path}".rsplit(".", 1)
    return lambda context: getattr(import_module(module), name)(**params)


def _fill(strategy: str, **params: Any) -> Callable[[Context], Any]:
    return _sklearn("impute.SimpleImputer", strategy=strategy, keep_empty_features=True, **params)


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
    from sklearn.decomposition import PCA

    return PCA(n_components=0.95, random_state=context.seed)


def _kmeans(context: Context) -> Any:
    from sklearn.cluster import KMeans, MiniBatchKMeans

    kind = MiniBatchKMeans if context.rows > MINI_BATCH_ROWS else KMeans
    return kind(n_clusters=min(8, context.rows or 8), random_state=context.seed)


def _kmeans_space(trial: Any, context: Context) -> dict[str, Any]:
    return {"n_clusters": trial.suggest_int("n_clusters", 2, max(2, min(48, context.rows // 4)), log=True)}


PREPROCESSORS = [
    Preprocessor(
        "missing_indicator",
        "indicate",
        _sklearn("impute.MissingIndicator", error_on_new=False, sparse=False),
        appends=True,
        description="Adds a 0/1 column for each number column with gaps; combines with any imputer",
    ),
    Preprocessor("impute_mean", "impute", _fill("mean"), description="Fills gaps with the column's mean"),
    Preprocessor(
        "impute_median",
        "impute",
        _impute_median,
        default=True,
        description="Fills gaps with the column's median",
    ),
    Preprocessor(
        "impute_mode", "impute", _fill("most_frequent"), description="Fills gaps with the commonest value"
    ),
    Preprocessor(
        "impute_knn",
        "impute",
        _impute_knn,
        lambda trial: {"n_neighbors": trial.suggest_categorical("n_neighbors", [3, 5, 15])},
        description=f"Fills gaps from the nearest of up to {IMPUTER_DONORS:,} training rows",
    ),
    Preprocessor(
        "impute_iterative",
        "impute",
        _impute_iterative,
        description="Fills gaps by regressing each column on the others, in rounds",
    ),
    Preprocessor(
        "one_hot",
        "encode",
        _sklearn(
            "preprocessing.OneHotEncoder", handle_unknown="ignore", sparse_output=False, dtype="float32"
        ),
        default=True,
        description='A 0/1 column for each level; one_hot.drop = "first" drops the first',
    ),
    Preprocessor(
        "ordinal",
        "encode",
        _fill("constant", fill_value=-1),
        description="The level's number, in the user's order where one is given; -1 for a gap",
    ),
    Preprocessor(
        "target_encode",
        "encode",
        _target_encode,
        description="The level's shrunken mean target, cross-fitted",
    ),
    Preprocessor(
        "scale_standard",
        "scale",
        _scale_standard,
        default=True,
        description="Mean 0 and standard deviation 1",
    ),
    Preprocessor(
        "scale_max_abs",
        "scale",
        _sklearn("preprocessing.MaxAbsScaler"),
        description="Divides by the largest absolute value",
    ),
    Preprocessor(
        "scale_mean_norm",
        "scale",
        _scale_mean_norm,
        description="Subtracts the mean and divides by the range",
    ),
    Preprocessor(
        "scale_min_max",
        "scale",
        _sklearn("preprocessing.MinMaxScaler"),
        description="Maps the range to 0 to 1",
    ),
    Preprocessor(
        "scale_robust",
        "scale",
        _sklearn("preprocessing.RobustScaler"),
        description="Subtracts the median and divides by the interquartile range",
    ),
    Preprocessor(
        "scale_quantile", "scale", _scale_quantile, description="Maps ranks to a normal distribution"
    ),
    Preprocessor(
        "scale_squash",
        "scale",
        _scale_squash,
        description="Pulls in long tails with asinh, then standardises",
    ),
    Preprocessor(
        "polynomial",
        "expand",
        _polynomial,
        lambda trial: {
            "degree": trial.suggest_int("degree", 2, 3),
            "interaction_only": trial.suggest_categorical("interaction_only", [False, True]),
        },
        appends=True,
        description="Adds at most 300 powers and products, of the features most related to the target",
    ),
    Preprocessor(
        "spline",
        "expand",
        _sklearn("preprocessing.SplineTransformer", include_bias=False),
        lambda trial: {"n_knots": trial.suggest_int("n_knots", 3, 8)},
        numbers_only=True,
        description="Replaces each number by a cubic B-spline basis",
    ),
    Preprocessor(
        "pca",
        "expand",
        _pca,
        lambda trial: {
            "n_components": trial.suggest_categorical("n_components", [0.7, 0.8, 0.9, 0.95, 0.99])
        },
        description="The principal components that hold a share of the variance, by default 95%",
    ),
    Preprocessor(
        "kmeans",
        "expand",
        _kmeans,
        _kmeans_space,
        appends=True,
        description=f"Adds the distance to each cluster; in mini-batches over {MINI_BATCH_ROWS:,} rows",
    ),
]


@hookimpl
def automl_bench_preprocessors() -> Iterator[Preprocessor]:
    yield from PREPROCESSORS
