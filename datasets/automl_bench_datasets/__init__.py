"""The built-in data sets. All work offline, and none imports a library until it is loaded."""

from collections.abc import Iterator

from automl_bench import Dataset, hookimpl
from automl_bench_datasets import classics, synthetic


@hookimpl
def automl_bench_datasets() -> Iterator[Dataset]:
    yield Dataset(
        "titanic",
        classics.titanic,
        "Survived",
        task="binary",
        description="Who survived, among 891 passengers",
        credit="Kaggle's Titanic training table, from Paul Hendricks's R package titanic 0.1.0 (CC0)",
    )
    yield Dataset(
        "diabetes",
        classics.diabetes,
        "target",
        task="regression",
        description="Progress of the disease after a year, in 442 patients",
        credit="Efron, Hastie, Johnstone and Tibshirani (2004), as shipped with scikit-learn",
    )
    yield Dataset(
        "iris",
        classics.iris,
        "species",
        task="multiclass",
        description="Three species, from four measurements of 150 flowers",
        credit="R. A. Fisher (1936), from Edgar Anderson's measurements, as shipped with scikit-learn",
    )
    yield Dataset(
        "wine",
        classics.wine,
        "target",
        task="multiclass",
        description="Three cultivars, from the chemistry of 178 wines",
        credit="M. Forina and others, through the UCI repository, as shipped with scikit-learn",
    )
    yield Dataset(
        "synthetic_classification",
        synthetic.classification,
        "target",
        description="Seeded classes; set rows, features, informative, noise, classes and seed",
    )
    yield Dataset(
        "synthetic_regression",
        synthetic.regression,
        "target",
        task="regression",
        description="A seeded linear target; set rows, features, informative, noise and seed",
    )
