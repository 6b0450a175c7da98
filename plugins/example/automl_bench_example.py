"""A plugin of each kind. Installing this package is enough for automl-bench to find them."""

from optuna.distributions import FloatDistribution
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import cohen_kappa_score
from sklearn.preprocessing import PowerTransformer

from automl_bench import Dataset, Metric, Model, Preprocessor, hookimpl


@hookimpl
def automl_bench_models():
    yield Model(
        name="lda",
        tasks={"binary", "multiclass"},
        build=lambda context: LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
        space={"shrinkage": FloatDistribution(1e-4, 1.0, log=True)},
        description="Linear discriminant analysis with a shrunken covariance",
    )


@hookimpl
def automl_bench_preprocessors():
    yield Preprocessor(
        name="scale_power",
        stage="scale",
        build=lambda context: PowerTransformer(),
        description="The Yeo-Johnson transform, which evens out skewed columns",
    )


@hookimpl
def automl_bench_metrics():
    yield Metric(
        name="cohen_kappa",
        tasks={"binary", "multiclass"},
        score=cohen_kappa_score,
        bounds=(-1, 1),
        description="Agreement with the targets beyond chance",
    )


@hookimpl
def automl_bench_datasets():
    yield Dataset(
        name="breast_cancer",
        load=lambda: load_breast_cancer(as_frame=True).frame,
        target="target",
        description="Benign or malignant, from 30 measurements of 569 tumours",
        credit="Wolberg, Street and Mangasarian, University of Wisconsin, as shipped with scikit-learn",
    )
