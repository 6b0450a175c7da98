"""Checks of parameters' names and values, whose errors say what to use instead."""

from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches

from automl_bench import InputError


def check_names(
    given: Iterable[str], existing: Iterable[str], known: Collection[str], main_name: Callable[[str], str]
) -> None:
    """Refuse a `given` name that is not `known`, or is an alias of an `existing` or earlier given parameter.

    The search and the leaderboard tell parameters apart by name, so with two names for one parameter, a value
    would be reported but not used. `main_name` maps all the aliases of a parameter to the same name.
    """
    names = {main_name(name): name for name in existing}
    for name in given:
        if (first := names.get(main_name(name), name)) != name:
            raise InputError(f"The parameter {name!r} is another name for {first!r}. Give it as {first!r}")
        if name not in known and name not in names.values():
            nearest = get_close_matches(name.lower(), {*known, *names.values()}, n=1)
            hint = "".join(f" Did you mean {names.get(main_name(near), near)!r}?" for near in nearest)
            choices = f" Choices include {', '.join(names.values())}"
            raise InputError(f"No parameter named {name!r} applies to this model.{hint or choices}")
        names[main_name(name)] = name


def check_choice(name: str, value: object, choices: Collection[str], advice: str = "") -> None:
    if value not in choices:
        raise InputError(f"{name}={value!r} cannot be used here. Choices: {', '.join(choices)}{advice}")
