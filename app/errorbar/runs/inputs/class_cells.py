"""Reads one class for each row from labels or predictions, whatever form their cells have."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from errorbar.errors import InvalidInput
from errorbar.formatting import shown
from errorbar.notices import Notice
from errorbar.runs.inputs.roles import ColumnSource, RoleReader, declared_classes
from errorbar.runs.job import Job
from errorbar.schemas.base import Cells
from errorbar.stats.arrays import Floats
from errorbar.tables.columns import MISSING, Categories, Column, is_numeric, numbers
from errorbar.tables.nested import NestedCells, is_nested

ClassSource = ColumnSource | Mapping[str, ColumnSource]

_MULTILABEL = 'If a row can have several labels, evaluate it with "task": "multilabel".'
_ONE_HOT = "If they are one-hot rows, list in `classes` the class of each place."


def first_column(job: Job[Any], source: ClassSource, field: str) -> Column:
    """Return the column that a field gives, or the first of them if it gives one for each class."""
    if not isinstance(source, Mapping):
        return source if isinstance(source, Column) else job.column(source, field)
    if not source:
        raise InvalidInput(f"`{field}` is empty. Give a column, or a column of 0 and 1 for each class.", (field,))
    name, first = next(iter(source.items()))
    return first if isinstance(first, Column) else job.column(first, field, name)


def columns_by_class(
    reader: RoleReader, source: Mapping[str, ColumnSource], field: str
) -> tuple[tuple[str, ...], list[Column]]:
    """Return the classes that a field names, and the column of each."""
    names = declared_classes(source, (field,), reader.limits).names
    reader.check_cells(len(names), f"cells of `{field}`", (field,))
    reader.load(source.values())
    return names, [reader.column(column, field, name) for name, column in source.items()]


def class_cells(reader: RoleReader, source: ClassSource, column: Column, remedy: str, spare: int = 0) -> Categories:
    """Return each row's class. `column` is the source's `first_column`; `class_names` takes `remedy` and `spare`."""
    if isinstance(source, Mapping):
        names, columns = columns_by_class(reader, source, str(column.loc[0]))
        return _of_one_hot(reader, np.column_stack([numbers(each) for each in columns]), names, column)
    if not is_nested(column):
        return reader.class_names(column, remedy, spare)
    cells = None
    try:
        cells = reader.nested(column)
        if not _may_be_names(reader, source, column) or cells.keys is not None:
            return _of_nested(reader, cells, remedy, spare)
    except InvalidInput:
        if not _may_be_names(reader, source, column):
            raise
    if cells is None or cells.keys is not None or (cells.lengths[~cells.missing] == 1).all():
        return reader.class_names(column, remedy, spare)
    example = shown(column.values[int(cells.lengths.argmax())])
    message = f"{column.title} holds lists, such as {example}, and each counts as the name of one class."
    reader.notices.append(Notice("lists_read_as_text", f"{message} {_MULTILABEL} {_ONE_HOT}"))
    return reader.class_names(column, f"Its cells look like lists. {_MULTILABEL}", spare)


def _may_be_names(reader: RoleReader, source: ClassSource, column: Column) -> bool:
    """Return whether the cells are text that could name classes as it stands, as `[removed]` or `[0, 5]` could."""
    if column.values.dtype.is_nested() or (isinstance(source, Cells) and source.is_nested):
        return False
    first = column.values.drop_nulls().head(100).unique()
    return reader.declared is None or any(reader.declared.find(cell) is not None for cell in first)


def _of_nested(reader: RoleReader, cells: NestedCells, remedy: str, spare: int) -> Categories:
    column, keys = cells.column, cells.keys
    if keys is not None or cells.lengths.max() <= 1:
        found = reader.class_names(cells.values if keys is None else keys, remedy, spare)
        # Where a row has several classes with their scores, the highest is written last.
        items = slice(None) if keys is None else np.argsort(-numbers(cells.values), kind="stable")[::-1]
        codes = np.full(len(column), MISSING, np.int32)
        codes[cells.rows[items]] = found.codes[items]
        return Categories(found.names, codes, found.merged).take(slice(None))
    if not is_numeric(cells.values) or (reader.declared is None and np.ptp(cells.lengths[~cells.missing])):
        raise column.refuse(cells.lengths > 1, "has several values", _MULTILABEL)
    if reader.declared is None:
        raise InvalidInput(f"{column.title} holds lists of numbers. {_ONE_HOT} {_MULTILABEL}", column.loc)
    cells.require_length(len(reader.declared), f"A one-hot row has a 0 or 1 for each of `classes`. {_MULTILABEL}")
    return _of_one_hot(reader, cells.as_matrix(numbers(cells.values), np.nan), reader.declared.names, column)


def _of_one_hot(reader: RoleReader, rows: Floats, names: tuple[str, ...], column: Column) -> Categories:
    """Return the class whose place holds the 1. A row with a gap, or with no 1 at all, has no class."""
    if column.loc[0] == "labels":
        reader.ignore_numbers(rows)
    ones = rows == 1
    if (other := reader.among_kept((~ones & (rows != 0) & ~np.isnan(rows)).any(axis=1))).any():
        remedy = "A one-hot row has one 1 among zeros. A model's probabilities go in `scores`."
        raise column.refuse(other, "holds other numbers than 0 and 1", remedy)
    count = ones.sum(axis=1)
    if (several := reader.among_kept(count > 1)).any():
        raise column.refuse(several, "has several classes", _MULTILABEL)
    codes = np.where((count == 1) & ~np.isnan(rows).any(axis=1), ones.argmax(axis=1), MISSING).astype(np.int32)
    return Categories(names, codes).renamed(names).take(slice(None))
