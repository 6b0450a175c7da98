"""A table as read, before any column has a kind."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from automl_bench.contract import InputError, Task, unknown
from automl_bench.data.wording import listed

UNNAMED = "Unnamed: "  # then the position, as pandas writes it
NUMBERED = "column_"  # then the position from 1, in a file without a header


@dataclass(frozen=True, eq=False)
class Table:
    """Cells under unique string names, and what their source says about them."""

    frame: pd.DataFrame
    name: str = "table"
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    target: str | None = None
    task: Task | None = None
    weight: str | None = None  # the column of row weights, where the format has them
    categories: frozenset[str] = frozenset()  # columns that the source declares to be categorical
    percentages: frozenset[str] = frozenset()  # columns of a sheet that stores 0.12 and shows 12%
    index_columns: frozenset[str] = frozenset()  # dates from a frame's index, used only where they are named
    from_file: bool = False  # its cells had no types, so the text "1" is the number 1
    headerless: bool = False
    decimal: str = "."  # for numbers like 1,234, which could be read either way
    decimal_known: bool = False  # other numbers in the table show the mark, or the user gave it
    day_first: bool | None = None  # what the table suggests for dates like 01/02/2024
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def lookup(self, name: str) -> str | None:
        """The column called `name`, ignoring case, spaces and underscores if that leaves just one match."""
        if name in self.frame.columns:
            return name
        matches = self._names_by_key.get(name_key(name), [])
        if self.headerless and not matches:
            matches = self._names_by_key.get(name_key(NUMBERED + name), [])
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.frame.columns:
            names.setdefault(name_key(name), []).append(name)
        return names

    def find(self, name: str) -> str:
        """Like `lookup`, with an error that offers the nearest names."""
        if (found := self.lookup(name)) is not None:
            return found
        if self.headerless:
            columns = f"its columns are {self.frame.columns[0]} to {self.frame.columns[-1]}"
            cause = f"No column named {name!r}: the file has no header, so {columns}"
            raise InputError(f"{cause}. If it has one, give --header-row")
        raise unknown("column", name, self.frame.columns)


def name_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def numbered_names(count: int) -> list[str]:
    return [f"{NUMBERED}{number}" for number in range(1, count + 1)]


def unique_names(names: Iterable[str]) -> tuple[list[str], tuple[str, ...]]:
    """A unique name for every column, and a note if some were duplicates."""
    given = [name if name.strip() else f"{UNNAMED}{position}" for position, name in enumerate(names)]
    taken, suffixes, unique = set(given), dict[str, int](), []
    for name in given:
        candidate = name
        while name in suffixes and candidate in taken:
            suffixes[name] += 1
            candidate = f"{name}.{suffixes[name]}"
        suffixes.setdefault(name, 0)
        taken.add(candidate)
        unique.append(candidate)
    shared = [name for name, count in suffixes.items() if count]
    note = f"Columns share the name {listed(shared)}; the later ones end in .1, .2, ..."
    return unique, (note,) if shared else ()
