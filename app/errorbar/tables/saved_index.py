"""Recognises the index that pandas or R saved with a table, which names the rows and measures nothing."""

import re
from collections.abc import Collection

import numpy as np

from errorbar.tables.columns import Column, is_numeric, numbers
from errorbar.tables.stored import StoredTable

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_NUMBERED = re.compile(r"column_\d+")
_UNNAMED = re.compile(r"column_\d+|Unnamed: ?\d+(\.\d+)*|\.\.\.\d+|_c0")
"""This service, pandas, readr and Spark give these names to a column whose header cell is empty."""
_RESET_INDEX = re.compile(r"index|level_\d+|rownames?")
"""pandas and R give these names to an index that is made a column, but a person might give them to a measurement."""


def saved_indexes(table: StoredTable, names: Collection[str]) -> list[str]:
    """Return those of the named columns that hold a saved index."""
    # In a file without a header no column has a name, so the lack of one says little.
    headless = all(_NUMBERED.fullmatch(name) for name in table.names[: max(2, len(table.names) - 1)])

    def is_index(name: str) -> bool:
        if _RESET_INDEX.fullmatch(name) or (headless and _NUMBERED.fullmatch(name)):
            return _numbers_every_row(table.column(name, ("features",)))
        if _UNNAMED.fullmatch(name):
            return _names_rows(table.column(name, ("features",)))
        return _PANDAS_INDEX.fullmatch(name) is not None

    return [name for name in names if is_index(name)]


def _numbers_every_row(column: Column) -> bool:
    """Return whether the column holds 0 to n - 1, or 1 to n, in any order."""
    if not is_numeric(column):
        return False
    ordered = np.sort(numbers(column))
    return any(np.array_equal(ordered, np.arange(first, first + len(ordered))) for first in (0, 1))


def _names_rows(column: Column) -> bool:
    """Return whether the column holds row names, or row numbers as a shuffle, a filter or a stacking leaves them."""
    distinct = column.values.n_unique()
    if not is_numeric(column):
        return distinct == len(column)
    values = numbers(column)
    if not ((values >= 0) & (values == np.round(values))).all():
        return False
    # Numbers repeat where tables were stacked, which keeps them rising, or rows were drawn with replacement.
    rising = np.count_nonzero(np.diff(values) > 0) >= 0.8 * (len(values) - 1)
    return bool(distinct == len(values) or rising or (2 * distinct >= len(values) and values.min() <= 1))
