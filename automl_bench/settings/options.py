"""Declaring a setting, and building validated settings from plain values."""

import dataclasses
import os
import re
import typing
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, TypeVar

import msgspec

from automl_bench.contract import InputError, unknown

T = TypeVar("T")
Names = tuple[str, ...]
Count = Annotated[int, msgspec.Meta(ge=1)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=1e9)]


def option(default: Any, metavar: str, help: str | None, *, repeat: bool = False) -> Any:
    """A setting. Without `help` it has no flag.

    On the command line a tuple is a comma-separated list (or, with `repeat`, a repeated flag), a dict is a
    repeated `KEY=VALUE`, and a bool is a switch: `--no-NAME` if it defaults to true.
    """
    metadata = {"metavar": metavar, "help": help, "repeat": repeat}
    return dataclasses.field(default_factory=lambda: default, metadata=metadata)


def build(kind: type[T], values: Mapping[str, Any]) -> T:
    """Validate `values` as the settings class `kind`. Errors name the key."""
    hints = typing.get_type_hints(kind)
    for key in values:
        if key not in hints:
            raise unknown("setting", key, hints)
    given = {key: _as_typed(value, hints[key]) for key, value in values.items() if value is not None}
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        problem, _, path = str(error).partition(" - at `$.")
        key = re.split(r"\W", path)[0]
        parts = typing.get_args(hints.get(key))
        allowed = [choice for part in parts for choice in typing.get_args(part) or [part]]
        if choices := [choice for choice in allowed if type(choice) is str]:
            raise unknown(key, values[key], choices) from None
        raise InputError(f"Bad setting {path.rstrip('`')} = {values.get(key)!r}: {problem}") from None


def _as_typed(value: Any, hint: Any) -> Any:
    """Convert what Python callers may pass: paths, NumPy scalars, numbers as names, or a string for a list."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, timedelta):
        value = f"{value / timedelta(days=1):.12g}d"
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str) and typing.get_origin(hint) is dict and "=" in value:
        return dict([value.rsplit("=", 1)])  # KEY=VALUE, as in the flag
    if isinstance(value, str) and any(typing.get_origin(part) is tuple for part in typing.get_args(hint)):
        return value.split(",")
    if isinstance(value, str) and re.fullmatch(r"\.\d+", value) and "float" in str(hint):
        return float(value)  # msgspec wants a digit before the point
    if hint == Names:
        if isinstance(value, Mapping):  # as COL=VALUE entries
            return [f"{key}={item}" for key, items in value.items() for item in _as_typed(items, Names)]
        if isinstance(value, str):
            return [name.strip() for name in value.split(",")]
        names = value if isinstance(value, list | tuple | set | range) else [value]
        return [str(name) for name in names]
    return str(value) if hint == str | None and isinstance(value, int | float) else value
