"""Finding the table among the top rows of a file: the titles above it, its header and where the data starts."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from automl_bench.contract import InputError
from automl_bench.data.columns.cells import ANY_MISSING
from automl_bench.data.columns.date_spellings import is_date
from automl_bench.data.columns.dates import order_votes, voted_day_first
from automl_bench.data.columns.numbers import decimal_mark, is_number, read_amount
from automl_bench.data.table import NUMBERED, name_key
from automl_bench.data.wording import counted
from automl_bench.settings.table import ReadSettings

Row = Sequence[str]
TOP_ROWS = 200  # the layout is judged from these
TOP_CELLS = 20_000
TITLE_ROWS = 20
UNITS_NOTE = "Skipped a row of units below the header."
_BRACKETED = re.compile(r"[(\[].*[)\]]")
FOOTNOTE = re.compile(r"(?i)# |```|\* |©|(?:source|note)s?:|\(\d+ rows?")


@dataclass(frozen=True)
class Wanted:
    """What the caller knows about a table before it is read."""

    names: Collection[str] = ()  # columns that should be there, which point out the header
    numbers: Collection[str] | None = None  # if given, only these columns may be parsed as they are read
    units_row: bool = True  # whether words below the header may be units, and not a row to predict

    @property
    def verbatim(self) -> bool:
        """Whether rows and cells are kept as they are written, which prediction needs."""
        return self.numbers is not None


@dataclass(frozen=True)
class Layout:
    header: int | None  # positions among the rows given
    start: int
    decimal: str | None  # the decimal mark, if the numbers show it
    day_first: bool | None  # as the dates show; failing that, True if there is a decimal comma
    notes: tuple[str, ...]


def find_layout(rows: Sequence[Row], settings: ReadSettings, wanted: Wanted) -> Layout:
    """Where the header and the data begin among the top rows of a file."""
    non_blank = [position for position, row in enumerate(rows) if any(row)]
    if not non_blank:
        raise InputError("it is empty")
    notes = []
    if settings.header_row:
        if settings.header_row - 1 not in non_blank:
            raise InputError(f"row {settings.header_row} is empty, so it cannot be the --header-row")
        top = non_blank.index(settings.header_row - 1)
    elif top := _find_header([rows[position] for position in non_blank], np.diff(non_blank) > 1, wanted):
        notes.append(f"Skipped {counted(top, 'row')} above the table; --header-row sets where it starts.")
    first, *body = (rows[position] for position in non_blank[top:])
    body = [row for row in body if row != first][: max(20, TOP_CELLS // len(first))]
    named = _has_names(first, wanted.names)
    header, start = None, non_blank[top]
    if settings.header and (settings.header_row or named or _is_header(first, body)):
        header, start = start, start + 1
        if body and _is_units(body[0], body[1:], wanted):
            start = non_blank[top + 1] + 1
            notes.append(UNITS_NOTE)
    elif settings.header:
        numbered = f"No header row found, so the columns are {NUMBERED}1 to {NUMBERED}{len(first)}"
        notes.append(f"{numbered}; --header-row {start + 1} takes the first row as names.")
    cells = {cell for row in (first, *body) for cell in row}
    decimal, day_first = settings.decimal or decimal_mark(cells), voted_day_first(order_votes(cells))
    if day_first is None and decimal == ",":
        day_first = True
    return Layout(header, start, decimal, day_first, tuple(notes))


def _has_names(row: Row, names: Collection[str]) -> bool:
    cells = set(map(name_key, row))
    found = [name for name in names if name_key(name) in cells]
    return len(found) == len(names) > 1 or not all(map(_is_value, found))


def _find_header(rows: Sequence[Row], set_apart: np.ndarray, wanted: Wanted) -> int:
    """The header's position: for new rows, the first with all the wanted names; else the first after titles."""
    names = set(map(name_key, wanted.names)) if wanted.verbatim else None
    named = (top for top, row in enumerate(rows[:TITLE_ROWS]) if names and names <= set(map(name_key, row)))
    return top if (top := next(named, None)) is not None else _count_titles(rows, set_apart)


def _count_titles(rows: Sequence[Row], set_apart: np.ndarray) -> int:
    """How many rows at the top are comments, titles or names for groups of columns.

    `rows` leaves out the blank ones, and `set_apart` says which rows had one below them.
    """
    sizes = [sum(map(bool, row)) for row in rows]
    usual, width = float(np.median(sizes[len(rows) // 2 :])), max(map(len, rows[len(rows) // 2 :]))
    for top, (row, size) in enumerate(zip(rows[:-1], sizes, strict=False)):
        below = rows[top + 1 : top + 22]
        comment = row[0].startswith(("#", "```"))
        above_data = sizes[top + 1] > usual / 2 and any(map(_is_value, below[0]))
        if _header_score(below[0], below[1:]) == 1:
            title = comment or set_apart[top] or size < sizes[top + 1]
        elif len(row) == width and any(map(_is_value, row)) and not comment and above_data:
            title = False  # a row with missing values, in a file that has no header
        else:
            title = size <= usual / 2 or (comment and (size < usual or len(row) > width))
        if not title or _has_unnamed_index(row, below):
            return top
    return len(rows) - 1 if _is_header(rows[-1], ()) else 0


def _is_header(row: Row, body: Sequence[Row]) -> bool:
    """Whether the row is unlike those below it."""
    if not body:
        return not any(map(_is_value, row))
    if _has_unnamed_index(row, body) or _header_score(row, body):
        return True
    columns = [(cell, _column(body, at)) for at, cell in enumerate(row)]
    words = [(cell, below) for cell, below in columns if cell not in ANY_MISSING and not _is_value(cell)]
    recurs = [cell in below for cell, below in words if len(set(below)) <= len(below) / 4]
    if _are_numeric_names([(cell, below) for cell, below in columns if _is_value(cell)]):
        return not any(recurs)
    if not any(map(_is_value, row)):  # words throughout are names, unless the columns repeat them
        return sum(recurs) <= len(row) / 2
    return bool(recurs) and not any(recurs) and sum(map(_is_value, row)) <= len(recurs)


def _has_unnamed_index(row: Row, body: Sequence[Row]) -> bool:
    """Whether only the first name is blank, above a full column, as when pandas writes its index."""
    full = bool(body) and all(other[0] and len(other) == len(row) for other in body[:20])
    return len(row) > 1 and not row[0] and full and all(cell and not _is_value(cell) for cell in row[1:])


def _are_numeric_names(columns: Sequence[tuple[str, Sequence[str]]]) -> bool:
    """Whether the numbers in the first row are names: 0, 1, 2 as pandas writes them, or years or wavelengths."""
    values = np.array([head.value if (head := read_amount(cell, ".")) else np.nan for cell, _ in columns])
    if len(values) < 2 or not (np.diff(values) > 0).all():
        return False
    if [cell for cell, _ in columns] == [str(at) for at in range(len(columns))]:
        return True
    outside = 0
    for value, (_, below) in zip(values, columns, strict=True):
        known = [amount.value for text in below if (amount := read_amount(text, "."))]
        outside += len(known) >= 5 and not min(known) <= value <= max(known)
    return outside == len(columns) and (len(columns) > 3 or bool((np.diff(values) == 1).all()))


def _header_score(row: Row, body: Sequence[Row]) -> float:
    """The share of the number and date columns in which this row holds something else, such as a name."""
    columns = _value_columns(body, len(row))
    odd = [row[at] not in ANY_MISSING and _differs_from_column(row[at], _column(body, at)) for at in columns]
    return sum(odd) / len(odd) if odd else 0


def _differs_from_column(cell: str, below: Sequence[str]) -> bool:
    return not _is_value(cell) or _form(cell) not in map(_form, filter(_is_value, below))


def _form(cell: str) -> str:
    if is_date(cell):
        return "date"
    return "amount" if re.search(r"[^\W\d_eE]", cell) and cell != "inf" else "number"


def _is_units(row: Row, body: Sequence[Row], wanted: Wanted) -> bool:
    measured = set(_value_columns(body, len(row)))
    units = [cell for at, cell in enumerate(row) if at in measured and cell not in ANY_MISSING]
    others = [cell for at, cell in enumerate(row) if at not in measured and cell not in ANY_MISSING]
    expected = wanted.units_row or all(map(_BRACKETED.fullmatch, units))
    return expected and len(body) > 1 and bool(units) and not any(map(_is_value, units)) and not others


def _value_columns(body: Sequence[Row], width: int) -> list[int]:
    columns = enumerate(_column(body[:20], at) for at in range(width))
    return [at for at, cells in columns if cells and sum(map(_is_value, cells)) >= 0.8 * len(cells)]


def _column(body: Sequence[Row], at: int) -> list[str]:
    return [row[at] for row in body if at < len(row) and row[at] not in ANY_MISSING]


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)
