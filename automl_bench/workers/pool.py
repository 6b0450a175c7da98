"""Opening a pool of local or Dask workers."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from automl_bench.system.scratch import scratch_folder
from automl_bench.system.signals import unwind_on_signals
from automl_bench.workers.jobs import Pool
from automl_bench.workers.local import LocalPool


@contextmanager
def open_pool(
    workers: int | None = None, memory: int | None = None, folder: Path | None = None, scheduler: Any = None
) -> Iterator[Pool]:
    """Use local workers, or those of a Dask `scheduler` (an address or a client). They log to `folder`."""
    with unwind_on_signals(), nullcontext(folder) if folder else scratch_folder() as log_folder:
        if scheduler is None:
            pool: Pool = LocalPool(log_folder, workers, memory)
        else:
            from automl_bench.workers.cluster import ClusterPool  # Dask is optional

            pool = ClusterPool(log_folder, scheduler, memory)
        with closing(pool):
            yield pool
