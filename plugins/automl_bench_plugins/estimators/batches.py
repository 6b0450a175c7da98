"""Round-by-round training for boosters that cannot pause: they train a batch of rounds ahead."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

FIRST_BATCH_CELLS = 3e6  # rounds times cells: small tables get longer batches, which spread the overhead
GROWTH = 0.4  # the size of a later batch, as a share of the rounds trained so far


def batches(
    train_to: Callable[[int], Sequence[float | None]], cells: int, steps: int | None, seconds: float | None
) -> Iterator[float | None]:
    """Yield each round's training loss, until too little of `seconds` is left for another batch.

    `train_to(total)` continues training up to `total` rounds and returns the losses of the new ones. The first
    batch has `steps` rounds if that is given. `cells` is the size of the table, as a measure of a round's cost.
    """
    min_size = int(np.clip(FIRST_BATCH_CELLS / cells, 4, 40))
    done, size, deadline = 0, steps or min_size, time.perf_counter() + (seconds or math.inf)
    while True:
        start = time.perf_counter()
        yield from train_to(done + size)
        now, done = time.perf_counter(), done + size
        # A batch that ends after the deadline is wasted, so only 80% of the remaining time is planned.
        affordable = 0.8 * (deadline - now) * size / (now - start + 1e-9)
        if affordable < 2:
            return
        size = int(min(max(min_size, GROWTH * done), affordable))
