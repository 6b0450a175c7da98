"""`automl-bench importance`: rank a table's columns."""

import argparse

from automl_bench.cli import flags
from automl_bench.cli.select import start_workers
from automl_bench.settings.selection import ImportanceSettings


def configure(parser: argparse.ArgumentParser) -> None:
    about = "a file, a data set's name, openml:ID or a run's folder"
    parser.add_argument("data", metavar="DATA_OR_RUN", help=about)
    flags.add_format(parser)
    flags.add_settings(parser, ImportanceSettings)


def execute(args: argparse.Namespace) -> int:
    options = start_workers(args, ImportanceSettings)
    from automl_bench.api.importance import rank_features
    from automl_bench.report.columns import print_ranking

    print_ranking(rank_features(args.data, **options), args.format)
    return 0
