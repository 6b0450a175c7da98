"""Reports get shared, so they quote only the values in the table's summary, and never a rare value or an ID."""

from dataclasses import replace

from automl_bench.data.problem import Column, Features
from automl_bench.data.summary import Summary


def masked(features: Features, summary: Summary | None) -> Features:
    """The same features, with every other value of a category or text named by its number."""
    described = summary.columns if summary else ()
    quoted = {column.name: {count.label for count in column.top} for column in described}

    def mask(column: Column) -> Column:
        shown = quoted.get(column.name, ())
        levels = (level if level in shown else f"value {at}" for at, level in enumerate(column.levels, 1))
        return replace(column, levels=tuple(levels))

    return replace(features, columns=tuple(map(mask, features.columns)))
