"""For boosters that cannot pause after one round: train a batch of rounds ahead, and step through it."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

FIRST_BATCH_CELLS = 3e6  # rounds times cells; on a small table each batch's overhead is what costs
GROWTH = 0.4


def batches(
    train_to: Callable[[int], Sequence[float | None]], cells: int, steps: int | None, seconds: float | None
) -> Iterator[float | None]:
    """Each round's loss, from a function that trains up to a total and returns the new rounds' losses."""
    least = int(np.clip(FIRST_BATCH_CELLS / cells, 4, 40))
    done, size, deadline = 0, steps or least, time.perf_counter() + (seconds or math.inf)
    while True:
        start = time.perf_counter()
        yield from train_to(done + size)
        now, done = time.perf_counter(), done + size
        in_time = 0.8 * (deadline - now) * size / (now - start + 1e-9)  # a batch that ends late is wasted
        if in_time < 2:
            return
        size = int(min(max(least, GROWTH * done), in_time))
