"""Paths as users type them."""

import os
from pathlib import Path


def expand_home(path: str | os.PathLike) -> Path:
    """Unlike `Path.expanduser`, this does not raise for a name such as `~draft.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
