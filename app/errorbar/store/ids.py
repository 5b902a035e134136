"""Ids that sort by the time of their making: 14 hex digits of microseconds since 1970, then 12 random ones."""

import re
import secrets
import time
from datetime import UTC, datetime, timedelta

from errorbar.vocabulary import ID_PATTERN

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


def new_id() -> str:
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


def is_id(text: str) -> bool:
    return re.fullmatch(ID_PATTERN, text) is not None


def short(id_: str) -> str:
    """Return the end of an id. Ids begin with their time, so it is their ends that tell them apart."""
    return id_[-6:]


def created_at(id_: str) -> datetime:
    return _EPOCH + int(id_[:14], 16) * _MICROSECOND


def boundary(moment: datetime, *, inclusive: bool = False) -> str:
    """Return text that sorts after every id made before `moment` (or at it, if `inclusive`), and before all others."""
    microseconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MICROSECOND + inclusive
    return f"{min(max(microseconds, 0), 16**14 - 1):014x}"
