"""The jobs' shared state, in a file that every worker memory-maps so that its arrays are held only once."""

import mmap
import pickle
from pathlib import Path
from typing import Any, BinaryIO

import cloudpickle

ALIGNMENT = 64


def write_state(state: Any, file: BinaryIO) -> None:
    buffers: list[pickle.PickleBuffer] = []
    payload = cloudpickle.dumps(state, protocol=5, buffer_callback=buffers.append)
    pickle.dump((payload, [buffer.raw().nbytes for buffer in buffers]), file)
    for buffer in buffers:
        file.write(bytes(-file.tell() % ALIGNMENT))
        file.write(buffer.raw())


def map_state(path: Path) -> Any:
    with path.open("rb") as file:
        payload, sizes = pickle.load(file)
        position = file.tell()
        mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    buffers = []
    for size in sizes:
        position += -position % ALIGNMENT
        buffers.append(mapped[position : position + size])
        position += size
    return pickle.loads(payload, buffers=buffers)
