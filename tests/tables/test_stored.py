import polars as pl
import pytest

from errorbar.errors import InvalidInput
from errorbar.tables.stored import StoredTable, to_parquet

FRAME = pl.DataFrame({"true_label": ["a"], "*": [1], "^x$": [2], "Score": ["0,5"], "score": [0.5]})
TABLE = StoredTable(to_parquet(FRAME, decimal_comma=["Score"]))


def test_each_name_gives_its_own_column_even_if_it_looks_like_a_pattern():
    assert (TABLE.names, TABLE.rows) == (tuple(FRAME.columns), 1)
    assert [TABLE.column(name, ()).values[0] for name in TABLE.names] == ["a", 1, 2, "0,5", 0.5]


def test_a_column_remembers_its_decimal_mark():
    assert (TABLE.column("Score", ()).decimal, TABLE.column("score", ()).decimal) == (",", ".")


def test_a_name_may_differ_in_case_and_joins_if_that_finds_one_column():
    assert TABLE.column("True Label ", ()).name == "true_label"
    with pytest.raises(InvalidInput, match='no column "SCORE"'):
        TABLE.column("SCORE", ())


def test_an_unknown_name_gets_a_suggestion_and_the_list():
    with pytest.raises(
        InvalidInput, match=r'Did you mean "true_label"\? Its columns are "true_label", "\*"'
    ) as refusal:
        TABLE.column("true_lable", ("labels",))
    assert refusal.value.loc == ("labels",)


def test_equal_cells_are_stored_as_equal_bytes():
    whole = pl.DataFrame({"x": range(1000)})
    assert to_parquet(pl.concat([whole[:300], whole[300:]], rechunk=False)) == to_parquet(whole)
