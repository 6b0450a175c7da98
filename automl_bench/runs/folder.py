"""A new run's folder, which appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from automl_bench.contract import InputError
from automl_bench.report.escaping import file_name
from automl_bench.system.paths import expand_home
from automl_bench.system.scratch import remove_abandoned, scratch_folder
from automl_bench.system.signals import unwind_on_signals


@dataclass(frozen=True)
class Draft:
    path: Path
    parent: Path
    out: Path | None

    def publish(self, name: str) -> Path:
        """Move it to `out`, or else to NAME-TIMESTAMP."""
        if self.out == self.parent:  # an empty folder that the user made, and perhaps their working directory
            for part in sorted(self.path.iterdir()):
                shutil.move(part, self.parent)
            return self.parent
        stem = f"{file_name(name)}-{datetime.now():%Y%m%d-%H%M%S}"
        taken = {entry.name for entry in self.parent.iterdir()}
        while True:
            folder = self.out or self.parent / free_name(stem, taken)
            try:
                return self.path.rename(folder)
            except OSError:
                if not folder.exists():
                    raise
                if self.out:
                    raise _occupied(self.out) from None
                taken.add(folder.name)  # by a run that started at the same moment


@contextmanager
def draft_folder(out: str | None) -> Iterator[Draft]:
    folder, reports = _located(out) if out else None, Path("reports").absolute()
    parent = reports if folder is None else folder if folder.is_dir() else folder.parent
    for place in {parent, reports, reports.parent}:
        remove_abandoned(place)
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise _occupied(folder)
    if parent.is_file():
        raise InputError(f"{parent} is a file, so it cannot hold the run: name another folder with --out")
    parent_is_new = not parent.exists()
    with unwind_on_signals():
        try:
            with scratch_folder(parent) as path:
                yield Draft(path, parent, folder)
        finally:
            if parent_is_new:
                with suppress(OSError):  # it holds a run
                    parent.rmdir()


def free_name(name: str, taken: set[str]) -> str:
    """`name`, or else `name_2`, `name_3` and so on."""
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _located(out: str) -> Path:
    """A link to a folder that is yet to be made stands for that folder."""
    folder = expand_home(out).absolute()
    return Path(os.path.realpath(folder)) if folder.is_symlink() and not folder.exists() else folder


def _occupied(folder: Path) -> InputError:
    return InputError(f"{folder} already exists, and is never overwritten: name a new folder, or resume it")
