"""Labels: which spellings mean the same, and matching new cells to the levels seen in training."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd

from automl_bench.tables.columns.cells import Cells
from automl_bench.tables.columns.numbers import read_amount

_TRUTH = dict.fromkeys(("false", "no", "f", "n"), False) | dict.fromkeys(("true", "yes", "t", "y"), True)
_PUNCTUATION = str.maketrans("’‘–—", "''--")
MOST_SHORT_SLIPS = 4  # M/m and F/f are slips; a whole alphabet in both cases is meant


def spelling_key(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().translate(_PUNCTUATION).removesuffix(".") or text


def truth(text: str) -> bool | None:
    return _TRUTH.get(spelling_key(text))


def merge_spellings(cells: Cells) -> Cells:
    """`Yes`, `yes` and `YES.` all become the commonest of them."""
    keys = [spelling_key(text) for text in cells.texts]
    clashes = [key for key, count in Counter(keys).items() if count > 1]
    short = all(len(key) <= 2 for key in keys)
    if not clashes or (short and (len(set(keys)) == 1 or len(clashes) > MOST_SHORT_SLIPS)):
        return cells
    commonest = {
        key: text for _, text, key in sorted(zip(cells.counts.tolist(), cells.texts, keys, strict=True))
    }
    return cells.renamed([commonest[key] for key in keys])


def match_levels(texts: np.ndarray, levels: Sequence[str], exactly: bool = False) -> np.ndarray:
    """Each text's position in `levels`, or -1: by its spelling, else by what it means (7 is 007, 1 is yes)."""
    codes = pd.Index(levels, dtype=object).get_indexer(pd.Index(texts, dtype=object))
    if exactly:
        return codes
    keys: list[Callable[[str], Hashable]] = [spelling_key, lambda text: read_amount(text, ".")]
    if len(levels) <= 2:
        keys.append(lambda text: {"0": False, "1": True}.get(text, truth(text)))
    for key in keys:
        if (unmatched := codes < 0).any():
            known = {key(level): code for code, level in enumerate(levels)} | {None: -1}
            codes[unmatched] = [known.get(key(text), -1) for text in texts[unmatched]]
    return codes


def sorted_levels(texts: np.ndarray) -> list[str]:
    """Numerals by value, anything else by spelling."""
    try:
        return sorted(texts, key=lambda text: (float(text), text))
    except ValueError:
        return sorted(texts)
