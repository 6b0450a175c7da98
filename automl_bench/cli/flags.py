"""Command-line flags, made from the settings classes."""

import argparse
import csv
import dataclasses
import typing
from collections.abc import Collection
from typing import Any

FORMATS = ("table", "json", "csv", "markdown", "latex")


def add_settings(parser: argparse.ArgumentParser, kind: type, only: Collection[str] | None = None) -> None:
    """Add a flag for each field of `kind`, grouped by the class that declares it."""
    fields = {field.name: field for field in dataclasses.fields(kind)}
    hints = typing.get_type_hints(kind)
    for owner in kind.__mro__[:-1]:
        group = parser.add_argument_group(owner.__doc__)
        for name in owner.__annotations__:
            if fields[name].metadata["help"] and (only is None or name in only):
                _add_flag(group, fields[name], hints[name])


def given(args: argparse.Namespace, kind: type) -> dict[str, Any]:
    """The settings of `kind` that the user typed, as keyword arguments."""
    names = [field.name for field in dataclasses.fields(kind) if field.metadata["help"]]
    return {name: getattr(args, name) for name in names if getattr(args, name, None) is not None}


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="table", help="how to print the result")


def add_plugin(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin", action="append", default=[], metavar="FILE.py", help="load a plugin file; repeatable"
    )


def add_run(parser: argparse.ArgumentParser, *, model: bool = False) -> None:
    """The arguments of a command that reads a stored run."""
    parser.add_argument("run", metavar="RUN", help="a run's folder")
    add_plugin(parser)
    if model:
        parser.add_argument("--model", metavar="NAME", help="a row of the leaderboard (default: the best)")
        parser.add_argument("--dataset", metavar="NAME", help="which data set, if the run has several")


def comma_list(text: str) -> list[str]:
    """Split at commas; a name that holds one is written in double quotes."""
    return [name.strip() for row in csv.reader([text], skipinitialspace=True) for name in row if name.strip()]


class _KeyValue(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, text: Any, option_string: str | None = None) -> None:
        key, equals, value = text.rpartition("=")
        if not equals:
            parser.error(f"{option_string} takes {self.metavar}, not {text!r}")
        setattr(namespace, self.dest, {**(getattr(namespace, self.dest) or {}), key: value})


def _add_flag(group: Any, field: Any, hint: Any) -> None:
    flag = field.name.replace("_", "-")
    common = {"dest": field.name, "help": field.metadata["help"].replace("%", "%%"), "default": None}
    if hint is bool:
        on = field.default_factory()
        group.add_argument(
            f"--no-{flag}" if on else f"--{flag}", action="store_const", const=not on, **common
        )
        return
    if hint == bool | None:
        group.add_argument(f"--{flag}", action=argparse.BooleanOptionalAction, **common)
        return
    containers = {typing.get_origin(part) for part in (hint, *typing.get_args(hint))}
    if field.metadata["repeat"]:
        common["action"] = "append"
    elif typing.get_origin(hint) is dict:
        common["action"] = _KeyValue
    elif tuple in containers:
        common.update(action="extend", type=comma_list)
    group.add_argument(f"--{flag}", metavar=field.metadata["metavar"], **common)
