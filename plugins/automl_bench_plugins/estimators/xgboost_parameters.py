"""XGBoost's parameters: their names, and which of them have an effect on a fit.

XGBoost publishes no list, so both are read from the configuration of an untrained booster.
"""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

import xgboost

from automl_bench import InputError
from automl_bench_plugins.estimators.names import check_choice

# For each task, the objectives that predict values or probabilities. The first is the default.
OBJECTIVES = {
    "regression": (
        *("reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror", "reg:quantileerror"),
        *("reg:squaredlogerror", "reg:squaredlog1perror"),
        *("reg:logistic", "reg:gamma", "reg:tweedie", "count:poisson"),
    ),
    "binary": ("binary:logistic", "reg:logistic"),
    "multiclass": ("multi:softprob",),
}
# These appear in a booster's configuration, but are results of training and not parameters.
OUTPUTS = {"num_trees", "num_feature", "num_target", "updater_seq"}
# Parameters that depend on the target's units. If one is given, the target is not standardised.
IN_TARGET_UNITS = {
    *("alpha", "reg_alpha", "gamma", "min_split_loss", "max_delta_step"),
    *("base_score", "boost_from_average"),
}
# Arguments of `xgboost.train` and of its scikit-learn interface, which a booster itself never reads.
IGNORED = {
    "num_boost_round": "give it as 'n_estimators'",
    "early_stopping_rounds": "the run stops training by itself, unless n_estimators is fixed",
    "eval_metric": "the run's own metric scores the model",
}


def resolve(params: dict[str, Any], task: str) -> dict[str, Any]:
    """The parameters as a booster takes them, with the objective. One that does not suit the task is refused."""
    resolved = {"objective": OBJECTIVES[task][0]} | _formatted(params)
    check_choice("objective", resolved["objective"], OBJECTIVES[task])
    if task != "binary" and "scale_pos_weight" in resolved:
        raise InputError("The parameter 'scale_pos_weight' has an effect only with two classes")
    return resolved


def known_names(params: dict[str, Any], regression: bool) -> set[str]:
    """The names that a booster with these parameters reads. They depend on its kind and its objective."""
    advice = ". For a linear model, use elastic_net"  # "gblinear" would ignore the searched tree parameters
    check_choice("booster", params.get("booster") or "gbtree", ("gbtree", "dart"), advice)
    for name in params.keys() & IGNORED.keys():
        raise InputError(f"The parameter {name!r} would have no effect: {IGNORED[name]}")
    objective = params.get("objective") or OBJECTIVES["regression" if regression else "binary"][0]
    check_choice("objective", objective, dict.fromkeys(sum(OBJECTIVES.values(), ())))
    classes = {"num_class": 3} if objective in OBJECTIVES["multiclass"] else {}
    configuration = _configuration(classes | _formatted(params) | {"objective": objective})
    return configuration.keys() - OUTPUTS | {"verbosity"}  # a global setting, which no booster lists


@cache
def main_name(name: str) -> str:
    """One name that stands for a parameter and all its aliases.

    The aliases are the entries of the configuration that change when `name` goes from 0 to 1. That finds them
    all, because only numeric parameters have any.
    """
    try:
        zero, one = _configuration({name: 0}), _configuration({name: 1})
    except xgboost.core.XGBoostError:
        return name
    return min((other for other in zero if zero[other] != one.get(other)), default=name)


def _formatted(params: dict[str, Any]) -> dict[str, Any]:
    """Drop the parameters that are None, and write lists of constraints as the text that XGBoost parses."""
    formatted = {name: value for name, value in params.items() if value is not None}
    if isinstance(signs := formatted.get("monotone_constraints"), list):
        formatted["monotone_constraints"] = str(tuple(signs))
    if isinstance(groups := formatted.get("interaction_constraints"), list):
        formatted["interaction_constraints"] = json.dumps(groups)
    return formatted


def _configuration(params: dict[str, Any]) -> dict[str, str]:
    # The constructor would check constraints against data, which this booster lacks.
    booster = xgboost.Booster()
    with xgboost.config_context(verbosity=0):
        booster.set_param(params | {"num_feature": 1, "validate_parameters": False, "verbosity": 0})
        return dict(_parameters(json.loads(booster.save_config())))


def _parameters(section: Any) -> Iterator[tuple[str, str]]:
    """Parameters are in the sections, at any depth, whose names end in `_param`."""
    for name, part in section.items() if isinstance(section, dict) else enumerate(section):
        if str(name).endswith("_param"):
            yield from part.items()
        elif isinstance(part, dict | list):
            yield from _parameters(part)
