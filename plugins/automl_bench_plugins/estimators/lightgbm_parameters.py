"""LightGBM's parameters: their names, and which of them have an effect on a fit."""

from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import lightgbm
import numpy as np

from automl_bench import InputError
from automl_bench_plugins.estimators.names import check_choice

# For each task, the objectives that predict values or probabilities. The first is the default.
OBJECTIVES = {
    "regression": (
        *("regression", "regression_l1", "huber", "fair", "quantile"),
        *("mape", "poisson", "gamma", "tweedie", "cross_entropy"),
    ),
    "binary": ("binary", "cross_entropy"),
    "multiclass": ("multiclass", "multiclassova"),
}
# Parameters that have no effect here, as glob patterns of their main names, keyed by the reason.
IGNORED = {
    "the run stops training by itself, unless n_estimators is fixed": "early_stopping_*",
    "the run's own metric scores the model": "*metric* eval_at auc_mu_weights multi_error_top_k",
    "the run reads the table": "data valid header *_column categorical_feature two_round *parser*",
    "the run saves the model": "config task input_model output_* save* snapshot_freq convert_* refit_*",
    "the run makes the predictions": "pred* *_predict",
    "it is for ranking": "lambdarank_* label_gain objective_seed bagging_by_query",
    "it is for several machines": "*machine* local_listen_port time_out pre_partition top_k",
}
# Parameters that only some objectives or boosting types read, keyed by those.
READ_BY = {
    "huber quantile": "alpha",
    "fair": "fair_c",
    "poisson": "poisson_max_delta_step",
    "tweedie": "tweedie_variance_power",
    "regression regression_l1 fair quantile mape": "reg_sqrt",
    "binary multiclassova": "sigmoid is_unbalance scale_pos_weight",
    "binary": "pos_bagging_fraction neg_bagging_fraction",
    "dart": "drop_rate max_drop skip_drop xgboost_dart_mode uniform_drop drop_seed",
    "goss": "top_rate other_rate",
}
# Parameters that depend on the target's units. If one is given, the target is not standardised.
IN_TARGET_UNITS = {
    *("lambda_l1", "min_gain_to_split", "max_delta_step", "reg_sqrt", "boost_from_average"),
    *("cegb_penalty_split", "cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"),
}


@cache
def main_names() -> dict[str, str]:
    """Map each name or alias of a parameter to its main name, under which LightGBM documents it."""
    aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    return {name: main for main, names in aliases.items() for name in names}


def main_name(name: str) -> str:
    return main_names().get(name, name)


def resolve(params: dict[str, Any], task: str) -> dict[str, Any]:
    """The parameters under their main names, with the objective. One that would be ignored is refused."""
    resolved = {main_name(name): value for name, value in params.items() if value is not None}
    boosting = str(resolved.get("boosting", "gbdt")).lower()
    advice = ". For a forest, use the model random_forest"  # "rf" would ignore the searched learning rate
    check_choice("boosting_type", boosting, ("gbdt", "gbrt", "dart", "goss"), advice)
    named = resolved.get("objective")
    objective = OBJECTIVES[task][0] if named is None else _objective(str(named), task)
    check_choice("objective", objective, OBJECTIVES[task])
    in_use = {objective, boosting, resolved.get("data_sample_strategy")}
    for name in params:
        _check_effect(name, in_use)
    return resolved | {"objective": objective, "boosting": boosting}


def _check_effect(name: str, in_use: set[Any]) -> None:
    for reason, patterns in IGNORED.items():
        if any(fnmatchcase(main_name(name), pattern) for pattern in patterns.split()):
            raise InputError(f"The parameter {name!r} would have no effect: {reason}")
    for readers, names in READ_BY.items():
        if main_name(name) in names.split() and in_use.isdisjoint(readers.split()):
            raise InputError(f"The parameter {name!r} has an effect only with {' or '.join(readers.split())}")


@cache
def _objective(name: str, task: str) -> str:
    """An objective's main name, such as regression_l1 for mae, as a booster on two rows reports it."""
    params = {"objective": name, "num_class": 3 if task == "multiclass" else 1, "verbosity": -1}
    try:
        booster = lightgbm.Booster(params, lightgbm.Dataset(np.eye(2), np.ones(2), params=params))
    except lightgbm.basic.LightGBMError:  # unknown, or for another task
        return name
    return booster.dump_model().get("objective", name).split()[0]
