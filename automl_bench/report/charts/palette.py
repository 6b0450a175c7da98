"""Colours: mid-tones, so that one figure suits light and dark pages alike."""

import itertools
from collections.abc import Collection, Iterable

Palette = dict[str, str]

GREY = "#8b929c"
BLUE, ORANGE = "#1f7fc1", "#e69f00"
# The hues of Okabe and Ito, then of Paul Tol, which stay distinct under the common kinds of colour blindness.
# No palette does that for twenty colours, so a model's name always stands beside its colour.
DISTINCT = (BLUE, ORANGE, "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#7a68d4", "#999933")
MORE = (
    *("#44aa99", "#aa4499", "#cc6677", "#a6761d", "#77aadd", "#228833", "#ee8866", "#ccbb44"),
    *("#ee3377", "#4477aa", "#66ccbb", "#b59be0", "#a8534a", "#88bb44"),
)
SYMBOLS = ("circle", "diamond", "square", "triangle-up", "cross", "x", "triangle-down", "star")
VIRIDIS = [[0, "#55489c"], [0.35, "#2c7f9e"], [0.7, "#45bf70"], [1, "#e8cf1e"]]  # without its darkest end


def model_palette(names: Iterable[str], baselines: Collection[str]) -> Palette:
    """The first names get the most distinct colours, and a baseline is grey."""
    colours = itertools.cycle(DISTINCT + MORE)
    return {name: GREY if name in baselines else next(colours) for name in dict.fromkeys(names)}


def translucent(colour: str, alpha: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{alpha})"


def shades(colour: str) -> list:
    """A scale that starts from the page's own background."""
    return [[0, translucent(colour, 0.05)], [1, translucent(colour, 0.7)]]


def two_sided() -> list:
    """Orange below the middle and blue above it."""
    stops = [(0, ORANGE, 0.65), (0.5, ORANGE, 0.03), (0.5, BLUE, 0.03), (1, BLUE, 0.7)]
    return [[place, translucent(colour, alpha)] for place, colour, alpha in stops]
