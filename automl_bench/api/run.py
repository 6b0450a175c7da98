"""A run, finished or not."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle
import numpy as np
import pandas as pd

from automl_bench.analysis.result import Result
from automl_bench.contract import InputError, JobError, Metric, unknown
from automl_bench.contract.messages import tell
from automl_bench.data.new_rows import Origin
from automl_bench.diagnostics.explain import diagnose
from automl_bench.diagnostics.permutation import run_importances
from automl_bench.ensemble.refit import Refitter, is_cached, load_predictor
from automl_bench.evaluation.candidates import make_candidates
from automl_bench.registry import Registry, load_registry
from automl_bench.report import documents, pages
from automl_bench.report.files import PAGE, PICKLE, Output
from automl_bench.report.messages import showing_notes
from automl_bench.report.progress import watch
from automl_bench.report.verdict import verdict
from automl_bench.runs.create import file_stamp
from automl_bench.runs.objects import load_objects, name_objects, registry_with, save_objects
from automl_bench.runs.resume import changed_models, extend, extended_settings, plugin_files
from automl_bench.runs.runner import REPORT, finish_run, open_results
from automl_bench.search.deadline import fit_timeout
from automl_bench.search.optuna_trials import as_study
from automl_bench.store.database import Store
from automl_bench.system.paths import expand_home
from automl_bench.workers.pool import open_pool

if TYPE_CHECKING:
    import optuna

    from automl_bench.api.model import FittedModel

IMPORTANCE_SECONDS = 5


def open_run(folder: str | Path, plugin: Sequence[str | Path] = ()) -> Run:
    """A stored run. `plugin` files are needed to score it with a metric of theirs, or if they have moved.

    >>> open_run("reports/titanic-20270102-120000").leaderboard(metric="accuracy")  # doctest: +SKIP
    """
    files = [str(file) for file in plugin]
    return Run(Store(folder), load_registry(files) if files else None, files)


def _reopen(folder: Path, metrics: bytes) -> Run:
    try:
        return Run(Store(folder), Registry([*load_registry().entries, *cloudpickle.loads(metrics)]))
    except InputError as error:
        advice = "A pickled run needs its folder; export() saves a model that does not"
        raise InputError(f"{error}. {advice}") from None


class Run:
    """Where a run has several data sets, `dataset=` says which one is meant."""

    def __init__(self, store: Store, registry: Registry | None = None, plugin: Sequence[str] = ()) -> None:
        self._store, self._registry, self._plugin = store, registry, plugin
        self._models: dict[tuple[int, str], FittedModel] = {}

    def __repr__(self) -> str:
        return f"<Run {self.folder}>"

    def __reduce__(self) -> tuple:
        """A pickle points to the folder, and carries the metrics that were not installed."""
        metrics = self._registry.of_kind("metric").values() if self._registry else ()
        installed = load_registry().of_kind("metric").values()
        custom = [entry for entry in metrics if entry not in installed]
        return _reopen, (self.folder, cloudpickle.dumps(custom))

    def _repr_html_(self) -> str:
        return pages.notebook_html(self.results)

    @property
    def folder(self) -> Path:
        return self._store.folder

    def output(self, path: str | Path, suffixes: tuple[str, ...], *inputs: Any) -> Output:
        """A checked output path. It must not be one of the run's input files, even one that has since moved."""
        sources, stamp = [*inputs], file_stamp(expand_home(path))
        for result in self.results:
            file, trained = result.record.file, result.record.file_stamp
            sources += [file, result.dataset.settings.test, *result.dataset.settings.data]
            # A file of the same size counts as the training file if its name or modification time matches too.
            if file and stamp and trained and stamp[0] == trained[0]:
                sources += [path] * (Path(file).name == Path(path).name or stamp[1] == trained[1])
        return Output.checked(path, suffixes, sources)

    @cached_property
    def results(self) -> list[Result]:
        return open_results(self._store, self._registry)

    def result(self, dataset: str | None = None) -> Result:
        by_name = {result.record.name: result for result in self.results}
        if dataset is None and len(by_name) > 1:
            raise InputError(f"The run has several data sets. Name one with --dataset: {', '.join(by_name)}")
        if dataset is not None and dataset not in by_name:
            raise unknown("data set", dataset, by_name)
        result = by_name[dataset] if dataset else self.results[0]
        if result.record.error:
            raise InputError(f"{result.record.name} could not be used: {result.record.error}")
        return result

    def to_dict(self, metric: str | Sequence[str] | None = None) -> dict[str, Any]:
        """What `--format json` prints."""
        return documents.run_document(self.folder, self.results, documents.metric_list(metric))

    def leaderboard(
        self, metric: Metric | str | Sequence[str] | None = None, dataset: str | None = None
    ) -> pd.DataFrame:
        """Best first, under the tuned metric or any other. Further metrics each add a column."""
        records = documents.leaderboard_records(self._results_of(dataset), documents.metric_list(metric))
        return pd.DataFrame(records)

    def expected(self, dataset: str | None = None) -> dict[str, float] | None:
        """What `predict` should score on new rows: `score`, `low` and `high`."""
        estimate = self.result(dataset).leaderboard().expected
        return asdict(estimate) if estimate else None

    def verdict(self, dataset: str | None = None) -> str:
        result = self.result(dataset)
        return " ".join(verdict(result, result.leaderboard()))

    def ranking(self, metric: str | None = None) -> pd.DataFrame:
        """Models across the run's data sets."""
        return pd.DataFrame(self.to_dict(metric).get("ranking", []))

    def trials(self, dataset: str | None = None, *, folds: bool = False) -> pd.DataFrame:
        """One row per trial or, with `folds`, per trial and fold."""
        return pd.DataFrame(documents.trial_records(self._results_of(dataset), folds))

    def study(self, model: str, dataset: str | None = None) -> optuna.Study:
        """A model's trials as an in-memory Optuna study, for Optuna's own plots and analyses."""
        result = self.result(dataset)
        if model not in (names := [record.name for record in result.record.models]):
            raise unknown("model", model, names)
        return as_study(model, result.dataset.trials_of(model), result.leaderboard().greater_is_better)

    def out_of_fold(self, model: str | None = None, dataset: str | None = None) -> pd.DataFrame:
        """The best trial's prediction for each `row` of the table, from the `fold` that left it out."""
        from automl_bench.api.model import by_sorted_label

        result = self.result(dataset)
        problem, folds, best = result.dataset.problem, result.dataset.folds, result.best(model)
        rows, output = folds.rows, result.dataset.predictions(best.key)
        fold = np.repeat(np.arange(len(folds)), folds.sizes)
        frame = pd.DataFrame({"row": problem.rows[rows], "repeat": folds.repeat[fold], "fold": fold})
        if problem.classes:
            labels = pd.Series(problem.classes).to_numpy()
            frame["actual"] = labels[problem.y[rows]]
            frame["prediction"] = labels[result.labels(best)]
            frame = frame.join(by_sorted_label(output, problem.classes).add_prefix("proba_"))
        else:
            frame = frame.assign(actual=problem.y[rows], prediction=output)
        return frame.sort_values(["repeat", "row"], ignore_index=True)

    def importances(self, dataset: str | None = None, *, trusted: bool = True) -> pd.DataFrame:
        """The chosen model's permutation importances, by the table's own columns.

        If they were not stored, they are measured now: unless the run is `trusted`, without its pickles or files.
        """
        result = self.result(dataset)
        if (found := result.dataset.importances) is None:
            with self._refitter(result, trusted) as refitter:
                try:
                    found = run_importances(refitter, result.best(), IMPORTANCE_SECONDS)
                except JobError as error:
                    failed = f"{result.best().model} failed while its importances were measured"
                    raise InputError(f"{failed}: {error}") from None
        return documents.importance_frame(found)

    def estimator(self, model: str | None = None, dataset: str | None = None) -> FittedModel:
        """The best model, or the row named, as a fitted scikit-learn estimator that takes the raw table."""
        from automl_bench.api.model import FittedClassifier, FittedRegressor

        result = self.result(dataset)
        stored, best = result.dataset, result.best(model)
        if (key := (result.record.id, best.model)) not in self._models:
            for name in changed_models(stored, {name for name, _ in best.weights}, self._plugin):
                change = f"The code or a library of {name} has changed since it was scored"
                risk = "so it may no longer predict as its scores say"
                tell(warnings=[f"{change}, {risk}: resume the run to score it again."])
            with contextlib.nullcontext() if is_cached(stored, best) else self._refitter(result) as refitter:
                predictor = load_predictor(stored, best, refitter).load()
            kind = FittedClassifier if stored.signature.classes else FittedRegressor
            origin = Origin.of(summary) if (summary := stored.summary) else Origin()
            self._models[key] = kind(stored.profiled_signature, origin, predictor, result.threshold(best))
        return self._models[key]

    def predictions(
        self,
        rows: Any,
        model: str | None = None,
        dataset: str | None = None,
        *,
        verbose: bool = False,
        **options: Any,
    ) -> pd.DataFrame:
        """What `automl-bench predict` writes. Its flags are keywords, such as `proba`, `keep` and `force`."""
        with showing_notes(verbose):
            return self.estimator(model, dataset).predictions(rows, **options)

    def predict(
        self, rows: Any, model: str | None = None, dataset: str | None = None, **options: Any
    ) -> pd.Series:
        """One of the user's own labels, or a value, for each row of a DataFrame or file."""
        return self.predictions(rows, model, dataset, **options)["prediction"]

    def predict_proba(
        self, rows: Any, model: str | None = None, dataset: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """One column per label, sorted."""
        labels = sorted(self.result(dataset).dataset.signature.classes)
        frame = self.predictions(rows, model, dataset, proba=True, **options)
        return frame.iloc[:, -len(labels) :].set_axis(labels, axis=1)

    def export(self, path: str | Path, model: str | None = None, dataset: str | None = None) -> Path:
        """Save `estimator()` in a file that `pickle.load` and `joblib.load` read."""
        from automl_bench.api.model_checks import holds_rows

        output, stored = self.output(path, PICKLE), self.result(dataset).dataset
        estimator, sizes = self.estimator(model, dataset), {stored.record.rows, *map(len, stored.folds.train)}
        fitted = {key: fold_model for key, _, fold_model in estimator.predictor.models}  # one for each trial
        holding = {key[0] for key in fitted if holds_rows(fitted[key], {*sizes, stored.trials[key].rows})}
        if names := " and ".join(sorted(holding)):
            reason = f"holds training rows as numbers, because {names} cannot predict without them"
            advice = "share it as you would the table, or pick another --model"
            tell(warnings=[f"{output.path} {reason}: {advice}."])
        output.write(cloudpickle.dumps(estimator))
        return output.path

    def report(self, path: str | Path | None = None, full: bool = False) -> Path:
        """Write the HTML report. `full` adds the views that need new fits."""
        output = self.output(path or self.folder / REPORT, PAGE)
        pages.write_report(self.results, output, diagnose, full=full)
        return output.path

    def figure(self, name: str, dataset: str | None = None, full: bool = False) -> Any:
        """One of the report's charts as a Plotly figure. An unknown name lists them."""
        from plotly.graph_objects import Figure

        if dataset is None and len(self.results) > 1:
            figures = pages.suite_figures(self.results)
        else:
            figures = pages.figures(self.result(dataset), diagnose(self.result(dataset), full))
        if name not in figures:
            raise unknown("figure", name, figures)
        return Figure(figures[name])

    def resume(self, *, verbose: bool | None = None, started: float | None = None, **settings: Any) -> Run:
        """Complete the run, or extend it: `time=` more seconds, `trials=` in all, further `models=`, `restart=`.

        The time counts from `started`, a reading of `time.monotonic()`, or else from now.
        """
        started = started or time.monotonic()
        options = {key: value for key, value in settings.items() if value is not None}
        client = None if isinstance(options.get("scheduler", ""), str) else options.pop("scheduler")
        with self._store.writing(), watch(verbose) as show:
            given = name_objects(options)
            objects = [*load_objects(self.folder), *given]
            extended = extended_settings(self._store, options)
            self._registry = registry_with(extended.plugin, objects)
            extend(self._store, extended, options, self._registry, {plugin.name for plugin in given})
            save_objects(self.folder, objects)
            vars(self).pop("results", None)
            self._models.clear()
            finish_run(self._store, self._registry, show, client, {0: time.monotonic() - started})
        return self

    def _results_of(self, dataset: str | None) -> list[Result]:
        return [self.result(dataset)] if dataset else self.results

    @contextlib.contextmanager
    def _refitter(self, result: Result, trusted: bool = True) -> Iterator[Refitter]:
        """Workers for fitting again. For a `trusted` run, this runs the plugin files that it names."""
        dataset, settings = result.dataset, result.dataset.settings
        if trusted:
            files = plugin_files(settings.plugin, self._plugin)
            result.registry = registry_with(files, load_objects(self.folder))
        else:  # only the models that must be fitted need be installed
            needed = {name for name, _ in result.best().weights}
            variants = {name: variant for name, variant in settings.model.items() if name in needed}
            settings = replace(settings, models=tuple(needed), exclude=(), model=variants)
        candidates = make_candidates(result.registry, settings, dataset.signature.task)
        with open_pool(settings.workers, settings.memory_bytes()) as pool:
            pool.share(cache := result.fold_cache())
            yield Refitter(dataset, candidates, pool, fit_timeout(dataset, cache), trusted)
