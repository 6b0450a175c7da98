"""The command line. Each command's module declares its flags and imports the heavy parts only when it runs."""

import argparse
import atexit
import contextlib
import faulthandler
import gc
import io
import os
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from automl_bench import InputError, __version__

STARTED = time.monotonic()  # `--time` counts from here

COMMANDS = {
    "run": "tune and compare models, print the leaderboard and write the report",
    "resume": "finish an interrupted run, or extend it",
    "leaderboard": "print a run's leaderboard again, under any metric",
    "trials": "list a run's trials and folds, or its failures with their tracebacks",
    "report": "write a run's HTML report again",
    "predict": "predict new rows with a run's model",
    "export": "save a run's model as a scikit-learn estimator",
    "describe": "show how a table is read, with summary statistics",
    "select": "find the fewest columns that predict well",
    "importance": "rank a table's columns",
    "plugins": "list the models, preprocessors, metrics and data sets",
    "check": "run the conformance checks on a plugin",
    "new-plugin": "write an installable plugin package",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if argv is None:  # the process is ours: spare it collections while libraries load, and the one at exit
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        with contextlib.suppress(OSError, RuntimeError):  # there may be no standard error
            faulthandler.enable()  # names a plugin whose library crashes as it loads
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        from automl_bench.report.escaping import printable

        print(f"automl-bench: error: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130


def _dispatch(argv: list[str]) -> int:
    parser = _Parser(prog="automl-bench", description="Tune and compare machine-learning models on a table.")
    parser.add_argument("--version", action="version", version=f"automl-bench {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:
            module = import_module(f"{__name__}.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(execute=module.execute)
    args = parser.parse_args(argv or ["--help"])
    return args.execute(args)
