"""A header that is one name short because each row starts with its own name, as R's `write.table` writes it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from errorbar.notices import Notice
from errorbar.tables.files.header import Row, is_whole, starts_with_data

_ID = re.compile(r"(?i)(.*[\W_])?(id|idx|index|key|row|no|nr|number)")
_ROWS_STUDIED = 100
_ASSUMED = Notice(
    "row_names_assumed",
    "The header has one name fewer than the rows have cells, so each row's first cell was taken for its name, as R "
    "writes it, and is in `column_1`. If it is the last column that lacks a name, give it one.",
)


@dataclass(frozen=True)
class ShortHeader:
    row: int
    """The header's row is counted from 1."""
    warnings: tuple[Notice, ...] = ()


def short_header(opening: bytes, top: Sequence[Row], separator: str, given: int | None) -> ShortHeader | None:
    """Return the header, if it is such a one. `top` holds the rows of the file's `opening`."""
    filled = {number: row for number, row in enumerate(top, start=1) if any(row)}
    width = len(next(reversed(filled.values()), ()))
    first_full = next((number for number, row in filled.items() if len(row) == width), 0)
    at = given or max((number for number in filled if number < first_full), default=0)
    names, rows = filled.get(at, ()), [row for number, row in filled.items() if number > at][:_ROWS_STUDIED]
    if not names or not all(names) or {len(row) for row in rows} != {len(names) + 1}:
        return None
    if len({row[0] for row in rows} - {""}) < len(rows) or not any(row[-1] for row in rows):
        return None
    quoted = [f'"{cell}"'.encode() for cell in names], f'"{rows[0][0]}"'.encode()
    lines = (line.strip() for line in opening.splitlines() if line.strip())
    if separator.encode().join(quoted[0]) in lines and next(lines, b"").startswith(quoted[1]) and _is_data(rows):
        return ShortHeader(at)
    # Without R's quotes, it could be a title, a header that lacks its last name, or one name over `1,5` and `2,25`.
    fractions = separator == "," and len(names) == 1 and all(is_whole(cell) for row in rows for cell in row)
    if fractions or _ID.fullmatch(names[0]) or len(rows) < 2 or not starts_with_data(rows):
        return None
    return ShortHeader(at, (_ASSUMED,))


def _is_data(rows: Sequence[Row]) -> bool:
    """Return whether the rows lack a header of their own, which would make the line above them a title."""
    return is_whole(rows[0][0]) or starts_with_data(rows)
