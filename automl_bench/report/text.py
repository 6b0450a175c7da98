"""Printing a table in any of the text formats. Results go to standard output, notes to standard error."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from automl_bench.report import escaping

Record = Mapping[str, Any]
_NUMERIC = re.compile(r"[+-]?\d[\d,.]*(e[+-]\d+)?s?")
PIPED_WIDTH = 10_000  # a pipe has no edge to wrap at


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Fall silent, where Rich would end the process."""
        self.quiet = True


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout  # None if it is closed, or under pythonw
    width = None if stream and stream.isatty() else PIPED_WIDTH
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def note(text: str, style: str = "dim") -> None:
    """A line on standard error."""
    console(stderr=True).print(escaping.printable(text), style=style, soft_wrap=True)  # paths stay whole


def say(text: str, format: str, style: str = "") -> None:
    """A sentence that goes with a table: beside it where the format has room for prose, else as a note."""
    if format == "table":
        console().print(escaping.printable(text), style=style)
    elif format == "markdown":
        print(escaping.markdown(text), end="\n\n")
    elif format == "latex":
        print("%", escaping.printable(text))
    else:
        note(text, style)


def number(value: float, digits: int = 4) -> str:
    """A number for people: `digits` decimals below 1, fewer as it grows, an exponent at the extremes."""
    size = abs(value)
    if size and not 1e-3 <= size < 1e9:
        return f"{value:.{digits - 1}g}"
    return f"{value:,.{max(0, digits - len(str(int(size))) + (size < 10))}f}"


def short(value: Any) -> str:
    """A statistic or a parameter, with no trailing zeros."""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return str(value)


def difference(value: float, score: float) -> str:
    """A signed difference, in the precision in which `score` is shown."""
    shown = number(score)
    if "e" in shown:
        return f"{value:+.2g}"
    return f"{value:+z,.{len(shown.partition('.')[2])}f}"


def cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={short(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    return number(value) if isinstance(value, float) else str(value)


def rich_table(records: Sequence[Record], styles: Iterable[str] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name, numeric in _columns(records).items():
        justify: JustifyMethod = "right" if numeric else "left"
        table.add_column(Text(escaping.printable(name)), justify=justify, overflow="fold")
    styles = iter(styles)
    for record in records:
        cells = [Text(escaping.printable(cell(value))) for value in record.values()]
        table.add_row(*cells, style=next(styles, ""))
    return table


def print_table(records: Sequence[Record], format: str, styles: Iterable[str] = ()) -> None:
    """Print records that share their keys as `table`, `csv`, `markdown` or `latex`."""
    if format == "table":
        console().print(rich_table(records, styles))
        return
    if format == "csv":
        values = [*records[:1], *(record.values() for record in records)]
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(_csv_cell, row) for row in values)
        return
    columns = _columns(records)
    rows = [list(columns), *([cell(value) for value in record.values()] for record in records)]
    if format == "markdown":
        lines = [" | ".join(map(escaping.markdown, row)) for row in rows]
        lines.insert(1, " | ".join("--:" if numeric else "---" for numeric in columns.values()))
        print(*(f"| {line} |" for line in lines), sep="\n", end="\n\n")
    else:
        header, *body = (" & ".join(map(escaping.latex, row)) + r" \\" for row in rows)
        alignment = "".join("r" if numeric else "l" for numeric in columns.values())
        start, end = rf"\begin{{tabular}}{{{alignment}}}", r"\end{tabular}"
        print(start, r"\toprule", header, r"\midrule", *body, r"\bottomrule", end, sep="\n")


def print_json(document: Any) -> None:
    """Print dicts, lists and dataclasses as strict JSON, with null for NaN."""
    import msgspec

    encoded = msgspec.json.encode(document, enc_hook=lambda value: value.tolist())
    print(json.dumps(json.loads(encoded), indent=2))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, dict | list | tuple):
        return json.dumps(value)
    return None if value != value else escaping.spreadsheet(value)


def _columns(records: Sequence[Record]) -> dict[str, bool]:
    """Each column's name, and whether it holds numbers."""
    names = records[0] if records else ()
    return {name: all(_NUMERIC.fullmatch(cell(record[name]) or "0") for record in records) for name in names}
