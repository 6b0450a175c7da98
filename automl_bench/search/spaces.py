"""Drawing one point from a plugin's search space."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from automl_bench.contract import Context, InputError, Params, Space


def draw(space: Space, trial: Any, context: Context) -> Params:
    """One point of a space, in either of its forms."""
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if not isinstance(space, Mapping):
        takes_context = len(inspect.signature(space).parameters) > 1
        return dict(space(trial, context) if takes_context else space(trial))
    params = {}
    for name, own in sorted(space.items()):  # a saved config may list them in another order
        if isinstance(own, CategoricalDistribution | list | tuple):
            choices = list(own.choices if isinstance(own, CategoricalDistribution) else own)
            # Optuna stores only plain values, so anything else, such as a tuple, is drawn by its description.
            plain = all(choice is None or isinstance(choice, str | int | float) for choice in choices)
            names = (
                choices if plain else [f"{at}: {type(choice).__name__}" for at, choice in enumerate(choices)]
            )
            drawn = trial.suggest_categorical(name, names)
            params[name] = drawn if plain else choices[names.index(drawn)]
        elif isinstance(own, FloatDistribution | IntDistribution):
            suggest = trial.suggest_float if isinstance(own, FloatDistribution) else trial.suggest_int
            params[name] = suggest(name, own.low, own.high, step=own.step, log=own.log)
        else:
            raise InputError(f"space[{name!r}] must be an Optuna distribution or a list, not {own!r}")
    return params


@dataclass(frozen=True)
class Prefixed:
    """A trial that keeps a preprocessor's parameter names apart from the model's."""

    trial: Any
    prefix: str

    def __getattr__(self, attribute: str) -> Any:
        member = getattr(self.trial, attribute)
        if not attribute.startswith("suggest_"):
            return member
        return lambda name, *args, **kwargs: member(self.prefix + name, *args, **kwargs)
