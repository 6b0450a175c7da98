"""`automl-bench predict`: predict new rows with a run's model."""

import argparse

from automl_bench.cli.flags import add_list, add_run, add_settings, given
from automl_bench.settings.table import ReadSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add_run(parser, model=True)
    parser.add_argument("file", metavar="FILE", help="the new rows; - is standard input")
    about = "where to write (default: standard output)"
    parser.add_argument("--out", default="-", metavar="FILE", help=about)
    parser.add_argument("--proba", action="store_true", help="add one proba_LABEL column per class")
    add_list(parser, "--keep", "COL,...", "copy these columns too")
    about = "predict even if a column that matters is unusable"
    parser.add_argument("--force", action="store_true", help=about)
    add_settings(parser, ReadSettings)


def execute(args: argparse.Namespace) -> int:
    from automl_bench.api.run import open_run
    from automl_bench.report.files import ROWS, write_frame
    from automl_bench.report.text import note

    run = open_run(args.run, args.plugin)
    output = None if args.out == "-" else run.output(args.out, ROWS, args.file)
    options = given(args, ReadSettings) | {"proba": args.proba, "keep": args.keep, "force": args.force}
    frame = run.predictions(args.file, args.model, args.dataset, **options)
    write_frame(frame, output)
    if output:
        model = run.result(args.dataset).best(args.model).model
        note(f"Wrote {len(frame):,} predictions by {model} to {args.out}")
    return 0
