"""A run's predictions, row by row, as a file."""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import polars as pl

from errorbar.errors import NotFound
from errorbar.limits import MB
from errorbar.runs.context import Context
from errorbar.runs.finished.run_sample import RunSample, run_sample
from errorbar.runs.job import Job
from errorbar.stats.arrays import Ints
from errorbar.stats.data.multilabel import MultilabelSample
from errorbar.stats.data.sample import ABSTAINED, Sample
from errorbar.tables.unpacked import CELL_BYTES, column_bytes

TableFormat = Literal["csv", "parquet"]

_PIECE_BYTES = 4 * MB
_ROW_GROUP_BYTES = 64 * MB
_FORMULA = r"(^|[;\t\r\n])([\s\"]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])"
"""This matches where a spreadsheet may see a formula begin. Some split a line at `;` or a tab, whatever its quotes."""
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"


def predictions_file(context: Context, run_id: str, format_: TableFormat) -> Iterator[bytes]:
    """Yield the file in pieces. The table holds each class's name once, and only a piece spells it out in every row."""
    found = run_sample(Job.load(context, run_id))
    if found.rows is None:
        raise NotFound(f"Run {run_id} was made from a confusion matrix, so it has no rows.")
    # A resampling repeats its rows' ids, groups and slices for each time that they were tested.
    context.require_child_for(CELL_BYTES * found.sample.design.entries * len(found.slices))
    table = _table(found, _escape_formulas if format_ == "csv" else lambda text: text)
    context.require_child_for_measured(lambda: sum(map(column_bytes, table)))
    yield from _as_parquet(table) if format_ == "parquet" else _as_csv(table)


def _as_csv(table: pl.DataFrame) -> Iterator[bytes]:
    table.columns = _escape_formulas(pl.Series(table.columns)).to_list()
    for number, rows in enumerate(_slices(table, _PIECE_BYTES)):
        piece = io.BytesIO()
        rows.write_csv(piece, include_header=number == 0)
        yield piece.getvalue()


def _as_parquet(table: pl.DataFrame) -> Iterator[bytes]:
    """Parquet stores a repeated name once in each row group, so the whole file is about as small as the table."""
    file = io.BytesIO()
    table.write_parquet(file, row_group_size=min(2**18, next(_slices(table, _ROW_GROUP_BYTES)).height))
    file.seek(0)
    while piece := file.read(_PIECE_BYTES):
        yield piece


def _slices(table: pl.DataFrame, size: int) -> Iterator[pl.DataFrame]:
    """Cut the table into runs of rows that each take about `size` bytes when they are spelled out."""
    row_bytes = np.full(table.height, CELL_BYTES * table.width)
    for cells in table:
        if cells.dtype == pl.String:
            row_bytes += cells.str.len_bytes().fill_null(0).to_numpy()
    ends, start = np.cumsum(row_bytes, out=row_bytes), 0
    while start < table.height:
        stop = int(np.searchsorted(ends, ends[start] + size))
        yield table[start:stop]
        start = stop


def _table(found: RunSample, spell: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """Return the predictions as a table, with all its text as `spell` writes it."""

    def named(names: Sequence[str], codes: Ints) -> pl.Series:
        """Return the name of each code. A code of -1, as an abstention has, gives an empty cell."""
        return spell(pl.Series([*names, None], dtype=pl.String)).gather(pl.Series(codes, dtype=pl.Int64))

    sample, ids = found.sample, None if found.rows is None or found.rows.ids is None else spell(found.rows.ids)
    columns: dict[str, Any] = {
        "row": found.row_numbers,
        "id": ids if ids is None or found.entries is None else ids.gather(found.entries),
        "split": found.splits,
        **(_label_sets(sample) if isinstance(sample, MultilabelSample) else _classes(sample, named)),
    }
    columns["weight"] = sample.weights
    if isinstance(sample, Sample) and sample.row_costs is not None and sample.decisions is not None:
        columns["cost"] = sample.prices_of(sample.decisions)
    columns["group"] = None if found.groups is None else named(found.groups.names, found.groups.codes)
    columns |= {f"slice_{name}": named(values.names, values.codes) for name, values in found.slices.items()}
    return pl.DataFrame({name: values for name, values in columns.items() if values is not None})


def _classes(sample: Sample, named: Callable[[Sequence[str], Ints], pl.Series]) -> dict[str, Any]:
    """Return the columns of rows that have one class each. A score that is unknown is an empty cell."""
    columns: dict[str, Any] = {
        "label": named(sample.classes, sample.labels),
        "prediction": None if sample.decisions is None else named(sample.classes, sample.decisions),
        "abstained": sample.decisions == ABSTAINED if sample.may_abstain else None,
    }
    if sample.confidences is not None:
        given = np.where(sample.decisions == ABSTAINED, np.nan, sample.confidences)
        columns["confidence"] = pl.Series(given, nan_to_null=True)
    if sample.scores is not None and sample.scores.ndim == 1:
        columns["score"] = sample.scores
    elif sample.scores is not None:
        columns |= {f"score_{name}": sample.scores[:, code] for code, name in enumerate(sample.classes)}
    elif sample.listed is not None:
        for place, (classes, scores) in enumerate(zip(sample.listed.classes.T, sample.listed.scores.T, strict=True), 1):
            columns[f"class_{place}"] = named(sample.classes, classes)
            columns[f"class_{place}_score"] = pl.Series(scores, nan_to_null=True)
    return columns


def _label_sets(sample: MultilabelSample) -> dict[str, Any]:
    """Return a column of 0 and 1 for each label, the same for the predictions, and a column of scores for each."""
    columns: dict[str, Any] = {}
    for role, table in (("label", sample.labels), ("prediction", sample.decisions), ("score", sample.scores)):
        for name, line in zip(sample.classes, () if table is None else table, strict=False):
            columns[f"{role}_{name}"] = pl.Series(line.view(np.int8) if line.dtype == bool else line, nan_to_null=True)
    return columns


def _escape_formulas(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before whatever a spreadsheet would run. Numbers, such as the class -1, stay as they are."""
    return cells.zip_with(cells.str.contains(_NUMBER).fill_null(True), cells.str.replace_all(_FORMULA, "${1}'${2}"))
