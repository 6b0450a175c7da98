"""`automl-bench export`: save a run's model as a scikit-learn estimator."""

import argparse

from automl_bench.cli.flags import add_run


def configure(parser: argparse.ArgumentParser) -> None:
    add_run(parser, model=True)
    parser.add_argument("--out", required=True, metavar="FILE", help="a file for pickle.load or joblib.load")


def execute(args: argparse.Namespace) -> int:
    from automl_bench.api.run import open_run
    from automl_bench.report.text import note

    run = open_run(args.run, args.plugin)
    path = run.export(args.out, args.model, args.dataset)
    note(f"Wrote {run.result(args.dataset).best(args.model).model} to {path}")
    return 0
