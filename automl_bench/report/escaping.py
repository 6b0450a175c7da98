"""Keeping users' text as text in terminals, Markdown, LaTeX, spreadsheets and file names."""

import re

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_TERMINAL_CODE = re.compile(
    r"""
    (?:\x1b\[|\x9b) [0-?]* [ -/]* [@-~]                                       # colours, moves of the cursor
    | (?:\x1b[]PX^_]|[\x90\x98\x9d-\x9f]) [^\x07\x1b\x80-\x9f\n]* (?:\x07|\x1b\\|\x9c)  # titles, links
    | \x1b [ -/]* [0-~]                                                       # any other escape
    | [\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]                                   # a lone control character
    """,
    re.VERBOSE,
)
_LONE_RETURN = re.compile(r"\r(?!\n)")  # a terminal would write over the line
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
    """A cell that is safe in CSV: no terminal codes, and an apostrophe before a formula. Tabs and lines stay."""
    if not isinstance(value, str):
        return value
    text = value if value.isprintable() else _LONE_RETURN.sub("\n", _TERMINAL_CODE.sub("", value))
    return f"'{text}" if _FORMULA.match(text) else text


def file_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text).strip("_-")[:60] or "table"
