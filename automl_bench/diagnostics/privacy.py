"""A report gets sent on, so it quotes only the values that the table's summary does: never a rare or key-like one."""

from dataclasses import replace

from automl_bench.data.problem import Features
from automl_bench.data.summary import Summary


def masked(features: Features, summary: Summary | None) -> Features:
    """The same features, with every other value of a category or text named by its number."""
    quoted = (
        {column.name: {count.label for count in column.top} for column in summary.columns} if summary else {}
    )

    def levels(name: str, values: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            value if value in quoted.get(name, ()) else f"value {at}" for at, value in enumerate(values, 1)
        )

    columns = tuple(replace(column, levels=levels(column.name, column.levels)) for column in features.columns)
    return replace(features, columns=columns)
