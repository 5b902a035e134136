"""A cursor is the sort key of the last item shown: its id, after its metric's value where that decides the order."""

import math

from errorbar.errors import InvalidQuery
from errorbar.store import ids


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
