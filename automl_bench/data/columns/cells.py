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
_NULL_MARKERS = {"", "?", "n/a", "N/A", "N/a", "NULL", "null", "Null", "NaN", "nan", "<NA>", "NaT", r"\N"}
ALWAYS_MISSING = frozenset(_NULL_MARKERS | SPREADSHEET_ERRORS)
# These mean missing among numbers and dates. Among labels they can be values: NA is Namibia, and - is a grade.
_DASHES = {"-", "--", "–", "—"}
MISSING_AMONG_NUMBERS = frozenset({"NA", "na", "N.A.", "n.a.", "None", "none", ".", ".."} | _DASHES)
ANY_MISSING = ALWAYS_MISSING | MISSING_AMONG_NUMBERS
SAMPLE_SIZE = 200
_INVISIBLE = re.compile("[\x00\u200b\ufeff\ud800-\udfff]")


class Numeral(str):
    """A cell that its source stores as a number, so no decimal mark is in doubt."""


@dataclass(frozen=True)
class Cells:
    codes: np.ndarray  # each row's position in `texts`, or -1 if it is missing
    texts: np.ndarray

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def sample(self) -> list[str]:
        """Some texts from all over the column."""
        return self.texts[:: len(self.texts) // SAMPLE_SIZE + 1].tolist()

    def to_rows(self, values: Any) -> np.ndarray:
        """Expand one value per text into one float per row, with NaN where the cell is missing."""
        return np.append(np.asarray(values, float), np.nan)[self.codes]

    def float_codes(self) -> np.ndarray:
        return np.where(self.codes < 0, np.nan, self.codes)

    def renamed(self, texts: Sequence[str] | np.ndarray) -> "Cells":
        """Each text replaced; those that become equal are merged."""
        codes, merged = pd.factorize(np.asarray(texts, object))
        return Cells(np.append(codes, -1)[self.codes], merged)

    def without(self, markers: frozenset[str]) -> "Cells":
        if markers.isdisjoint(self.texts.tolist()):
            return self
        return self.only(~pd.Index(self.texts, dtype=object).isin(markers))

    def only(self, kept: np.ndarray) -> "Cells":
        """The cells with the texts outside the mask `kept` made missing."""
        if kept.all():
            return self
        return Cells(np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[self.codes], self.texts[kept])


def read_cells(series: pd.Series) -> Cells:
    """Any column as clean texts, with the usual markers of a missing value taken out."""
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
    return cells.without(ALWAYS_MISSING)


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
    if series.dtype.kind == "O":  # a categorical, say
        series = series.astype(object)
    try:
        return series.to_numpy(float, na_value=np.nan)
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
