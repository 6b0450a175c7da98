"""A text's key and checksum. Workers import this, so it imports nothing heavy."""

import unicodedata
import zlib

_PUNCTUATION = str.maketrans("’‘–—", "''--")


class Sealed(str):
    """Stands in for a level that must not be quoted: its checksum, and one for each of its other spellings."""

    checksums: tuple[int | None, ...]


def spelling_key(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().translate(_PUNCTUATION).removesuffix(".") or text


def checksum(text: str) -> int:
    return int(text) if isinstance(text, Sealed) else zlib.crc32(text.encode(errors="replace"))
