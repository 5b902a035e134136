"""The ways in which a column can describe a slice: by ranges, by categories, by its length, or by being empty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal

import numpy as np
import polars as pl

from errorbar.errors import InvalidInput
from errorbar.formatting import listed
from errorbar.schemas.conditions import Condition
from errorbar.stats.arrays import Bools, Ints
from errorbar.stats.weak_slices.binned import FEWEST_ROWS, FIRST, MISSING, MOST_BINS, RARE, Binned
from errorbar.stats.weak_slices.cuts import day_cuts, number_cuts
from errorbar.tables import conditions
from errorbar.tables.columns import Column, categories, is_numeric, recode
from errorbar.tables.features import is_boolean, words_among_numbers

Holds = Literal["numbers", "days", "text"]

_LONGEST_CATEGORY = 80
"""A longer text is never quoted in a condition, however many rows share it."""
_PROSE = 40
"""A column is searched by its length if a text is longer than this, or if most of its texts are rare."""
_MOST_CODES = 30
"""Whole numbers with up to so many values may be codes for categories, so they are searched both ways."""


@dataclass(frozen=True, eq=False)
class Reading:
    feature: str
    binned: Binned
    names: Sequence[str] | None = None
    """The category in each bin, unless the bins are ranges."""
    cuts: Sequence[int | float | str] = ()
    of: Literal["length"] | None = None

    def condition(self, codes: Sequence[int]) -> Condition:
        """Return the condition that the rows with these codes meet."""
        if codes[0] in (MISSING, RARE):
            return Condition(feature=self.feature, missing=codes[0] == MISSING)
        if self.names is not None:
            return Condition(feature=self.feature, values=[self.names[code - FIRST] for code in codes])
        edges = [None, *self.cuts, None]
        return Condition(
            feature=self.feature, low=edges[codes[0] - FIRST], high=edges[codes[-1] - FIRST + 1], of=self.of
        )


def what_it_holds(column: Column) -> Holds:
    """Say how to read the whole column, where true, false and codes such as `007` are text.

    Raise `InvalidInput` if it cannot be read, as a column of lists cannot.
    """
    if column.values.dtype.is_numeric():
        return "numbers"
    is_number = is_numeric(column)
    if column.values.dtype == pl.String and is_number and column.values.str.contains(r"^\s*0[0-9]+\s*$").any():
        return "text"
    if is_number:
        conditions.quantities(column)
        return "text" if is_boolean(column) else "numbers"
    try:
        conditions.days(column.head(100))
        conditions.days(column)
    except InvalidInput:
        return "text"
    return "days"


def why_misread(column: Column) -> str | None:
    """Say why a column of text was probably meant to have an order, as numbers, dates and durations do, if it was."""
    first = column.values.drop_nulls().head(1000).cast(pl.String)
    if 2 * (first.str.contains("[0-9]") & (first.str.len_chars() <= _PROSE)).sum() <= len(first):
        return None
    found = categories(column)
    if words := words_among_numbers(np.where(found.codes < 0, np.nan, found.codes), found.names):
        return f"is mostly numbers, but also holds {listed(words, 3)}"
    has_figures = len(found.names) > _MOST_CODES
    return "has figures in most cells, but not as plain numbers or as dates like 2024-03-01" if has_figures else None


def readings(feature: str, place: int, column: Column, rows: Ints, *, is_categorical: bool) -> Iterator[Reading]:
    """Yield each way to read the column on the searched rows. `place` tells it from the other columns."""
    holds, some = what_it_holds(column), replace(column, values=column.values.gather(rows))
    if holds == "days" and not is_categorical:
        yield _ranges(feature, place, conditions.days(some))
        return
    if holds == "numbers" and not is_categorical:
        cells = conditions.quantities(some)
        ranges = _ranges(feature, place, cells)
        are_codes = len(ranges.cuts) < _MOST_CODES and cells.drop_nulls().n_unique() == len(ranges.cuts) + 1
        are_codes = are_codes and (cells.dtype.is_integer() or bool((cells == cells.floor()).all()))
        if not are_codes or len(ranges.cuts) > 1:
            yield ranges
        if not are_codes:
            return
    # Whether `NA` is missing depends on all the column's cells.
    present = ~conditions.is_missing(column)[rows]
    yield (named := _categories(feature, place, some, present))
    if holds == "text" and not is_categorical:
        lengths = conditions.lengths(some)
        if (lengths > _PROSE).any() or 2 * np.count_nonzero(named.binned.codes == RARE) > np.count_nonzero(present):
            yield replace(_ranges(feature, place, lengths), of="length")


def _ranges(feature: str, place: int, cells: pl.Series) -> Reading:
    present, values = cells.is_not_null().to_numpy(), cells.to_physical().fill_null(0).to_numpy()
    are_days = cells.dtype == pl.Date
    cuts = (day_cuts if are_days else number_cuts)(values[present])
    written = [(date(1970, 1, 1) + timedelta(cut.value)).isoformat() if are_days else cut.value for cut in cuts]
    return Reading(feature, Binned.ordered(place, values, present, cuts), cuts=written)


def _categories(feature: str, place: int, column: Column, present: Bools) -> Reading:
    """Only a short value that many rows share is named, so that a condition never shows one row's cell."""
    cells = column.values.rename("cell")
    counts = cells.drop_nulls().value_counts(name="rows").filter(pl.col("rows") >= FEWEST_ROWS)
    common = counts.sort("rows", "cell", descending=True)["cell"].head(MOST_BINS)
    found = categories(
        replace(column, values=pl.select(pl.when(cells.is_in(common.implode())).then(cells)).to_series())
    )
    held = np.bincount(found.codes[present] + 1, minlength=len(found.names) + 1)[1:] > 0
    is_named = held & np.array([len(name) <= _LONGEST_CATEGORY for name in found.names], np.bool_)
    places = recode(found.codes, np.where(is_named, np.cumsum(is_named) - 1, -1))
    names = [name for name, kept in zip(found.names, is_named, strict=True) if kept]
    return Reading(feature, Binned.categorical(place, places, present, len(names)), names)
