"""The diagnostics of one data set of a run."""

from dataclasses import replace

import numpy as np

from automl_bench.analysis.result import Result
from automl_bench.contract import InputError
from automl_bench.contract.messages import tell
from automl_bench.data.problem import Column
from automl_bench.data.splits.folds import sample_rows
from automl_bench.diagnostics.maps import make_maps
from automl_bench.diagnostics.privacy import masked
from automl_bench.diagnostics.refits import fit_surface, learning_curve
from automl_bench.ensemble.refit import stored_spec
from automl_bench.evaluation.candidates import make_candidates
from automl_bench.selection.design import Design, make_design
from automl_bench.store.dataset import StoredDataset
from automl_bench.store.diagnostics import Diagnostics, Weights
from automl_bench.store.schema import ENSEMBLE, Trial
from automl_bench.workers.pool import open_pool

LINEAR_ROWS = 3000
LINEAR_COLUMNS = 40
LINEAR_LEVELS = 20


def diagnose(result: Result, full: bool = False) -> Diagnostics:
    """The coefficients of a plain linear model. `full` adds the slow diagnostics, which a finished run keeps."""
    from automl_bench.selection.linear import coefficients, l1_path

    dataset, diagnostics = result.dataset, Diagnostics()
    if not result.scored_rows:
        return diagnostics
    if full and (stored := Diagnostics.load(dataset.diagnostics_file)):
        return stored
    places = {importance.name: place for place, importance in enumerate(dataset.importances or ())}
    columns = dataset.signature.columns
    ranked = sorted(range(len(columns)), key=lambda at: places.get(columns[at].name, len(places)))
    if design := _design(dataset, [at for at in ranked if _is_plain(columns[at])]):
        diagnostics.coefficients = Weights(list(design.names), coefficients(design))
    if not full:
        return diagnostics
    if design:
        order = (path := l1_path(design)).entry_order()
        names = [design.names[at] for at in order]
        diagnostics.l1_path = Weights(names, path.weights[:, order], path.penalties)
    diagnostics.maps = make_maps(dataset.problem.features, dataset.problem)
    try:
        _refit_best(result, [at for at in ranked if columns[at].kind == "number"][:2], diagnostics)
    except InputError as error:
        diagnostics.error = str(error)
        tell(warnings=[f"The report has no learning curve or decision boundary: {error}."])
    if dataset.record.finished and not diagnostics.error:
        diagnostics.save(dataset.diagnostics_file)
    return diagnostics


def _design(dataset: StoredDataset, columns: list[int]) -> Design | None:
    problem = dataset.problem.take(sample_rows(np.arange(dataset.record.rows), LINEAR_ROWS, None))
    if not columns or len(np.unique(problem.y)) < max(2, len(problem.classes)):
        return None
    features = masked(problem.features.select(columns[:LINEAR_COLUMNS]), dataset.summary)
    design = make_design(replace(problem, features=features), ())
    return design if design.names else None


def _is_plain(column: Column) -> bool:
    """Other columns reach a model as derived features, and a weight on one of those would explain nothing."""
    return column.kind in ("number", "boolean", "category") and len(column.levels) <= LINEAR_LEVELS


def _refit_best(result: Result, plane: list[int], diagnostics: Diagnostics) -> None:
    """Add the best single model's learning curve, and its surface over the two columns of `plane`."""
    dataset, settings = result.dataset, result.dataset.settings
    diagnostics.model = next(row.model for row in result.scored_rows if row.model != ENSEMBLE)
    trial = result.best(diagnostics.model)
    assert isinstance(trial, Trial)
    one_model = replace(settings, models=(diagnostics.model,), exclude=())
    candidate = make_candidates(result.registry, one_model, dataset.signature.task)[-1]
    spec, cache = stored_spec(dataset, candidate, trial, trusted=False), result.fold_cache()
    with open_pool(settings.workers, settings.memory_bytes()) as pool:
        diagnostics.learning_curve = learning_curve(pool, cache, spec, trial)
        if len(plane) == 2:
            pipeline = tuple(step for step in spec.pipeline if step.preprocessor.stage != "select")
            problem = cache.narrowed(plane).problem
            diagnostics.surface = fit_surface(pool, problem, cache.scorer, replace(spec, pipeline=pipeline))
