"""A new run's folder, which appears whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from automl_bench.contract import InputError
from automl_bench.report.escaping import file_name


@dataclass(frozen=True)
class Draft:
    path: Path
    parent: Path
    out: Path | None

    def publish(self, name: str) -> Path:
        """Move it to `out`, or else to NAME-TIMESTAMP."""
        stem = f"{file_name(name)}-{datetime.now():%Y%m%d-%H%M%S}"
        folder = self.out or self.parent / free_name(stem, {own.name for own in self.parent.iterdir()})
        if folder.exists():  # an empty folder that the user made, and may be standing in
            for part in sorted(self.path.iterdir()):
                shutil.move(part, folder)
        else:
            self.path.rename(folder)
        return folder


@contextmanager
def draft_folder(out: str | None) -> Iterator[Draft]:
    folder = Path(out).expanduser().absolute() if out else None
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{out} already exists, and is never overwritten: name a new folder, or resume it")
    parent = Path("reports").absolute() if folder is None else folder if folder.exists() else folder.parent
    parent_is_new = not parent.exists()
    parent.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(prefix=".draft-", dir=parent, ignore_cleanup_errors=True) as hidden:
            Path(hidden, "run").mkdir()  # with ordinary permissions, unlike the temporary folder
            yield Draft(Path(hidden, "run"), parent, folder)
    finally:
        if parent_is_new and not any(parent.iterdir()):
            parent.rmdir()


def free_name(name: str, taken: set[str]) -> str:
    """`name`, or else `name_2`, `name_3` and so on."""
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
    return next(own for own in candidates if own not in taken)
