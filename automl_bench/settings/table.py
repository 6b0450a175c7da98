"""How a table is read, and what to predict from it."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from automl_bench.contract import Task
from automl_bench.settings.options import Count, Names, option

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal[".", ","]
Year = Annotated[int, msgspec.Meta(ge=1100, le=2999)]


@dataclass(frozen=True, kw_only=True)
class ReadSettings:
    """Reading the file"""

    sheet: str | None = option(None, "NAME", "the sheet of a workbook")
    header: bool = option(True, "", "the first row is data; columns are named column_1, column_2, ...")
    header_row: Count | None = option(None, "N", "the row that holds the column names (default: found)")
    separator: str | None = option(None, "CHAR", "between fields: a character, tab or space (default: found)")
    encoding: str | None = option(None, "NAME", "of a text file, such as cp1250 (default: found)")
    decimal: DecimalMark | None = option(None, "MARK", "the decimal mark, . or , (default: found)")
    date_order: DateOrder | None = option(
        None, "ORDER", "day-first or month-first, for dates like 01/02/2024"
    )
    missing: Names = option(
        (), "CODE,...", "values that mean missing, such as -999, or age=99 for one column"
    )
    skip_bad_rows: bool = option(False, "", "leave out rows with more fields than the header")


@dataclass(frozen=True, kw_only=True)
class TableSettings(ReadSettings):
    """What to predict, and from what"""

    target: str | None = option(None, "COL", "the column to predict; required for a file")
    task: Task | None = option(None, "TASK", "binary, multiclass or regression (default: inferred)")
    columns: Names = option((), "COL,...", "use exactly these features")
    drop: Names = option((), "COL,...", "leave these columns out")
    drop_incomplete: bool = option(False, "", "leave out rows with missing values")
    positive: str | None = option(
        None, "LABEL", "the positive class (default: 1, true or yes, else the rarer one)"
    )
    weight: str | None = option(None, "COL", "row weights")
    group: str | None = option(None, "COL", "keep rows that share this value in one fold")
    order_by: str | None = option(None, "COL", "validate forward in time along this column")
    horizon: str | None = option(None, "SPAN", "how far ahead each fold predicts, such as 30d or 3mo")
    gap: str | None = option(
        None, "SPAN", "the wait between a fold's training rows and those that it predicts"
    )
    fold_column: str | None = option(None, "COL", "your own folds")
    kind: dict[str, str] = option({}, "COL=KIND", "read a column as number, category, date, text or id")
    date_format: dict[str, str] = option({}, "COL=FORMAT", "read a column as dates, such as day=%Y%m%d")
    last_year: dict[str, Year] = option({}, "COL=YEAR", "the latest year that a two-digit year can mean")
    category_order: dict[str, str | Names] = option({}, "COL=A,B,...", "a column's values, lowest first")
    merge_spellings: bool = option(
        True, "", "keep values apart that differ only in case, such as Yes and yes"
    )
