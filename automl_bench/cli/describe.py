"""`automl-bench describe`: how a table is read, with summary statistics."""

import argparse
from typing import TYPE_CHECKING, Any

from automl_bench.cli import flags, pictures
from automl_bench.contract.messages import tell
from automl_bench.data.wording import counted
from automl_bench.settings.options import build
from automl_bench.settings.table import TableSettings

if TYPE_CHECKING:
    from automl_bench.data.summary import ColumnSummary, Summary

MAX_CLASSES_SHOWN = 12
VALUES_WIDTH = 26


def configure(parser: argparse.ArgumentParser) -> None:
    about = "a file, - for standard input, a data set's name or openml:ID"
    parser.add_argument("data", metavar="DATA", help=about)
    flags.add_plugin(parser)
    flags.add_format(parser)
    pictures.configure(parser)
    flags.add_settings(parser, TableSettings)


def execute(args: argparse.Namespace) -> int:
    from automl_bench.data.sources import load_table
    from automl_bench.data.summary import summarize
    from automl_bench.registry import load_registry
    from automl_bench.report import text

    settings = build(TableSettings, flags.given(args, TableSettings))
    table = load_table(args.data, settings, load_registry(args.plugin) if args.plugin else None)
    summary = summarize(table, settings)
    pictures.execute(args, table)
    if args.format == "json":
        text.print_json(summary)
    else:
        record = _brief if args.format == "table" else _full
        text.say(_headline(summary), args.format, "bold")
        styles = ("dim" if column.role in ("unused", "index") else "" for column in summary.columns)
        text.print_table([record(column) for column in summary.columns], args.format, styles)
        if summary.balance:
            text.say(f"Classes of {summary.target}: {_class_shares(summary)}", args.format)
    tell(summary.notes, summary.warnings)
    return 0


def _headline(summary: "Summary") -> str:
    shape = f"{summary.name}: {counted(summary.rows, 'row')}, {counted(len(summary.columns), 'column')}"
    return f"{shape}; target {summary.target} ({summary.task})" if summary.task else shape


def _full(column: "ColumnSummary") -> dict[str, Any]:
    record = {key: value for key, value in vars(column).items() if key != "histogram"}
    return record | {"top": column.top[0].label if column.top else None}


def _brief(column: "ColumnSummary") -> dict[str, Any]:
    """The part of a column's summary that fits a terminal 80 characters wide."""
    from automl_bench.report.text import short

    values = ""
    if column.top:
        labels = [str(value.label) for value in column.top]
        while len(labels) > 1 and len(", ".join(labels)) > VALUES_WIDTH - 5:
            labels.pop()
        values = ", ".join(labels + ["..."] * (len(labels) < column.distinct))
    elif column.earliest and column.latest:
        values = f"{column.earliest[:10]} to {column.latest[:10]}"
    elif column.min is not None and column.max is not None:
        values = f"{short(column.min)} to {short(column.max)}"
    kept = ("name", "kind", "missing", "distinct", "mean")
    return {key: getattr(column, key) for key in kept} | {"values": values}


def _class_shares(summary: "Summary") -> str:
    shown, rows = summary.balance[:MAX_CLASSES_SHOWN], summary.usable_rows or 0
    text = ", ".join(f"{value.label} ({value.count:,}, {value.count / rows:.1%})" for value in shown)
    return text + (f" and {rest:,} more" if (rest := len(summary.balance) - len(shown)) else "")
