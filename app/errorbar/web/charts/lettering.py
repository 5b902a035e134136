"""Fits words into the room that a chart has for them.

The reader's fonts decide how wide a text is, and the server may lack them. So widths are those of DejaVu Sans, the
widest font that a browser commonly falls back on.
"""

import re
import unicodedata
from collections.abc import Sequence

from errorbar.web.text import shorten_all

FONT_SIZE, LINE = 12, 15

_BY_WIDTH = {
    0.32: " ,.'ijlIJ",
    0.41: "/:;\\|f-()[]t!r",
    0.55: '"*_`sz“”?c',
    0.62: "LFkvxyPTYaoe",
    0.85: "#&+<=>^~→\N{MINUS SIGN}wмыюф",
    1.0: "MWm%@…жшщæœÆ",
    1.1: "ЖШЩЮŒ",
}
_EMS = {character: width for width, characters in _BY_WIDTH.items() for character in characters}
_FEWEST = 4
_WORD = re.compile(r"[^ _/]*[ _/]|[^ _/]+")


def _em(character: str) -> float:
    if character in _EMS:
        return _EMS[character]
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.25 if unicodedata.category(character) == "So" else 1
    return 0.79 if character.isupper() else 0.64 if character.isascii() else 0.7


def text_width(text: str) -> float:
    return FONT_SIZE * sum(map(_em, text))


def fit(text: str, width: float) -> str:
    """Shorten a text to one line of this width."""
    return fit_all([text], width)[0]


def fit_all(texts: Sequence[str], width: float) -> list[str]:
    """Shorten texts that stand together to one line each, so that they can still be told apart."""
    return ["".join(lines) for lines in wrap_all(texts, width, 1)]


def wrap_all(texts: Sequence[str], width: float, most_lines: int) -> list[list[str]]:
    """Break each text into lines. Those that need too many are shortened, so that they can still be told apart."""

    def longest_that_fit(group: Sequence[str]) -> list[str]:
        most = max(_FEWEST, int(most_lines * width / (min(_BY_WIDTH) * FONT_SIZE)))
        while True:
            labels = shorten_all(group, most)
            if most <= _FEWEST or all(len(_lines(label, width)) <= most_lines for label in labels):
                return labels
            most = min(most, max(map(len, labels))) - 1 - most // 40

    labels = [longest_that_fit([text])[0] for text in texts]
    if len(set(labels)) < len(set(texts)):
        labels = longest_that_fit(texts)
    return [_lines(label, width) for label in labels]


def _lines(text: str, width: float) -> list[str]:
    """Break a text after its words, and inside any word that is wider than a line."""
    lines = [""]
    for word in _WORD.findall(text):
        for piece in [word] if text_width(word.rstrip()) <= width else word:
            if lines[-1] and text_width((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]
