"""Commands for the user to paste."""

import os
import re
import shlex
import sys


def command_line(*words: str | os.PathLike[str]) -> str:
    """Join `words`, quoted for cmd.exe on Windows and for a POSIX shell elsewhere."""
    quote = _quote_for_cmd if sys.platform == "win32" else shlex.quote
    return " ".join(quote(os.fspath(word)) for word in words)


def _quote_for_cmd(word: str) -> str:
    """`subprocess.list2cmdline` will not do: it leaves `&`, `^` and `%` for cmd.exe to act on."""
    if re.fullmatch(r"[\w.,:/\\+-]+", word):
        return word
    # %NAME% is expanded even between quotes, and a backslash is special only before a quote.
    parts = (re.sub(r'(\\+)(?="|\Z)', r"\1\1", part).replace('"', '""') for part in word.split("%"))
    return "^%".join(f'"{part}"' for part in parts)
