"""Phrases for notes and warnings."""

from collections.abc import Iterable

MAX_LISTED = 6


def counted(count: int | float, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def listed(names: Iterable[object]) -> str:
    quoted = [repr(name) for name in names]
    rest = len(quoted) - MAX_LISTED
    return ", ".join(quoted[:MAX_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def abridged(lines: list[str], most: int = 8) -> list[str]:
    """The first `most` lines and a count of the rest."""
    if len(lines) <= most + 1:
        return lines
    return [*lines[:most], f"There are {len(lines) - most:,} more of this sort."]
