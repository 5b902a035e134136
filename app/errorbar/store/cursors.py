"""A cursor is the sort key of the last item shown, such as its id, or a metric's value and then its id.

In the list of runs, a cursor that starts with `BEFORE` holds the key of the first item instead, and leads back a page.
"""

import math
import re

from errorbar.errors import InvalidQuery
from errorbar.schemas.base import ONE_LINE
from errorbar.store import ids

BEFORE = "before_"


def _refusal() -> InvalidQuery:
    return InvalidQuery("This is not a `next_cursor` of this list with this `sort`.", ("cursor",))


def require_id_cursor(cursor: str) -> str:
    if not ids.is_id(cursor):
        raise _refusal()
    return cursor


def value_cursor(value: float, id_: str) -> str:
    # A plus sign would turn into a space in a query string that is pasted together.
    return f"{value!r}_{id_}".replace("+", "")


def require_value_cursor(cursor: str) -> tuple[float, str]:
    text, _, id_ = cursor.partition("_")
    try:
        value = float(text)
    except ValueError:
        raise _refusal() from None
    if not math.isfinite(value):
        raise _refusal()
    return value, require_id_cursor(id_)


def require_number_cursor(cursor: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", cursor):
        raise _refusal()
    return int(cursor)


def require_name_cursor(cursor: str) -> str:
    if not re.fullmatch(ONE_LINE, cursor):
        raise _refusal()
    return cursor
