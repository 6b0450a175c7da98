"""A column as its distinct texts, so that each is cleaned and parsed once however often it occurs."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
GAPS = frozenset({"", "?", "n/a", "N/A", "N/a", "NULL", "null", "Null", "NaN", "nan", "<NA>", "NaT", r"\N"})
GAPS |= SPREADSHEET_ERRORS
# Among words these are values: Namibia, no garage, a minus grade.
GAPS_AMONG_NUMBERS = frozenset({"NA", "na", "N.A.", "n.a.", "None", "none", "-", "--", "–", "—", ".", ".."})
ANY_GAP = GAPS | GAPS_AMONG_NUMBERS
SAMPLE_SIZE = 200
_INVISIBLE = re.compile("[\x00\u200b\ufeff\ud800-\udfff]")


class Numeral(str):
    """A cell that its source stores as a number, so no decimal mark is in doubt."""


@dataclass(frozen=True)
class Cells:
    codes: np.ndarray  # each row's position in `texts`, or -1 for a gap
    texts: np.ndarray

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def sample(self) -> list[str]:
        """Some texts from all over the column."""
        return self.texts[:: len(self.texts) // SAMPLE_SIZE + 1].tolist()

    def spread(self, values: Any) -> np.ndarray:
        """One value per text, as one float per row."""
        return np.append(np.asarray(values, float), np.nan)[self.codes]

    def renamed(self, texts: Sequence[str] | np.ndarray) -> "Cells":
        """Each text replaced; those that become equal are merged."""
        codes, merged = pd.factorize(np.asarray(texts, object))
        return Cells(np.append(codes, -1)[self.codes], merged)

    def without(self, gaps: frozenset[str]) -> "Cells":
        if gaps.isdisjoint(self.texts.tolist()):
            return self
        return self.only(~pd.Index(self.texts, dtype=object).isin(gaps))

    def only(self, kept: np.ndarray) -> "Cells":
        if kept.all():
            return self
        return Cells(np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[self.codes], self.texts[kept])


def read_cells(series: pd.Series) -> Cells:
    """Any column as clean texts, with the usual marks for a gap taken out."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        cells = Cells(series.cat.codes.to_numpy(np.intp), series.cat.categories.to_numpy(object))
        cells = cells.only(cells.counts > 0)
    else:
        try:
            codes, values = pd.factorize(series.to_numpy() if series.dtype == object else series)
        except (TypeError, NotImplementedError, UnicodeError):  # cells that hold lists, say
            codes, values = pd.factorize(np.array([cell_text(value) for value in series], object))
        cells = Cells(codes, np.asarray(values.astype(object)))
    if not _is_clean(cells.texts):
        cells = cells.renamed([cell_text(value) for value in cells.texts])
    return cells.without(GAPS)


def cell_text(value: Any) -> str:
    """One spelling for a value, whatever its type, spacing or Unicode form."""
    if isinstance(value, bool | np.bool_):
        return str(value)
    if isinstance(value, float | np.floating):
        return Numeral(without_point(value))
    if isinstance(value, int | np.integer | Decimal):
        return Numeral(value)
    if value is None:
        return ""
    if isinstance(value, timedelta):  # never like a time of day
        return str(pd.Timedelta(value))
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def without_point(value: Any) -> Any:
    """7.0 as 7; anything else as it is."""
    whole = isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e16
    return int(value) if whole else value


def holds_numbers(series: pd.Series) -> bool:
    """Whether the column's type says so, or the type of every cell."""
    if series.dtype == object or isinstance(series.dtype, pd.CategoricalDtype):
        return stored_type(series) in {"integer", "floating", "mixed-integer-float"}
    return series.dtype.kind in "iufm"


def stored_type(series: pd.Series) -> str:
    categorical = isinstance(series.dtype, pd.CategoricalDtype)
    return pd.api.types.infer_dtype(series.cat.categories if categorical else series)


def stored_numbers(series: pd.Series) -> np.ndarray | None:
    """The column as floats, if it holds numbers. Durations become seconds."""
    if not holds_numbers(series):
        return None
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if isinstance(series.dtype, np.dtype) and series.dtype != object:
        return series.to_numpy(float)
    try:
        return (series.astype(object) if series.dtype.kind == "O" else series).to_numpy(
            float, na_value=np.nan
        )
    except (TypeError, OverflowError):  # an integer beyond any float
        return None


def _is_clean(texts: np.ndarray) -> bool:
    """Whether `cell_text` would change nothing: a test on all texts at once is many times quicker."""
    try:
        joined = " ".join([text for text in texts.tolist() if text != ""])
    except TypeError:
        return False
    spaced = "  " in joined or joined.startswith(" ") or joined.endswith(" ")
    return not spaced and joined.isprintable() and unicodedata.is_normalized("NFC", joined)
