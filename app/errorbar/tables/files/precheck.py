"""Refusing text that is far too long before any of it is kept or decoded.

The counts are lower bounds. Whatever passes here is counted exactly when it is parsed.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import IO

import numpy as np

from errorbar.limits import LAST_HEADER_ROW, MOST_FOOTER_ROWS, Limits
from errorbar.tables.files.layout import SEPARATORS
from errorbar.tables.files.sizes import PIECE, check_shape, most_rows

_NEWLINE, _QUOTE = b'\n"'
_BLANK = f" \r{SEPARATORS}".encode()
_NOT_DATA = LAST_HEADER_ROW + MOST_FOOTER_ROWS
_NOT_BY_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:[%@\[]|\{(?![^\n]*\}\r?\n))")
"""In ARFF and in a JSON document, many lines are not rows. Their readers count for themselves."""


def check_lines(file: IO[bytes], limits: Limits) -> None:
    opening = next(_pieces(file), b"")
    # A NUL marks a binary format or UTF-16, in which the byte of a line feed may be part of something else.
    if b"\0" in opening or _NOT_BY_LINE.match(opening):
        return
    columns = _least_columns(opening)
    if sum(piece.count(b"\n") for piece in _pieces(file)) <= most_rows(columns, limits) + _NOT_DATA:
        return
    rows, in_quotes = -_NOT_DATA, False
    for piece in _pieces(file):
        text = np.frombuffer(piece.translate(None, _BLANK), np.uint8)
        ends = text == _NEWLINE
        ends_a_row = ends[1:] & ~ends[:-1]
        if len(text) and (in_quotes or _QUOTE in piece):
            quoted = np.logical_xor.accumulate(text == _QUOTE) ^ in_quotes
            ends_a_row, in_quotes = ends_a_row & ~quoted[1:], bool(quoted[-1])
        rows += int(np.count_nonzero(ends_a_row))
        check_shape(rows, columns, limits)


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, PIECE), b"")


def _least_columns(opening: bytes) -> int:
    """Return a lower bound on the columns: as many as every line that is split at all shows, the header included.

    Quotes and JSON can hide separators.
    """
    if _QUOTE in opening:
        return 1
    lines = opening.split(b"\n", LAST_HEADER_ROW)[:-1]
    counts = [[line.count(separator) for separator in SEPARATORS.encode()] for line in lines]
    return 1 + min((max(count) for count in counts if any(count)), default=0)
