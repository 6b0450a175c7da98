"""Finding the table on a page of cells: the titles above it, its header, and the totals and notes below."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from automl_bench.contract import InputError
from automl_bench.settings.table import ReadSettings
from automl_bench.tables.columns.cells import ANY_GAP, GAPS, cell_text, read_cells, stored_numbers
from automl_bench.tables.columns.dates import is_date
from automl_bench.tables.columns.numbers import decimal_mark, is_number, parse_numbers, read_amount
from automl_bench.tables.table import NUMBERED, Table, name_key, unique_names
from automl_bench.tables.wording import counted, listed

Row = Sequence[str]
TOP_ROWS = 200  # the layout is judged from these
TOP_CELLS = 20_000
_TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|totale|sum|summe|gesamt|合计|合計|总计|итого):?")
_FOOTNOTE = re.compile(r"(?i)# |```|\* |©|(?:source|note)s?:|\(\d+ rows?")


@dataclass(frozen=True)
class Wanted:
    """What the caller knows beforehand. To predict, rows and cells are kept as they are."""

    names: Collection[str] = ()  # columns that should be there, which point out the header
    numbers: Collection[str] | None = None  # if given, only these columns may be parsed as they are read

    @property
    def verbatim(self) -> bool:
        return self.numbers is not None


@dataclass(frozen=True)
class Layout:
    header: int | None  # positions among the rows given
    start: int
    decimal: str | None  # the mark that the numbers show
    notes: tuple[str, ...]


def find_layout(rows: Sequence[Row], settings: ReadSettings, wanted: Wanted) -> Layout:
    """Where the header and the data begin among the top rows of a file."""
    filled = [position for position, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError("it is empty")
    notes = []
    if settings.header_row:
        if settings.header_row - 1 not in filled:
            raise InputError(f"row {settings.header_row} is empty, so it cannot be the --header-row")
        top = filled.index(settings.header_row - 1)
    elif top := _count_titles([rows[position] for position in filled]):
        notes.append(f"Skipped {counted(top, 'row')} above the table; --header-row sets where it starts.")
    first, *body = (rows[position] for position in filled[top:])
    body = body[: max(20, TOP_CELLS // len(first))]
    named = {name_key(name) for name in wanted.names if not is_number(name)} & set(map(name_key, first))
    header, start = None, filled[top]
    if settings.header and (settings.header_row or named or _is_header(first, body)):
        header, start = start, start + 1
        if body and _is_units(body[0], body[1:]):
            start = filled[top + 1] + 1
            notes.append("Skipped a row of units below the header.")
    elif settings.header:
        notes.append(
            f"No header row found, so the columns are {NUMBERED}1 to {NUMBERED}{len(first)}; "
            f"--header-row {start + 1} takes the first row as names."
        )
    cells = {cell for row in (first, *body) for cell in row}
    return Layout(header, start, settings.decimal or decimal_mark(cells), tuple(notes))


def assemble(body: pd.DataFrame, header: Row | None, layout: Layout, wanted: Wanted) -> Table:
    """The table without its blank rows, footer and the columns that have neither a name nor values."""
    names = [name.strip() for name in header or ()]
    names += [""] * (body.shape[1] - len(names))
    used = [at for at, name in enumerate(names) if name or not _blank(body[at]).all()]
    unique, repeated = unique_names(names[at] for at in used)
    if header is None:
        unique = [f"{NUMBERED}{number}" for number in range(1, len(used) + 1)]
    body = body[used].set_axis(unique, axis=1)
    notes = [*layout.notes, *repeat_notes(repeated)]

    blank = np.arange(len(body))
    for name in unique:
        if len(blank):
            blank = blank[_blank(body[name].iloc[blank] if len(blank) < len(body) else body[name])]
    if wanted.verbatim:  # a row of gaps gets its prediction, unless only more of them follow
        blank = blank[blank == len(body) - len(blank) + np.arange(len(blank))]
    body = body.drop(index=body.index[blank]) if len(blank) else body
    if footer := _count_footer(body, layout.decimal or "."):
        body = body.iloc[:-footer]
        notes.append(f"Skipped {counted(footer, 'row')} of totals or notes below the table.")
    return Table(
        body.reset_index(drop=True),
        notes=tuple(notes),
        from_file=True,
        headerless=header is None,
        decimal=layout.decimal or ".",
        decimal_known=layout.decimal is not None,
    )


def repeat_notes(repeated: Sequence[str]) -> tuple[str, ...]:
    return (
        (f"Columns share the name {listed(repeated)}; the later ones end in .1, .2, ...",) if repeated else ()
    )


def _count_titles(rows: Sequence[Row]) -> int:
    """How many rows at the top are comments, titles or names for groups of columns."""
    sizes = [sum(map(bool, row)) for row in rows]
    usual = float(np.median(sizes[len(rows) // 2 :]))
    for top, row in enumerate(rows[:-1]):
        comment = row[0].startswith(("#", "```")) and sizes[top] < usual
        sparse = sizes[top] <= usual / 2 and not (
            len(row) >= usual and all(map(_is_value, filter(None, row)))
        )
        above_names = (
            sizes[top] < sizes[top + 1] and _names_values(rows[top + 1], rows[top + 2 : top + 22]) == 1
        )
        if not (comment or sparse or above_names):
            return top
    return len(rows) - 1 if _is_header(rows[-1], ()) else 0


def _is_header(row: Row, body: Sequence[Row]) -> bool:
    if len(row) > 1 and not row[0] and all(row[1:]) and all(other[0] for other in body) and len(body) > 1:
        return True  # an unnamed index
    if not body:
        return not any(map(_is_value, row))
    if _names_values(row, body):
        return True
    columns = [(cell, _column(body, at)) for at, cell in enumerate(row)]
    recurs = [
        cell in below
        for cell, below in columns
        if cell not in ANY_GAP and not _is_value(cell) and len(set(below)) <= len(below) / 4
    ]
    if _is_series([(cell, below) for cell, below in columns if _is_value(cell)]):
        return not any(recurs)
    if not any(map(_is_value, row)):
        return sum(recurs) <= len(row) / 2
    return False


def _is_series(columns: Sequence[tuple[str, Sequence[str]]]) -> bool:
    """Whether numbers atop columns are names: 0, 1, 2 as pandas writes them, or years or wavelengths."""
    heads = [read_amount(cell, ".") for cell, _ in columns]
    values = np.array([head.value if head else np.nan for head in heads])
    if len(values) < 2 or not (np.diff(values) > 0).all():
        return False
    if [cell for cell, _ in columns] == [str(at) for at in range(len(columns))]:
        return True
    outside = 0
    for value, (_, below) in zip(values, columns, strict=True):
        known = [amount.value for text in below if (amount := read_amount(text, "."))]
        outside += len(known) >= 5 and not min(known) <= value <= max(known)
    return outside == len(columns) and (len(columns) > 3 or bool((np.diff(values) == 1).all()))


def _names_values(row: Row, body: Sequence[Row]) -> float:
    """Among the columns of numbers or dates, the share that have a word in this row."""
    words = [row[at] not in ANY_GAP and not _is_value(row[at]) for at in _value_columns(body, len(row))]
    return sum(words) / len(words) if words else 0


def _is_units(row: Row, body: Sequence[Row]) -> bool:
    measured = set(_value_columns(body, len(row)))
    units = [cell for at, cell in enumerate(row) if at in measured and cell not in GAPS]
    others = [cell for at, cell in enumerate(row) if at not in measured and cell not in ANY_GAP]
    return len(body) > 1 and bool(units) and not any(map(_is_value, units)) and not others


def _value_columns(body: Sequence[Row], width: int) -> list[int]:
    columns = (_column(body[:20], at) for at in range(width))
    return [
        at for at, cells in enumerate(columns) if cells and sum(map(_is_value, cells)) >= 0.8 * len(cells)
    ]


def _column(body: Sequence[Row], at: int) -> list[str]:
    return [row[at] for row in body if at < len(row) and row[at] not in ANY_GAP]


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _blank(series: pd.Series) -> np.ndarray:
    if series.dtype.kind in "iufb":
        return series.isna().to_numpy()
    return (series.isna() | series.isin(["", " "])).to_numpy()


def _count_footer(body: pd.DataFrame, mark: str) -> int:
    count = 0
    while body.shape[1] > 1 and count < len(body) - 1:
        last = body.iloc[-1 - count].dropna()
        first, *rest = [text for value in last if (text := cell_text(value))] or [""]
        footnote = not rest and _FOOTNOTE.match(first)
        if not footnote and not (
            _TOTAL.fullmatch(first) and _ends_in_sum(body.iloc[: len(body) - count], mark)
        ):
            break
        count += 1
    return count


def _ends_in_sum(body: pd.DataFrame, mark: str) -> bool:
    for _, series in body.items():
        if (values := stored_numbers(series)) is None:
            cells = read_cells(series)
            values = cells.spread(parse_numbers(cells, mark).values)
        if values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3):
            return True
    return False
