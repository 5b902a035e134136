import numpy as np
import polars as pl
import pytest

from errorbar.tables.saved_index import saved_indexes
from errorbar.tables.stored import StoredTable, to_parquet

RNG = np.random.default_rng(0)
ROWS = np.arange(40)
FILTERED = RNG.permutation(400)[:40]


def found(**cells):
    table = StoredTable(to_parquet(pl.DataFrame({name: list(column) for name, column in cells.items()})))
    return saved_indexes(table, table.names)


@pytest.mark.parametrize("name", ["__index_level_0__", "column_1", "Unnamed: 0", "Unnamed: 0.1", "...1"])
@pytest.mark.parametrize(
    "cells",
    [ROWS, ROWS + 1, FILTERED, ROWS % 10, RNG.integers(40, size=40), [f"car {row}" for row in ROWS]],
    ids=["pandas", "R", "filtered and shuffled", "stacked", "drawn with replacement", "row names"],
)
def test_an_unnamed_column_that_names_the_rows_is_an_index(name, cells):
    assert found(**{name: cells, "label": ROWS % 2}) == [name]


@pytest.mark.parametrize("cells", [RNG.normal(size=40), RNG.integers(18, 40, size=40), ROWS % 2, ["a", "b"] * 20])
def test_an_unnamed_measurement_is_none(cells):
    assert found(column_1=cells, size=ROWS, label=ROWS % 2) == []


def test_where_a_name_says_little_only_the_row_numbers_themselves_count():
    assert found(column_1=FILTERED, column_2=ROWS + 1, column_3=ROWS % 2) == ["column_2"]
    assert found(index=RNG.permutation(ROWS), level_0=FILTERED, age=ROWS) == ["index"]
