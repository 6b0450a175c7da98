"""The measurements behind the report's deeper charts, as plain arrays. They are cached in a JSON file."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from automl_bench.store.database import to_json


@dataclass(frozen=True)
class Weights:
    """Of a linear model on standardised features: `values[feature, output]`, or one such for each L1 penalty."""

    features: list[str]
    values: np.ndarray
    penalties: np.ndarray | None = None


@dataclass(frozen=True)
class Surface:
    """What a model of one or two columns predicts at the points of `grid_over`."""

    model: str
    columns: list[str]
    prediction: np.ndarray
    linear: np.ndarray | None  # the weighted sums behind it, if the model has coefficients


@dataclass(frozen=True)
class Maps:
    """Some of a table's rows in two dimensions."""

    rows: list[int]
    pca: np.ndarray
    explained_variance: list[float]
    tsne: np.ndarray
    clusters: list[int] | None  # by k-means, if the table has no target


@dataclass
class Diagnostics:
    coefficients: Weights | None = None
    l1_path: Weights | None = None  # with the features in the order in which they leave zero
    model: str = ""  # the best single model, which the next three describe
    learning_curve: np.ndarray | None = None  # rows of training size, training score and validation score
    surface: Surface | None = None
    error: str | None = None  # why it could not be fitted
    maps: Maps | None = None

    @classmethod
    def load(cls, file: Path) -> "Diagnostics | None":
        with contextlib.suppress(OSError, msgspec.DecodeError):  # it is only a cache
            text = file.read_bytes()
            return msgspec.json.decode(text, type=cls, dec_hook=lambda _, values: np.array(values, float))
        return None

    def save(self, file: Path) -> None:
        with contextlib.suppress(OSError):
            file.write_text(to_json(self), encoding="utf-8")
