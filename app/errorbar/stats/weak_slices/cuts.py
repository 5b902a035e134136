"""Where a numeric feature may be cut: at short, round values that lie about evenly among its rows."""

import math
from datetime import date, timedelta
from decimal import Decimal
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_QUANTILES = np.concatenate([[0, 0.005], np.arange(0.01, 1, 0.02), [0.995, 1]])
"""One cut lies between each two of these."""
_LARGEST = 1e300
_EPOCH = date(1970, 1, 1)


class Cut(NamedTuple):
    """The rows at or above a value, apart from those below it."""

    value: int | float
    roundness: float
    """This is higher for a rounder value: 100 is rounder than 50, and that than 40."""


def number_cuts(values: NDArray[Any]) -> list[Cut]:
    """The cuts of some numbers, in rising order. Each number counts as it is written in its own precision."""
    return [_roundest(Decimal(str(low)), Decimal(str(high))) for low, high in pairwise(_marks(values))]


def day_cuts(days: NDArray[Any]) -> list[Cut]:
    """The cuts of some days since 1970, at the start of a year or a month where that is possible."""
    found = []
    for low, high in pairwise(_marks(days).tolist()):
        day = _EPOCH + timedelta(high)
        starts = [(each - _EPOCH).days for each in (day, day.replace(day=1), day.replace(month=1, day=1))]
        found.append([Cut(start, roundness) for roundness, start in enumerate(starts) if start > low][-1])
    return found


def _marks(values: NDArray[Any]) -> NDArray[Any]:
    """The different values, if they are few, and else those at the quantiles."""
    ordered = np.sort(values[np.abs(values.astype(np.float64)) < _LARGEST])
    distinct = np.append(ordered[:1], ordered[1:][ordered[1:] > ordered[:-1]])
    if len(distinct) <= len(_QUANTILES):
        return distinct
    return np.unique(ordered[np.rint(_QUANTILES * (len(ordered) - 1)).astype(np.intp)])


def _roundest(low: Decimal, high: Decimal) -> Cut:
    """The roundest number above `low` and up to `high`."""
    if low < 0 <= high:
        return Cut(0, np.inf)
    steps = (
        Decimal(digit).scaleb(power) for power in count(max(abs(low), abs(high)).adjusted(), -1) for digit in (5, 1)
    )
    value, step = next((value, step) for step in steps if (value := math.floor(high / step) * step) > low)
    is_whole = value == value.to_integral_value() and abs(value) < 2**64
    return Cut(int(value) if is_whole else float(value), float(step))
