"""The ways to cut a run's rows into slices, and what is reported of each."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator, model_validator
from typing_extensions import Self

from errorbar.schemas.base import Cells, ColumnRef, Estimate, Request, Result
from errorbar.schemas.conditions import Conditions, Limit

MOST_BINS, MOST_CROSSED = 1_000, 4


class BinnedSlice(Request):
    """A column of numbers or dates, cut into ranges. Give either `bins` or `edges`."""

    column: ColumnRef
    bins: int | None = Field(None, ge=2, le=MOST_BINS)
    """So many ranges with about as many rows each. Equal values stay together, so there may be fewer."""
    edges: list[Limit] | None = Field(None, min_length=1, max_length=MOST_BINS, fail_fast=True)
    """Rising numbers, or days such as `2024-03-01`. Each starts a range, and what lies below the first is one too."""

    @field_validator("edges")
    @classmethod
    def _rise(cls, edges: list[Any] | None) -> list[Any] | None:
        if len({isinstance(edge, str) for edge in edges or ()}) > 1:
            raise ValueError("give all the edges as numbers, or all as days")
        for lower, upper in pairwise(edges or ()):
            if lower >= upper:
                raise ValueError(f"each edge must be above the one before, but {upper} follows {lower}")
        return edges

    @model_validator(mode="after")
    def _is_cut_one_way(self) -> Self:
        if (self.bins is None) == (self.edges is None):
            raise ValueError("give either `bins` or `edges`; for a slice of each value, give the column by itself")
        return self


class ConditionSlice(Request):
    """The rows that meet all the conditions are `inside`, and the others `outside`."""

    conditions: Conditions
    """A weak slice's `conditions` can be given as they are."""


def _read_slice(value: object) -> object:
    """Check a value against its own side of the union, which spares the caller complaints from the other sides."""
    if isinstance(value, dict):
        for field, form in (("cross", CrossedSlice), ("conditions", ConditionSlice), ("column", BinnedSlice)):
            if field in value:
                return form.model_validate(value)
    elif isinstance(value, str | list | Cells | Request):
        return value
    raise ValueError("give a column, or an object with `cross`, with `conditions`, or with `column` and its `bins`")


SlicePart = Annotated[BinnedSlice | ConditionSlice | ColumnRef, BeforeValidator(_read_slice)]


class CrossedSlice(Request):
    """A slice for each combination of values that occurs."""

    cross: list[SlicePart] = Field(min_length=2, max_length=MOST_CROSSED, fail_fast=True)

    @field_validator("cross", mode="before")
    @classmethod
    def _flattened(cls, parts: object) -> object:
        """Read a cross within a cross as its parts."""

        def inner(part: object) -> list[object]:
            is_cross = isinstance(part, dict) and list(part) == ["cross"] and isinstance(part["cross"], list)
            return part["cross"] if is_cross else [part]  # type: ignore[index]

        for _ in range(MOST_CROSSED):
            if isinstance(parts, list) and len(parts) <= MOST_CROSSED:
                parts = [each for part in parts for each in inner(part)]
        if isinstance(parts, list) and any(isinstance(part, dict) and "cross" in part for part in parts):
            raise ValueError(f"give a list of two to {MOST_CROSSED} slices")
        return parts


Slice = Annotated[BinnedSlice | CrossedSlice | ConditionSlice | ColumnRef, BeforeValidator(_read_slice)]


def parts_of(definition: Slice) -> list[SlicePart]:
    return definition.cross if isinstance(definition, CrossedSlice) else [definition]


def columns_of(definition: Slice) -> Iterator[str | Cells]:
    """Yield the columns that a slice is made from."""
    for part in parts_of(definition):
        if isinstance(part, ConditionSlice):
            yield from (each.feature for each in part.conditions)
        else:
            yield part.column if isinstance(part, BinnedSlice) else part


class SliceReport(Result):
    n: int
    labelled: int | None = None
    """The slice's rows that have a label, if the run kept unlabelled ones."""
    metrics: dict[str, Estimate]
    difference: Estimate | None = None
    """The run's primary metric in this slice, minus that in all other rows. The intervals of all the run's slices hold
    together at its level. Where no test is valid, `reason` says why. A run of an earlier release has none."""
    differs: bool | None = None
    """Whether the interval of `difference` leaves out 0. It is null where there is no test."""
    p_adjusted: float | None = None
    """The two-sided p-value of the test of `difference`, times the run's `slice_tests`, and at most 1."""
