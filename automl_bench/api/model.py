"""A fitted row of the leaderboard, as a scikit-learn estimator that takes the raw table. All predicting is here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from automl_bench.api import model_checks
from automl_bench.contract import InputError
from automl_bench.contract.messages import tell
from automl_bench.data.columns.labels import sealed
from automl_bench.data.new_rows import Origin, read_new_rows
from automl_bench.ensemble.predictor import Predictor
from automl_bench.evaluation.scoring import decide
from automl_bench.settings.options import build
from automl_bench.settings.table import ReadSettings
from automl_bench.store.snapshot import Signature


@dataclass(eq=False, repr=False)
class FittedModel(BaseEstimator):
    """Already fitted, and never fitted again.

    Its methods take `force=True` to predict despite an unusable column, and the keywords for reading a file.
    """

    signature: Signature
    origin: Origin
    predictor: Predictor
    threshold: float = 0.5

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"{type(self).__name__}(target={self.signature.target.name!r})"

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> "FittedModel":
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Pickles get shared, so this one holds no readable text or category, and includes any plugin file's code."""
        columns = tuple(
            replace(column, levels=() if column.kind == "text" else sealed(column.levels))
            for column in self.signature.columns
        )
        signature = replace(self.signature, columns=columns)
        return {**vars(self), "signature": signature, "predictor": cloudpickle.dumps(self.predictor)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, predictor=cloudpickle.loads(state["predictor"]))

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([column.name for column in self.signature.columns], dtype=object)

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        raise InputError(
            "A run's model is already fitted, and scoring it on its own training rows would flatter it. To search "
            "and fit on other rows, use AutoClassifier or AutoRegressor; to keep it as it is inside a "
            "meta-estimator, wrap it in sklearn.frozen.FrozenEstimator"
        )

    def predict(self, X: Any, *, force: bool = False, **reading: Any) -> np.ndarray:
        return self._decided(self._output(X, (), force, reading)[1])

    def predictions(
        self, X: Any, *, proba: bool = False, keep: Sequence[str] = (), force: bool = False, **reading: Any
    ) -> pd.DataFrame:
        """The `keep` columns, `prediction`, and with `proba` a `proba_LABEL` column for each class."""
        if proba and not self.signature.classes:
            raise InputError("A regression model has no probabilities")
        kept, output = self._output(X, [keep] if isinstance(keep, str) else keep, force, reading)
        frame = pd.DataFrame({"prediction": self._decided(output)})
        if proba:
            frame = frame.join(by_sorted_label(output, self.signature.classes).add_prefix("proba_"))
        if clashes := sorted(set(kept) & set(frame)):
            raise InputError(f"--keep cannot copy {clashes[0]!r}: the output has a column of that name")
        frame = pd.concat([kept, frame], axis=1)
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def _output(
        self, X: Any, keep: Sequence[str], force: bool, reading: dict[str, Any]
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """The `keep` columns, and the predictor's values or probabilities."""
        signature, keep = self.signature, list(map(str, keep))
        rows = read_new_rows(X, signature.columns, self.origin, build(ReadSettings, reading), keep)
        kept = rows.table.frame[list(dict.fromkeys(map(rows.table.find, keep)))]
        if not force:
            model_checks.refuse_unusable(rows, signature, self.predictor)
        tell(rows.notes, rows.warnings)
        if not len(kept):
            return kept, np.empty((0, len(signature.classes)) if len(signature.classes) > 2 else 0)
        output = self.predictor.predict(rows.features)
        tell(warnings=model_checks.extrapolations(rows, signature, output))
        return kept, output

    def _decided(self, output: np.ndarray) -> np.ndarray:
        """The predictor's output as the user's own labels or values."""
        return self._labels[decide(output, self.threshold)] if self.signature.classes else output

    @property
    def _labels(self) -> np.ndarray:
        return pd.Series(self.signature.classes).to_numpy()


class FittedRegressor(RegressorMixin, FittedModel):
    pass


class FittedClassifier(ClassifierMixin, FittedModel):
    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self._labels)

    def predict_proba(self, X: Any, *, force: bool = False, **reading: Any) -> np.ndarray:
        return by_sorted_label(self._output(X, (), force, reading)[1], self.signature.classes).to_numpy()


def by_sorted_label(output: np.ndarray, classes: tuple) -> pd.DataFrame:
    columns = np.column_stack([1 - output, output]) if output.ndim == 1 else output
    return pd.DataFrame(columns, columns=list(classes)).sort_index(axis=1)
