"""The built-in metrics, in plain NumPy: they run on every fold of every trial.

Each agrees with its scikit-learn namesake and is NaN where it is undefined. Each has an exact influence
function, which gives every row's weight times the derivative of the score by that weight.
"""

from collections.abc import Iterator

from automl_bench import Metric, hookimpl
from automl_bench_plugins.metrics import confusion, losses, ranking


@hookimpl
def automl_bench_metrics() -> Iterator[Metric]:
    for family in (ranking, confusion, losses):
        yield from family.METRICS
