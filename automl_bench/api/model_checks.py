"""The checks that need the model itself: on new rows, and on whether an export would contain training rows."""

import io
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import cloudpickle
import numpy as np

from automl_bench.contract import InputError
from automl_bench.data import drift
from automl_bench.data.new_rows import NewRows
from automl_bench.data.wording import abridged, counted
from automl_bench.ensemble.predictor import Predictor
from automl_bench.evaluation.postprocessing import FoldModel
from automl_bench.store.snapshot import Signature

PROBED_ROWS = 100
PROBES = 8
MATTERS = 0.05  # a column matters above this share of the variance of the predictions
WELL_OUTSIDE = 0.25  # of the target's range
# Where scikit-learn's neighbours, kernels and Gaussian processes keep training rows.
_ROW_ATTRIBUTES = {"_fit_X", "support_vectors_", "X_fit_", "X_train_", "component_indices_"}


def refuse_unusable(rows: NewRows, signature: Signature, predictor: Predictor) -> None:
    """Raise if a column of the new rows is unusable and the model relies on it."""
    unusable = [at for at, finding in rows.findings.items() if finding.unusable]
    if unusable and _relies_on(unusable, rows, signature, predictor):
        found = " ".join(abridged([rows.findings[at].text for at in unusable], most=3))
        raise InputError(
            f"{found} The model relies on {'these columns' if unusable[1:] else 'that column'}: mend the new rows, "
            "or give --force (force=True) to predict all the same"
        )


def extrapolations(rows: NewRows, signature: Signature, output: np.ndarray) -> list[str]:
    """Warnings for the columns whose values carry predictions well past any target in training."""
    profile = signature.target.profile
    if signature.classes or not profile:
        return []
    margin = WELL_OUTSIDE * (profile.high - profile.low)
    beyond = np.flatnonzero((output < profile.low - margin) | (output > profile.high + margin))
    warnings = []
    for at, column in enumerate(signature.columns if len(beyond) else ()):
        far = beyond[drift.extrapolated(rows.features.values[beyond, at], column)]
        if len(far) and at not in rows.findings:
            where = f"in {counted(len(far), 'row')}, from data row {far[0] + 1:,}"
            finding = f"{column.name!r} is well outside its training range {where}"
            warnings.append(f"{finding}, and so is the prediction.")
    return abridged(warnings)


def holds_rows(model: FoldModel, sizes: Collection[int | None]) -> bool:
    """Whether a fitted model keeps rows that it was trained on, as numbers. `sizes` are how many those may be."""
    found = []

    class Searcher(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, np.ndarray):
                found.append(part.ndim == 2 and len(part) in sizes)
                return str, ()
            found.append(not _ROW_ATTRIBUTES.isdisjoint(getattr(part, "__dict__", ())))
            return super().reducer_override(part)

    Searcher(io.BytesIO()).dump((model.pipeline.steps, model.learner))
    return any(found)


def _relies_on(positions: list[int], rows: NewRows, signature: Signature, predictor: Predictor) -> bool:
    """Give the columns several typical values in each of some rows, and see how far the predictions move."""
    if any(signature.columns[at].kind == "text" for at in positions):  # an export has no typical text to try
        return True
    random, count = np.random.default_rng(0), len(rows.features.values)
    sample = random.choice(count, min(count, PROBED_ROWS), replace=False)
    probed = rows.features.take(np.repeat(sample, PROBES))
    values = probed.values.copy()
    for at in positions:
        profile = signature.columns[at].profile
        values[:, at] = drift.typical_values(profile, len(values), random) if profile else np.nan
    output = predictor.predict(replace(probed, values=values)).reshape(len(values) // PROBES, PROBES, -1)
    within_rows, total = output.var(axis=1, ddof=1).mean(axis=0).sum(), output.var(axis=(0, 1)).sum()
    return bool(within_rows > MATTERS * total + 1e-300)
