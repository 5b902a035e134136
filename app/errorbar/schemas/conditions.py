"""A condition on one column. A weak slice is described by a few, and an evaluation takes the same as a slice."""

import math
from datetime import date
from typing import Annotated, Literal

from pydantic import Field, PlainValidator, WithJsonSchema, model_validator
from typing_extensions import Self

from errorbar.schemas.base import Request


def _read_value(value: object) -> str | int | float | bool:
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise ValueError('a value is text, a finite number, true or false; for empty cells, set "missing": true')


def _read_limit(value: object) -> int | float | str:
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308:
        return value
    try:
        return date.fromisoformat(str(value) if str(value).count("-") == 2 else "").isoformat()
    except ValueError:
        raise ValueError('give a finite number, or a day such as "2024-03-01"') from None


Value = Annotated[
    str | int | float | bool, PlainValidator(_read_value), WithJsonSchema({"type": ["string", "number", "boolean"]})
]
Limit = Annotated[int | float | str, PlainValidator(_read_limit), WithJsonSchema({"type": ["number", "string"]})]


class Condition(Request):
    """What a row's cell must be. Give one of `values`, `missing`, and a range with `low`, `high` or both."""

    feature: str = Field(max_length=10_000)
    """The name of a column in the data set."""
    values: list[Value] | None = Field(None, min_length=1, max_length=1000, fail_fast=True)
    """The cell is one of these. As with classes, `1`, `1.0` and `"1"` are one value."""
    missing: bool | None = None
    """The cell is empty, if true, or is not, if false. An empty cell meets no other condition."""
    low: Limit | None = None
    """The cell is at least this number or, in a column of dates, falls on or after this day, such as `2024-03-01`."""
    high: Limit | None = None
    """The cell is below this number, or falls before this day."""
    of: Literal["length"] | None = None
    """With `length`, the range is that of the number of characters in the cell's text."""

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        limits = [limit for limit in (self.low, self.high) if limit is not None]
        if (self.values is not None) + (self.missing is not None) + bool(limits) != 1:
            raise ValueError("give exactly one of `values`, `missing`, and a range with `low`, `high` or both")
        days = [limit for limit in limits if isinstance(limit, str)]
        if self.of is not None and (days or not limits):
            raise ValueError("a length needs a number in `low`, `high` or both")
        if 0 < len(days) < len(limits):
            raise ValueError("give `low` and `high` both as numbers, or both as days")
        if len(limits) == 2 and limits[0] >= limits[1]:  # type: ignore[operator]
            raise ValueError("`low` must be below `high`, since the range runs up to but does not include `high`")
        return self


Conditions = Annotated[list[Condition], Field(min_length=1, max_length=20, fail_fast=True)]
"""A row must meet all of these."""
