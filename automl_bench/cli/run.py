"""`automl-bench run`: tune and compare models."""

import argparse
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from automl_bench.cli import STARTED
from automl_bench.cli.flags import add_format, add_settings, given
from automl_bench.settings.options import build
from automl_bench.settings.run import RunSettings
from automl_bench.system.shell import command_line

if TYPE_CHECKING:
    from automl_bench.api.run import Run


def configure(parser: argparse.ArgumentParser) -> None:
    about = "a file, a data set's name, openml:ID, a manifest.csv or builtin"
    parser.add_argument("data", nargs="*", metavar="DATA", help=about)
    parser.add_argument("--config", metavar="FILE.toml", help="settings from a file; flags override it")
    add_format(parser)
    add_settings(parser, RunSettings)


def execute(args: argparse.Namespace) -> int:
    options = given(args, RunSettings)

    def start() -> "Run":
        from automl_bench.api.compare import start_run

        command = command_line("automl-bench", *sys.argv[1:])
        return start_run(args.data or None, options, args.config, True, STARTED, command=command)

    return search_and_print(start, build(RunSettings, options), args.format)


def search_and_print(search: Callable[[], "Run"], settings: RunSettings, format: str) -> int:
    """Run a search and print where it got to, even if it is interrupted."""
    from automl_bench.workers.process import warm_up

    if not settings.scheduler:
        warm_up(settings.workers)
    from automl_bench.report.terminal import print_run
    from automl_bench.report.text import note
    from automl_bench.runs.runner import REPORT, Interrupted

    try:
        run = search()
    except Interrupted as stop:
        print_run(stop.folder, stop.results, format)
        note(f"Interrupted. To go on: {command_line('automl-bench', 'resume', stop.folder)}", "yellow")
        return 130
    print_run(run.folder, run.results, format)
    note(f"Report: {run.folder / REPORT}" if (run.folder / REPORT).exists() else f"Run: {run.folder}", "cyan")
    return 0 if any(result.scored_rows for result in run.results) else 1
