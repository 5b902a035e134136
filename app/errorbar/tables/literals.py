"""Reads a list or a map from the text that JSON, Python, pandas, NumPy, PyTorch or R printed for it.

`ast.literal_eval` will not do: it refuses NumPy's `[0.1 0.9]`, and joins NumPy's `['a' 'b']` into the one label "ab".
"""

import ast
import json
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

OPENING = r"^\s*(?:[\[{(]|(?:np\.|numpy\.)?(?:array|tensor|c|set|frozenset|character)\()"
"""Text that holds a list or a map starts like this."""

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<quoted>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
        |(?P<keyword>,\s*+(?:dtype|device|requires_grad|grad_fn)=(?:'[^']*+'|[^\s,()]++))
        |(?P<empty>(?:character|integer|numeric)\(0\))
        |(?P<call>(?:(?:np|numpy)\.\w++|array|tensor|c|set|frozenset)\()
        |(?P<mark>[\[\]{}(),:])
        |(?P<word>[^\s\[\]{}(),:'"][^\s\[\]{}(),:"]*)
        |(?P<stray>\S))""",
    re.VERBOSE | re.DOTALL,
)
"""A keyword is what NumPy and PyTorch print after an array's values."""
_ESCAPE = re.compile(r"""\\(?:[\\'"abfnrtv]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})""")
_SCALAR = re.compile(r"[+-]?(?:\.?[0-9][0-9.eE+-]*|inf|nan)|True|False|None")
_NOTHING = ("None", "null", "nan", "NaN", "<NA>")
_NUMPY_WORDS = {"np.True_": "True", "np.False_": "False", "np.nan": "nan"}
_CLOSING = {"[": "]", "(": ")", "{": "}"}
_DEEPEST = 8

_Tokens = deque[tuple[str, str]]


class Elided(ValueError):
    """The text leaves out the middle of a long array, as NumPy and PyTorch do when they print one."""


def parse(text: str) -> object:
    """Return what the text spells, with lists for sets and arrays, and raise `ValueError` if it is malformed.

    A word without quotes stays text, since only its column's role can tell whether `007` is a number.
    """
    # Most cells are JSON, or would be with other quotes, and that reader is many times faster than the one here.
    with suppress(ValueError, RecursionError):
        return json.loads(text if '"' in text or "\\" in text else text.replace("'", '"'))
    tokens = deque(_tokens(text.rstrip()))
    is_array = bool(tokens) and tokens[0][1].endswith(("array(", "tensor("))
    try:
        value = _value(tokens, 0)
    except IndexError:
        raise ValueError("a bracket is not closed") from None
    if tokens:
        raise ValueError("there is more after the last bracket")
    return [value] if is_array and not isinstance(value, list | tuple | dict) else value


def _tokens(text: str) -> Iterator[tuple[str, str]]:
    for found in _TOKEN.finditer(text):
        kind = found.lastgroup or ""
        if kind == "stray":
            raise ValueError("a quote is not closed")
        if kind != "keyword":
            yield kind, _NUMPY_WORDS.get(found[kind], found[kind])


def _value(tokens: _Tokens, depth: int) -> object:
    kind, text = tokens.popleft()
    if kind == "quoted":
        return _ESCAPE.sub(lambda escape: ast.literal_eval(f'"{escape[0]}"'), text[1:-1])
    if kind == "empty":
        return []
    if kind == "word":
        return _words(text, tokens)
    if depth > _DEEPEST or (kind != "call" and text not in _CLOSING):
        raise ValueError(f"{text} is out of place")
    items, has_commas = _items(tokens, _CLOSING[text[-1]], depth + 1)
    if text == "(" and items and not has_commas:
        raise ValueError("brackets round one value make no tuple; accountants write a negative number so")
    if text == "(":
        return tuple(items)
    is_wrapper = kind == "call" and text != "c(" and isinstance(items, list) and len(items) == 1
    return items[0] if is_wrapper else items


def _words(first: str, tokens: _Tokens) -> str | None:
    """Read a value without quotes. Spaces part numbers, as in `[1 2]`, but belong to a name, as in `[not spam]`."""
    words = [first]
    while tokens and tokens[0][0] == "word" and not (len(words) == 1 and _are_apart(first, tokens[0][1])):
        words.append(tokens.popleft()[1])
    if "..." in words:
        raise Elided
    return None if first in _NOTHING and len(words) == 1 else " ".join(words)


def _are_apart(first: str, second: str) -> bool:
    return bool(_SCALAR.fullmatch(first) and _SCALAR.fullmatch(second))


def _items(tokens: _Tokens, closing: str, depth: int) -> tuple[list[object] | dict[object, object], bool]:
    """Read up to the closing bracket, and say whether commas parted the items. NumPy parts them by spaces alone."""
    items: list[object] = []
    values: list[object] = []
    commas = gaps = 0
    while tokens[0] != ("mark", closing):
        items.append(_value(tokens, depth))
        if closing == "}" and _skip(tokens, ":"):
            values.append(_value(tokens, depth))
        if _skip(tokens, ","):
            commas += 1
        elif tokens[0] != ("mark", closing):
            gaps += 1
    tokens.popleft()
    if commas and gaps:
        raise ValueError("a comma is missing")
    if not values:
        return items, commas > 0
    if any(isinstance(key, list | tuple | dict) for key in items):
        raise ValueError("a key is nested")
    return dict(zip(items, values, strict=True)), commas > 0


def _skip(tokens: _Tokens, mark: str) -> bool:
    if found := tokens[0] == ("mark", mark):
        tokens.popleft()
    return found
