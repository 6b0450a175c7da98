"""Keeping users' text as text in terminals, Markdown, LaTeX, spreadsheets and file names."""

import re

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
}
# A leading sign is harmless before a plain number or amount, or on its own.
_FORMULA = re.compile(r"[\t\r]|\s*(?:[=@]|[+-](?![+-]*$|[\d.,]+(?:[eE][+-]?\d+)?%?$))")


def printable(text: str) -> str:
    """Control characters, terminal escapes among them, spelled out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def markdown(text: str) -> str:
    # An underscore between letters is never emphasis, and model names are full of them.
    text = re.sub(r"[\\`*\[\]|~$]|(?<!\w)_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;")


def latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in printable(text))


def spreadsheet(value: object) -> object:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def file_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text).strip("_-")[:60] or "table"
