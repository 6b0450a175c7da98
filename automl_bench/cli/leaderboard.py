"""`automl-bench leaderboard`: print a run's leaderboard again, under any metric."""

import argparse

from automl_bench.cli.flags import add_format, add_list, add_run
from automl_bench.contract.messages import tell


def configure(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    add_list(parser, "--metric", "A,B", "rank by the first; show the rest")
    add_format(parser)


def execute(args: argparse.Namespace) -> int:
    from automl_bench.api.run import open_run
    from automl_bench.report.terminal import print_run

    run = open_run(args.run, args.plugin)
    for result in run.results:
        named = f"{result.record.name}: " if run.results[1:] else ""
        tell(warnings=[named + text for text in result.record.warnings])
    print_run(run.folder, run.results, args.format, args.metric)
    return 0
