"""Labels: which spellings mean the same, and matching new cells to the levels seen in training."""

import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from automl_bench.data.columns.cells import Cells, cell_text
from automl_bench.data.columns.date_spellings import year_first
from automl_bench.data.columns.numbers import read_amount

_TRUTH = dict.fromkeys(("false", "no", "f", "n"), False) | dict.fromkeys(("true", "yes", "t", "y"), True)
_SEXES = dict.fromkeys(("f", "female", "woman"), "F") | dict.fromkeys(("m", "male", "man"), "M")
_PUNCTUATION = str.maketrans("’‘–—", "''--")
MAX_CASE_TYPOS = 4  # M/m and F/f are typos, but many short codes in both cases are distinct labels
FEW_LEVELS = 3  # up to here, a level is also found by a synonym


class Sealed(str):
    """The checksum of a level, which stands in for it in an exported model so that its text is not disclosed."""

    checksums: tuple[int | None, ...]  # one for each way of matching it: exactly, by spelling and by value


def spelling_key(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().translate(_PUNCTUATION).removesuffix(".") or text


def sealed(levels: tuple[str, ...]) -> tuple[str, ...]:
    """The levels as checksums, which new cells still match. Up to `FEW_LEVELS` are not private, and stay text."""

    def seal(level: str) -> str:
        if isinstance(level, Sealed):
            return level
        stand_in = Sealed(_key_checksum(level))
        stand_in.checksums = tuple(_key_checksum(key(level)) for key in _KEYS)
        return stand_in

    return levels if len(levels) <= FEW_LEVELS else tuple(map(seal, levels))


def parse_boolean(text: str) -> bool | None:
    return _TRUTH.get(spelling_key(text))


def merge_spellings(cells: Cells) -> Cells:
    """`Yes`, `yes` and `YES.` all become the commonest of them."""
    keys = [spelling_key(text) for text in cells.texts]
    collisions = [key for key, count in Counter(keys).items() if count > 1]
    short = all(len(key) <= 2 for key in keys)
    if not collisions or (short and (len(set(keys)) == 1 or len(collisions) > MAX_CASE_TYPOS)):
        return cells
    by_count = sorted(zip(cells.counts.tolist(), cells.texts, keys, strict=True))
    commonest = {key: text for _, text, key in by_count}
    return cells.renamed([commonest[key] for key in keys])


def parse_binary(text: str) -> bool | None:
    """Like `parse_boolean`, with 1 for yes and 0 for no."""
    return {"0": False, "1": True}.get(_value_key(text) or "", parse_boolean(text))


def match_levels(texts: np.ndarray, levels: Sequence[str], exactly: bool = False) -> np.ndarray:
    """Each text's position in `levels`, or -1: by its spelling, else by its value (7 is 007, 1 is yes)."""
    is_sealed = bool(levels) and isinstance(levels[0], Sealed)
    codes = pd.Index([] if is_sealed else levels, dtype=object).get_indexer(pd.Index(texts, dtype=object))
    keys: list[Callable[[str], object]] = [] if exactly else [*_KEYS]
    if keys and len(levels) <= FEW_LEVELS and {False, True} <= set(map(parse_binary, levels)):
        keys.append(parse_binary)
    for position, key in enumerate(keys):
        if not (unmatched := codes < 0).any():
            break
        known = [level.checksums[position] if isinstance(level, Sealed) else key(level) for level in levels]
        code_of = {value: code for code, value in enumerate(known) if value is not None}
        if code_of:
            wanted = (_key_checksum(key(text)) if is_sealed else key(text) for text in texts[unmatched])
            codes[unmatched] = [code_of.get(value, -1) for value in wanted]
    return codes


def match_synonyms(texts: np.ndarray, levels: Sequence[str]) -> np.ndarray:
    """Like `match_levels`, where the levels are M and F and the texts Male and Female, or the other way round."""
    few = levels if len(levels) <= FEW_LEVELS else ()
    code_of = {_SEXES.get(spelling_key(level)): code for code, level in enumerate(few)} | {None: -1}
    if not {"F", "M"} <= code_of.keys():
        return np.full(len(texts), -1)
    return np.array([code_of[_SEXES.get(spelling_key(text))] for text in texts], int)


def sorted_levels(texts: np.ndarray) -> list[str]:
    """Numerals by value, anything else by spelling."""
    try:
        return sorted(texts, key=lambda text: (float(text), text))
    except ValueError:
        return sorted(texts)


def _value_key(text: str) -> str | None:
    """One spelling for a number or a date."""
    if text.isdecimal():  # exact, however long
        return text.lstrip("0") or "0"
    if amount := read_amount(text, "."):
        return cell_text(amount.value) + amount.unit
    return year_first(text, None)[0].removesuffix(" 00:00:00") or None


def _key_checksum(key: object) -> int | None:
    return None if key is None else zlib.crc32(str(key).encode(errors="replace"))


_KEYS: tuple[Callable[[str], str | None], ...] = (str, spelling_key, _value_key)
