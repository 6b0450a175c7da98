"""`automl-bench resume`: finish an interrupted run, or extend it."""

import argparse
from typing import TYPE_CHECKING

from automl_bench.cli import STARTED
from automl_bench.cli.flags import add_format, add_settings, given
from automl_bench.cli.run import search_and_print
from automl_bench.settings.options import build
from automl_bench.settings.run import RESUMABLE, RestartSettings, RunSettings

if TYPE_CHECKING:
    from automl_bench.api.run import Run


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "--time adds seconds and --models adds models; --trials and --time-per-model are totals."
    parser.add_argument("run", metavar="RUN", help="a run's folder")
    add_format(parser)
    add_settings(parser, RunSettings, only=RESUMABLE)
    add_settings(parser, RestartSettings)


def execute(args: argparse.Namespace) -> int:
    options, restart = given(args, RunSettings), given(args, RestartSettings)

    def resume() -> "Run":
        from automl_bench.api.run import open_run

        return open_run(args.run).resume(verbose=True, started=STARTED, **options, **restart)

    return search_and_print(resume, build(RunSettings, options), args.format)
