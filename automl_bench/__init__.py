"""Tune and compare machine-learning models on a table, with scores that hold on new data.

>>> from automl_bench import compare
>>> compare("titanic", time=10).leaderboard()  # doctest: +SKIP
"""

import lazy_loader

__version__ = "0.3.0"

# The public names are in `__init__.pyi`. Each is imported on first use, so `--help` does not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
