"""The largest tables that are accepted. Larger ones are refused before they can exhaust the memory."""

from automl_bench.contract import InputError
from automl_bench.system.memory import total_memory

MAX_ROWS = 100_000_000
MAX_COLUMNS = 100_000
MAX_CLASSES = 1_000
MEMORY_SHARE = 4  # a file and its parsed copies must fit together
MAX_EXPANSION = 200  # real tables compress 5 to 50 times
ANY_EXPANSION_BELOW = 256 * 2**20


def most_bytes() -> int:
    return total_memory() // MEMORY_SHARE


def check_size(size: int, packed: int | None = None) -> None:
    """Refuse a file of `size` bytes that is too large, or that grew too much from its `packed` size."""
    if size > most_bytes():
        raise InputError(
            f"the data is over the limit of {most_bytes() / 2**30:.1f} GB (1/{MEMORY_SHARE} of this machine's "
            "memory, or of the container's or job's): use a sample of its rows"
        )
    if packed is not None and size > max(ANY_EXPANSION_BELOW, MAX_EXPANSION * packed):
        raise InputError(f"it expands past the limit of {MAX_EXPANSION} times its size: unpack it yourself")


def check_shape(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"its {rows:,} rows are over the limit of {MAX_ROWS:,}")
    if columns > MAX_COLUMNS:
        raise InputError(f"its {columns:,} columns are over the limit of {MAX_COLUMNS:,}")
