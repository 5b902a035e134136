"""Arrow's extension types, which Polars carries but cannot compare or cast, as plain columns."""

import json
import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

_FREQUENCY = re.compile(r"\d*([A-Za-z]+)(?:-([A-Z]{3}))?")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_UNITS = {"Y": "Y", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s", "ms": "ms", "us": "us", "ns": "ns"}
_UNITS |= {"A": "Y", "H": "h", "T": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}
"""This maps a frequency of pandas to NumPy's unit. The second set is how pandas spelled them before 2.2."""
_BRACKETS = {"left": "[)", "right": "(]", "both": "[]", "neither": "()"}


def plain(cells: pl.Series) -> pl.Series:
    """Return a column of an extension type as pandas prints it, or else as it is stored. Any other is unchanged."""
    if not isinstance(dtype := cells.dtype, pl.Extension):
        return cells
    stored = cells.ext.storage()
    match dtype.ext_name(), stored.dtype:
        case "pandas.period", pl.Int64():
            return _periods(stored, _setting(dtype, "freq"))
        case "pandas.interval", pl.Struct(fields=[pl.Field(name="left"), pl.Field(name="right")]):
            return _intervals(stored, _BRACKETS.get(_setting(dtype, "closed"), "(]"))
        case "arrow.bool8", pl.Int8():
            return stored != 0
    return stored


def _setting(dtype: pl.Extension, key: str) -> str:
    try:
        return str(json.loads(dtype.ext_metadata() or "")[key])
    except (ValueError, LookupError, TypeError):
        return ""


def _periods(ordinals: pl.Series, frequency: str) -> pl.Series:
    """Name periods, each of which pandas stores as a count of its frequency's unit from the start of 1970."""
    distinct = ordinals.drop_nulls().unique()
    parts = _FREQUENCY.fullmatch(frequency)
    if parts is None or distinct.is_empty() or (names := _period_names(distinct.to_numpy(), *parts.groups())) is None:
        return ordinals
    return ordinals.replace_strict(distinct, pl.Series(names), default=None, return_dtype=pl.String)


def _period_names(ordinals: NDArray[np.int64], unit: str, anchor: str | None) -> list[str] | None:
    if unit == "Q":
        return [f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}" for ordinal in ordinals.tolist()]
    # 1 January 1970 was a Thursday, so the Monday before it is day -3, and the Sunday before that is day -4.
    if unit == "W" and anchor in _WEEKDAYS:
        last = 7 * ordinals - 4 + _WEEKDAYS.index(anchor)
        return [f"{start}/{end}" for start, end in zip(_times(last - 6, "D"), _times(last, "D"), strict=True)]
    if unit == "B":
        weeks, days = np.divmod(ordinals + 3, 5)
        return _times(7 * weeks + days - 3, "D")
    return _times(ordinals, _UNITS[unit]) if unit in _UNITS else None


def _times(counts: NDArray[np.int64], unit: str) -> list[str]:
    minutes = ":00" if unit == "h" else ""
    return [time.replace("T", " ") + minutes for time in counts.astype(f"datetime64[{unit}]").astype(str).tolist()]


def _intervals(bounds: pl.Series, brackets: str) -> pl.Series:
    left, right = map(_bounds, bounds.struct.unnest())
    return (brackets[0] + left + ", " + right + brackets[1]).alias(bounds.name)


def _bounds(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("polars")
    return cells.cast(pl.String).str.replace(r"(:[0-9]{2})\.0+\b", "${1}")
