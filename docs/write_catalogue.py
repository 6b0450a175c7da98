"""Write docs/catalogue.md from the registry: `python docs/write_catalogue.py`."""

from pathlib import Path

from automl_bench import ALL_TASKS, CLASSIFICATION, Context
from automl_bench.authoring.corners import corners
from automl_bench.contract import STAGES
from automl_bench.registry import load_registry
from automl_bench.report.escaping import markdown

PAGE = """\
# Catalogue

Generated from the registry by `python docs/write_catalogue.py`. `automl-bench plugins` lists what you have installed,
and the [plugin guide](plugins.md) shows how to add to it.

## Models

Trial 0 uses a model's defaults. A parameter in *italics* is the number of steps, which early stopping chooses unless
you fix or tune it. [Tuning against defaults](../reports/tuning.md) shows what the search gains.

{models}

- Classifiers that can weight their classes also search `class_weight` under {balanced}.
- Models that are sensitive to the target's scale fit a standardised target, so `lasso`'s `alpha` and `svm`'s `epsilon`
  are in standard deviations.
- `logistic` takes `C`, `l1_ratio` and `one_vs_rest` on every scikit-learn version. `solver = "liblinear"` gives
  textbook one-vs-rest results, in which the intercept is penalised too.
- `sgd` caps each step at two over the batch's curvature, so no learning rate diverges.
- `catboost` is the extra `automl-bench[catboost]`. It one-hot encodes categories, and uses no target statistics.

## Preprocessors

`--preprocess` fixes a stage with one name, searches it with several, and turns it off with `no_STAGE`. **Bold** names
are the defaults. A preprocessor's parameter is written `NAME.parameter`.

{preprocessors}

## Metrics

Each agrees with scikit-learn's, with and without `--weight`. In a binary task they describe the `--positive` class.
With more classes, ranking metrics, `precision`, `recall` and `f1` are the unweighted mean over the classes present in
the fold. A fold on which a metric is undefined is left out of the mean. Unlike scikit-learn's, `mape` is undefined
for a target of zero.

{metrics}

## Data sets

{datasets}
"""


def page() -> str:
    built_in = [entry for entry in load_registry().entries if entry.source == "automl-bench"]
    models, preprocessors, metrics, datasets = (
        [entry.plugin for entry in built_in if entry.kind == kind]
        for kind in ("model", "preprocessor", "metric", "dataset")
    )
    preprocessors.sort(key=lambda preprocessor: STAGES.index(preprocessor.stage))
    return PAGE.format(
        models=_table(map(_model, sorted(models, key=lambda model: model.name))),
        balanced=_names(metric.name for metric in metrics if metric.rewards_balance),
        preprocessors=_table(map(_preprocessor, preprocessors)),
        metrics=_table(map(_metric, metrics)),
        datasets=_table(map(_dataset, datasets)),
    )


def _model(model) -> dict[str, str]:
    steps = [f"*`{model.steps.parameter}`*"] if model.steps else []
    return {
        "Name": f"`{model.name}`",
        "Tasks": _tasks(model),
        "What it is": markdown(model.description),
        "Tuned": ", ".join(filter(None, [_tuned(model), *steps])),
        "Default preprocessing": _names(model.preprocess),
        "Also tries": _names(model.tries),
        "Max rows": f"{model.max_rows:,}" if model.max_rows else "",
    }


def _preprocessor(preprocessor) -> dict[str, str]:
    return {
        "Name": ("**`{}`**" if preprocessor.default else "`{}`").format(preprocessor.name),
        "Stage": preprocessor.stage,
        "What it does": markdown(preprocessor.description),
        "Tuned": _tuned(preprocessor),
    }


def _metric(metric) -> dict[str, str]:
    return {
        "Name": f"`{metric.name}`",
        "Tasks": _tasks(metric),
        "Better": "higher" if metric.greater_is_better else "lower",
        "What it is": markdown(metric.description),
        "Default for": ", ".join(sorted(metric.default_for)),
    }


def _dataset(dataset) -> dict[str, str]:
    return {
        "Name": f"`{dataset.name}`",
        "What it is": markdown(dataset.description),
        "Credit": markdown(dataset.credit),
    }


def _tuned(plugin) -> str:
    contexts = [Context(task, rows=1000, features=20) for task in sorted(plugin.tasks)]
    return _names(
        name for context in contexts for params in corners(plugin.space, context) for name in params
    )


def _tasks(plugin) -> str:
    tasks = frozenset(plugin.tasks)
    return {ALL_TASKS: "all", CLASSIFICATION: "classification"}.get(tasks, ", ".join(sorted(tasks)))


def _names(names) -> str:
    return ", ".join(f"`{name}`" for name in dict.fromkeys(names))


def _table(records) -> str:
    records = list(records)
    rows = [records[0], ["---"] * len(records[0]), *(record.values() for record in records)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    Path(__file__).with_name("catalogue.md").write_text(page(), encoding="utf-8")
