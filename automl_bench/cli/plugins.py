"""`automl-bench plugins`: list every plugin, where it came from, and why any is unavailable."""

import argparse
from typing import Any

from automl_bench.cli.flags import add_format, add_plugin


def configure(parser: argparse.ArgumentParser) -> None:
    add_plugin(parser)
    add_format(parser)


def execute(args: argparse.Namespace) -> int:
    from automl_bench.registry import load_registry
    from automl_bench.registry.loading import KINDS
    from automl_bench.report.text import print_json, print_table

    entries = load_registry(args.plugin).entries
    records = [_record(entry) for kind in (*KINDS, "plugin") for entry in entries if entry.kind == kind]
    if args.format == "json":
        print_json({"plugins": records})
    elif args.format == "table":  # a terminal has room for one column of prose
        styles = ["" if record["available"] else "yellow" for record in records]
        print_table(list(map(_brief, records)), args.format, styles)
    else:
        print_table(records, args.format)
    return 0


def _brief(record: dict[str, Any]) -> dict[str, Any]:
    description = f"Unavailable: {record['reason']}" if record["reason"] else record["description"]
    return {key: record[key] for key in ("kind", "name", "source")} | {"description": description}


def _record(entry: Any) -> dict[str, Any]:
    from automl_bench.registry.loading import missing_requirement

    reason = entry.reason or missing_requirement(entry.plugin, load=True)
    return {
        "kind": entry.kind,
        "name": entry.name,
        "source": entry.source,
        "available": not reason,
        "reason": reason,
        "tasks": [] if entry.reason else sorted(getattr(entry.plugin, "tasks", ())),
        "description": getattr(entry.plugin, "description", ""),
        "credit": getattr(entry.plugin, "credit", ""),
    }
