"""Making a table of the cells below a header: what is not data is taken out."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from automl_bench.data.columns.cells import cell_text, read_cells, stored_numbers
from automl_bench.data.columns.numbers import parse_numbers
from automl_bench.data.formats.layout import FOOTNOTE, Layout, Row, Wanted
from automl_bench.data.table import Table, numbered_names, unique_names
from automl_bench.data.wording import counted

_TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|totale|sum|summe|gesamt|合计|合計|总计|итого):?")


def assemble(body: pd.DataFrame, header: Row | None, layout: Layout, wanted: Wanted) -> Table:
    """The table without blank rows, repeated headers, a footer, or columns with neither a name nor values."""
    names = [name.strip() for name in header or ()]
    names += [""] * (body.shape[1] - len(names))
    used = [at for at, name in enumerate(names) if name or not _blank(body[at]).all()]
    body, names = body[used], [names[at] for at in used]
    unique, name_notes = unique_names(names if header else numbered_names(len(used)))
    notes = [*layout.notes, *name_notes]

    blank = _rows_where(body, lambda series, _: _blank(series))
    if wanted.verbatim and len(blank):
        rows = counted(len(blank), "empty row")
        notes.append(f"Kept {rows}, from data row {blank[0] + 1:,}, with all values missing.")
        blank = blank[:0]
    headers = _header_copies(body, names) if header else blank[:0]
    if len(headers):
        notes.append(f"Skipped {counted(len(headers), 'row')} where the header is repeated.")
    if len(skipped := np.union1d(blank, headers)):
        body = body.drop(index=body.index[skipped])
    if footer := _count_footer(body, layout.decimal or "."):
        body = body.iloc[:-footer]
        notes.append(f"Skipped {counted(footer, 'row')} of totals or notes below the table.")
    return Table(
        body.set_axis(unique, axis=1).reset_index(drop=True),
        notes=tuple(notes),
        from_file=True,
        headerless=header is None,
        decimal=layout.decimal or ".",
        decimal_known=layout.decimal is not None,
        day_first=layout.day_first,
    )


def _rows_where(body: pd.DataFrame, holds: Callable[[pd.Series, int], np.ndarray]) -> np.ndarray:
    """The rows in which a test holds for every column. Numbers go first, since they are quickest to test."""
    rows = np.arange(len(body))
    for at in np.argsort([dtype.kind == "O" for dtype in body.dtypes], kind="stable"):
        series = body.iloc[:, at]
        rows = rows[holds(series.iloc[rows] if len(rows) < len(body) else series, at)]
        if not len(rows):
            break
    return rows


def _header_copies(body: pd.DataFrame, names: list[str]) -> np.ndarray:
    """The rows that repeat the header, as happens when files are concatenated."""
    if len(names) < 2 or any(dtype.kind != "O" for dtype in body.dtypes[[bool(name) for name in names]]):
        return np.arange(0)
    spellings = [[name, f"\ufeff{name}"] for name in names]  # each file may begin with a byte-order mark
    return _rows_where(body, lambda series, at: series.isin(spellings[at]).to_numpy() | (not names[at]))


def _blank(series: pd.Series) -> np.ndarray:
    if series.dtype.kind in "iufb":
        return series.isna().to_numpy()
    return (series.isna() | series.isin(["", " "])).to_numpy()


def _count_footer(body: pd.DataFrame, mark: str) -> int:
    count = 0
    while body.shape[1] > 1 and count < len(body) - 1:
        remaining = body.iloc[: len(body) - count]
        first, *rest = [text for value in remaining.iloc[-1].dropna() if (text := cell_text(value))] or [""]
        footnote = not rest and FOOTNOTE.match(first)
        if not footnote and not (_TOTAL.fullmatch(first) and _ends_in_sum(remaining, mark)):
            break
        count += 1
    return count


def _ends_in_sum(body: pd.DataFrame, mark: str) -> bool:
    for _, series in body.items():
        if (values := stored_numbers(series)) is None:
            cells = read_cells(series)
            values = cells.to_rows(parse_numbers(cells.texts, mark).values)
        if values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3):
            return True
    return False
