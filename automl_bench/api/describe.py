"""How a table is read, from Python."""

from collections.abc import Sequence
from typing import Any

from automl_bench.data.sources import load_table
from automl_bench.data.summary import Summary, summarize
from automl_bench.registry import load_registry
from automl_bench.settings.options import build
from automl_bench.settings.table import TableSettings


def describe(data: Any, *, plugin: Sequence[str] | str = (), **settings: Any) -> Summary:
    """Each column's kind and statistics, the target's balance, and what deserves a look.

    >>> describe("titanic").columns[0].kind
    'id'
    """
    chosen = build(TableSettings, settings)
    registry = load_registry([plugin] if isinstance(plugin, str) else plugin)
    return summarize(load_table(data, chosen, registry), chosen)
