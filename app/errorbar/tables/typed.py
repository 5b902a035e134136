"""A column's cells as a reader of its file would expect them. A delimited file is stored as text throughout."""

import polars as pl

from errorbar.tables.columns import MISSING_NUMBERS, Column

_WHOLE = r"^-?(0|[1-9][0-9]*)$"
_NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?$"
_FIRST_ROWS = 100


def typed_cells(column: Column) -> pl.Series:
    """Return text as numbers if every cell is a plain number or stands for a missing one, and else as it is.

    So a postcode with a leading zero, or an id too long for an integer, keeps its column text.
    """
    if column.values.dtype != pl.String or _plain_numbers(column.head(_FIRST_ROWS)) is None:
        return column.values
    if (cells := _plain_numbers(column)) is None or cells.is_null().all():
        return column.values
    typed = cells.cast(pl.Int64 if cells.str.contains(_WHOLE).all() else pl.Float64, strict=False)
    return typed if typed.null_count() == cells.null_count() else column.values


def _plain_numbers(column: Column) -> pl.Series | None:
    cells = column.values.str.strip_chars()
    cells = cells.set(cells.str.to_lowercase().is_in(MISSING_NUMBERS).fill_null(False), None)
    if column.decimal == ",":
        cells = cells.str.replace_many([",", "."], [".", ","])
    return cells if cells.str.contains(_NUMBER).all() else None
