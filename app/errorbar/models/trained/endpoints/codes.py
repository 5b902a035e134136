"""Features that look like numbers but may be names, such as postcodes, where a server does not say which it wants."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from errorbar.formatting import listed
from errorbar.notices import Notice
from errorbar.tables.columns import Column, is_numeric, numbers

_YEARS = range(1850, 2101)


def codes_sent_as_numbers(columns: Mapping[str, Column]) -> tuple[Notice, ...]:
    """Warn of the columns that may be codes. A model that learned "75001" takes 75001 for an unknown category."""
    if not (codes := [name for name, column in columns.items() if _may_be_code(column)]):
        return ()
    message = (
        f"The values of {listed(codes)} were sent as numbers, but look like codes. A model that learned them as text "
        "takes each for an unknown category, and scores worse than it should. If so, store it with them in "
        "`text_features`."
    )
    return (Notice("digits_sent_as_numbers", message),)


def _may_be_code(column: Column) -> bool:
    if column.values.dtype == pl.Boolean or not is_numeric(column):
        return False
    values = numbers(column)
    values = values[~np.isnan(values)]
    if not len(values) or not ((values >= 0) & (values == np.round(values))).all():
        return False
    if column.values.dtype == pl.String:
        # Whoever wrote a leading zero, or kept nothing but digits as text, meant a name.
        cells = column.values.drop_nulls()
        if cells.str.contains(r"^0[0-9]+$").any() or cells.str.contains(r"^[0-9]+$").all():
            return True
    distinct = np.unique(values)
    low, high = int(distinct[0]), int(distinct[-1])
    if 2 * len(distinct) > len(values) or (low in _YEARS and high in _YEARS):
        return False
    # Codes recur and have one length. Measurements of three digits do too, but leave few gaps in their range.
    return len(str(low)) == len(str(high)) and (low >= 1000 or (low >= 100 and high - low > 10 * len(distinct)))
