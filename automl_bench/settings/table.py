"""How a table is read, and what to predict from it."""

from dataclasses import dataclass

from automl_bench.contract import Task
from automl_bench.settings.options import Names, option


@dataclass(frozen=True, kw_only=True)
class ReadSettings:
    """Reading the file"""

    sheet: str | None = option(None, "NAME", "the sheet of a workbook")


@dataclass(frozen=True, kw_only=True)
class TableSettings(ReadSettings):
    """What to predict, and from what"""

    target: str | None = option(None, "COL", "the column to predict; required for a file")
    task: Task | None = option(None, "TASK", "binary, multiclass or regression (default: inferred)")
    columns: Names = option((), "COL,...", "use exactly these features")
    drop: Names = option((), "COL,...", "leave these columns out")
    drop_incomplete: bool = option(False, "", "leave out rows with gaps")
    positive: str | None = option(None, "LABEL", "the positive class (default: the rarer one)")
    weight: str | None = option(None, "COL", "row weights")
    group: str | None = option(None, "COL", "keep rows that share this value in one fold")
    order_by: str | None = option(None, "COL", "validate forward in time along this column")
    fold_column: str | None = option(None, "COL", "your own folds")
