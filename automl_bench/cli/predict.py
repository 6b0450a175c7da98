"""`automl-bench predict`: predict new rows with a run's model."""

import argparse

from automl_bench.cli.flags import add_run, add_settings, comma_list, given
from automl_bench.settings.table import ReadSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add_run(parser, model=True)
    parser.add_argument("file", metavar="FILE", help="the new rows; - is standard input")
    parser.add_argument(
        "--out", default="-", metavar="FILE", help="where to write (default: standard output)"
    )
    parser.add_argument("--proba", action="store_true", help="add one proba_LABEL column per class")
    parser.add_argument(
        "--keep",
        action="extend",
        type=comma_list,
        default=[],
        metavar="COL,...",
        help="copy these columns too",
    )
    parser.add_argument(
        "--force", action="store_true", help="predict even if a column that matters is unusable"
    )
    add_settings(parser, ReadSettings)


def execute(args: argparse.Namespace) -> int:
    from automl_bench.api.run import open_run
    from automl_bench.report.files import ROWS, write_frame
    from automl_bench.report.text import note

    run, reading = open_run(args.run, args.plugin), given(args, ReadSettings)
    output = None if args.out == "-" else run.output(args.out, ROWS, args.file)
    frame = run.predictions(
        args.file, args.model, args.dataset, proba=args.proba, keep=args.keep, force=args.force, **reading
    )
    write_frame(frame, output)
    if output:
        model = run.result(args.dataset).best(args.model).model
        note(f"Wrote {len(frame):,} predictions by {model} to {args.out}")
    return 0
