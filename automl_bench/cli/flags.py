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
    about = "load a plugin file; repeatable"
    parser.add_argument("--plugin", action="append", default=[], metavar="FILE.py", help=about)


def add_list(parser: argparse.ArgumentParser, flag: str, metavar: str, help: str) -> None:
    """A flag that takes a comma-separated list, and may be repeated."""
    parser.add_argument(flag, action="extend", type=comma_list, default=[], metavar=metavar, help=help)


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
    options = {"dest": field.name, "help": field.metadata["help"].replace("%", "%%"), "default": None}
    containers = {typing.get_origin(part) for part in (hint, *typing.get_args(hint))}
    if hint is bool:
        on = field.default_factory()
        flag = f"no-{flag}" if on else flag
        options.update(action="store_const", const=not on)
    elif hint == bool | None:
        options["action"] = argparse.BooleanOptionalAction
    elif field.metadata["repeat"]:
        options["action"] = "append"
    elif typing.get_origin(hint) is dict:
        options["action"] = _KeyValue
    elif tuple in containers:
        options.update(action="extend", type=comma_list)
    if field.metadata["metavar"]:  # a switch has none
        options["metavar"] = field.metadata["metavar"]
    group.add_argument(f"--{flag}", **options)
