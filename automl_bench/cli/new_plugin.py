"""`automl-bench new-plugin`: write an installable plugin package with a passing test."""

import argparse
import sys
from pathlib import Path

from automl_bench.system.shell import command_line


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the model's name, and the folder to write")


def execute(args: argparse.Namespace) -> int:
    from automl_bench.authoring.scaffold import write_package
    from automl_bench.report.text import say

    folder = Path(args.name)
    names = write_package(folder)
    enter = "pushd" if sys.platform == "win32" else "cd"  # cmd.exe's cd changes to no other drive or share
    for line in (
        f"Wrote {folder}. Put your algorithm in {names['module']}.py there, then:",
        f"  {command_line(enter, folder)}",
        f"  {command_line('pip', 'install', '-e', '.[test]')}",
        "  pytest",
        f"  automl-bench run titanic --models {names['model']},logistic,lightgbm --trials 20",
    ):
        say(line, "table")
    return 0
