"""Which rows meet conditions on their cells, and how conditions read.

Weak slices, the slices of an evaluation and the lists of rows all select through `meeting`, so they select alike.
"""

import math
import operator
from collections.abc import Callable, Sequence
from datetime import date
from typing import Protocol

import numpy as np
import polars as pl

from errorbar import formatting
from errorbar.errors import InvalidInput
from errorbar.formatting import shown
from errorbar.stats.arrays import Bools
from errorbar.tables.classes import Classes
from errorbar.tables.columns import Column, categories, is_numeric, numbers, texts

Limit = int | float | str
"""An end of a range is a number, or a day as ISO 8601 writes it."""

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


class Condition(Protocol):
    """A condition as `schemas.conditions` has it: with `values`, with `missing`, or with a range."""

    @property
    def feature(self) -> str: ...
    @property
    def values(self) -> Sequence[object] | None: ...
    @property
    def missing(self) -> bool | None: ...
    @property
    def low(self) -> Limit | None: ...
    @property
    def high(self) -> Limit | None: ...
    @property
    def of(self) -> str | None: ...


def meeting(conditions: Sequence[Condition], column_named: Callable[[str], Column]) -> Bools:
    """Mark the rows that meet all the conditions, of which there is at least one."""
    return np.asarray(np.logical_and.reduce([_meets(each, column_named(each.feature)) for each in conditions]))


def _meets(condition: Condition, column: Column) -> Bools:
    if condition.values is not None:
        found = categories(column)
        wanted = set(map(Classes(found.names).find, condition.values))
        return found.holding([code in wanted for code in range(len(found.names))])
    if condition.missing is not None:
        return is_missing(column) if condition.missing else ~is_missing(column)
    if condition.of is not None:
        cells = lengths(column)
    else:
        cells = days(column) if isinstance(condition.low or condition.high, str) else quantities(column)
    inside = cells.is_not_null().to_numpy()
    held = cells.to_physical().fill_null(0).to_numpy()
    for limit, compare in ((condition.low, operator.ge), (condition.high, operator.lt)):
        if limit is not None:
            inside = inside & compare(held, _like(limit, cells.dtype))
    return inside


def _like(limit: Limit, dtype: pl.DataType) -> float:
    """Return a limit in the cells' own precision, so that a cell which is shown as 0.7 is at least 0.7."""
    if isinstance(limit, str):
        return (date.fromisoformat(limit) - date(1970, 1, 1)).days
    if dtype.is_integer():
        return math.ceil(limit)
    if dtype == pl.Float32 and abs(limit) > _LARGEST_FLOAT32:
        return np.float64(limit)
    return float(limit)


def is_missing(column: Column) -> Bools:
    """Mark the empty cells and, in a column of numbers, those such as `NA` that stand for no number."""
    if column.values.dtype.is_nested():
        return column.values.is_null().to_numpy()
    return (quantities(column) if is_numeric(column) else texts(column)).is_null().to_numpy()


def quantities(column: Column) -> pl.Series:
    """Return the cells as numbers in their own precision, with null for the missing ones."""
    cells = column.values
    if cells.dtype.is_integer() and cells.dtype != pl.Int128:
        return cells
    values = cells.to_numpy() if cells.dtype in (pl.Float32, pl.Float64) else numbers(column, finite=False)
    return pl.Series(values, nan_to_null=True)


def lengths(column: Column) -> pl.Series:
    """Return the number of characters in each cell, with null for the missing ones."""
    if column.values.dtype.is_nested() or column.values.dtype in (pl.Binary, pl.Object, pl.Duration):
        raise InvalidInput(f"{column.title} holds no text, so it has no length. Name a column of text.", column.loc)
    return column.values.cast(pl.String).str.len_chars()


def days(column: Column) -> pl.Series:
    """Return the day with which each cell begins, in the cell's own time zone, with null for the missing ones."""
    cells = texts(column)
    found = cells.str.extract(r"^([0-9]{4}-[0-9]{2}-[0-9]{2})(?:$|[T ][0-9])").str.to_date("%Y-%m-%d", strict=False)
    if found.null_count() > cells.null_count():
        unreadable = (found.is_null() & cells.is_not_null()).to_numpy()
        raise column.refuse(unreadable, "is not a date", "Write dates like 2024-03-01, and leave a missing one empty.")
    return found


def text_of(conditions: Sequence[Condition]) -> str:
    """Write conditions as a reader would say them: `40 ≤ age < 65 and state is "NY" or "NJ"`."""
    return " and ".join(map(_text, conditions))


def _text(condition: Condition) -> str:
    name = formatting.one_line(shown(condition.feature)[1:-1])
    if condition.values is not None:
        return f"{name} is {formatting.joined([_value(each) for each in condition.values], 'or', most=6)}"
    if condition.missing is not None:
        return f"{name} is missing" if condition.missing else f"{name} is not missing"
    if condition.of is not None:
        name = f"{condition.of} of {name}"
    if condition.high is None:
        return f"{name} ≥ {_limit(condition.low)}"
    below = f"{name} < {_limit(condition.high)}"
    return below if condition.low is None else f"{_limit(condition.low)} ≤ {below}"


def _value(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else formatting.one_line(shown(value))


def _limit(limit: Limit | None) -> str:
    return formatting.threshold(limit) if isinstance(limit, float) else str(limit)
