"""The command line. Each command's module declares its flags and imports the heavy parts only when it runs."""

import argparse
import atexit
import contextlib
import faulthandler
import gc
import os
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from automl_bench import __version__
from automl_bench.contract import InputError, JobError
from automl_bench.report.escaping import printable
from automl_bench.report.messages import showing_everything
from automl_bench.system.signals import unwind_on_signals
from automl_bench.system.streams import open_closed_streams, steady_output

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
    open_closed_streams()
    if argv is None:  # called as a program, so process-wide settings may be changed
        _leave_ascii_locale()
        gc.set_threshold(200_000)  # avoids garbage collections while libraries load
        atexit.register(gc.freeze)  # avoids the collection at exit
        with contextlib.suppress(OSError, RuntimeError):  # standard error may be no real file
            faulthandler.enable()  # names a plugin whose library crashes as it loads
    with unwind_on_signals(), steady_output():
        try:
            try:
                return _dispatch(list(sys.argv[1:] if argv is None else argv))
            finally:
                sys.stdout.flush()  # while a full disk can still be reported
        except (InputError, OSError) as error:
            return _fail(_explained(error))
        except JobError as error:
            return _fail(f"the model failed: {error}", status=1)
        except UnicodeEncodeError as error:
            text = error.object[max(0, error.start - 40) : error.end + 40]
            advice = "rename it, or set a locale that suits it"
            return _fail(f"{text!r} is not valid {error.encoding} text: {advice}")
        except KeyboardInterrupt:
            print("Interrupted.", file=sys.stderr)
            return 130


def _leave_ascii_locale() -> None:
    """Start again in Python's UTF-8 mode, the only way to decode other file names and arguments there."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})


def _explained(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        try:
            Path.cwd()
        except FileNotFoundError:
            return "The current folder no longer exists: change to another"
    return str(error)


def _fail(message: str, status: int = 2) -> int:
    print(f"automl-bench: error: {printable(message)}", file=sys.stderr)
    return status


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
    with showing_everything():
        return args.execute(args)
