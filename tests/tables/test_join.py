import io

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errorbar.errors import InvalidInput, TooLarge
from errorbar.limits import Limits
from errorbar.tables.columns import numbers
from errorbar.tables.files.layout import ReadOptions
from errorbar.tables.files.reading import read_file
from errorbar.tables.join import join
from errorbar.tables.stored import LeftOut, StoredTable, to_parquet


def table(content):
    """Return the stored table of a file's text, or of a Parquet file with these columns."""
    if isinstance(content, StoredTable):
        return content
    if isinstance(content, dict):
        return StoredTable(to_parquet(pl.DataFrame(content)))
    return StoredTable(read_file(io.BytesIO(content.encode()), ReadOptions(), Limits()).parquet)


def joined(left, right, limits=None, on="id", **options):
    return join(table(left), table(right), limits or Limits(), on=on, **options)


def stored(made):
    return StoredTable(to_parquet(made.table, made.decimal_comma, made.left_out))


def warnings(made):
    return {warning.code: warning.message for warning in made.warnings}


def test_the_rows_are_those_of_an_inner_merge_in_pandas():
    ids = st.lists(st.sampled_from(["7", "07", "007", "a", "A", "NA", "b c", "9" * 20]), unique=True)

    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @given(ids, ids)
    def check(first, second):
        left, right = ({"id": [*each, "z"], "n": list(range(len(each) + 1))} for each in (first, second))
        expected = pd.DataFrame(left).merge(pd.DataFrame(right), on="id", suffixes=("_left", "_right"))
        made = joined(left, right)
        assert made.table.to_dict(as_series=False) == expected.to_dict("list")
        assert made.left_out == LeftOut(len(set(first) - set(second)), len(set(second) - set(first)))

    check()


@pytest.mark.parametrize(
    "right",
    [
        "id,y\n007,a\n7,b\n12,c\n",
        '{"id": "007", "y": "a"}\n{"id": 7, "y": "b"}\n{"id": "12", "y": "c"}\n',
        "id;y\n007;a\n 7.0 ;b\n12;c\n",
    ],
)
@pytest.mark.parametrize("left", ["id,s\n12,0.1\n7,0.2\n", {"id": [12, 7]}, {"id": [12.0, 7.0]}, {"id": ["12", "7"]}])
def test_a_whole_number_is_one_id_in_every_format_and_a_padded_one_is_another(left, right):
    made = joined(left, right)
    assert (made.table["y"].to_list(), made.left_out) == (["c", "b"], LeftOut(0, 1))


def test_ids_too_long_for_a_float_stay_apart():
    made = joined({"id": [2**53 + 1]}, f"id,y\n{2**53},a\n{2**53 + 1},b\n")
    assert made.table["y"].to_list() == ["b"]


@pytest.mark.parametrize(("other", "difference"), [("007", "leading zeros"), ("AB", "letter case")])
def test_ids_that_nearly_match_are_pointed_out(other, difference):
    left = {"id": ["7", "ab", "100"]}
    told = warnings(joined(left, {"id": [other, "100"]}))["ids_spelled_differently"]
    assert f"1 id of `left` would match but for {difference}" in told
    assert f'and "{other}"' in told
    with pytest.raises(InvalidInput, match=f"No id is in both.*but for {difference}"):
        joined(left, {"id": [other]})


def test_empty_ids_match_nothing_and_are_counted():
    made = joined("id,s\n,0.1\na,0.2\n,0.3\n", "id,y\n,x\na,y\n")
    assert (made.table.rows(), made.left_out) == ([("a", 0.2, "y")], LeftOut(2, 1))
    assert "2 rows of `left` and 1 row of `right`" in warnings(made)["ids_missing"]


def test_repeated_ids_are_named_even_if_the_other_side_lacks_them():
    with pytest.raises(InvalidInput, match=r'`right` data set.* 2 repeated ids: "b", "c"\. .* rows 1, 3'):
        joined({"id": ["a"]}, {"id": ["a", "b", "c", "b", "c"]})


def test_the_ids_may_have_another_name_on_the_right():
    left, right = {"id": [1, 2]}, {"Case No": [2, 1], "id": ["x", "y"]}
    assert joined(left, right, right_on="case_no").table.to_dict(as_series=False) == {
        "id": [1, 2],
        "id_right": ["y", "x"],
    }
    with pytest.raises(InvalidInput, match=r'The `right` data set has no column "id".*set `right_on`'):
        joined(left, {"case": [1]})


def test_a_suffix_never_hides_a_column():
    left, right = {"id": [1], "s": [2], "s_left": [3]}, {"id": [1], "s": [4]}
    with pytest.raises(InvalidInput, match=r'named "s_left".*`suffixes`'):
        joined(left, right)
    assert joined(left, right, suffixes=["", "_b"]).table.row(0, named=True) == {"id": 1, "s": 2, "s_left": 3, "s_b": 4}


def test_each_column_keeps_its_files_decimal_mark():
    both = stored(joined("id;s\na;0,50\nb;1.250\n", 'id,s\nb,"1,250"\na,0.50\n'))
    assert [numbers(both.column(name, ())).tolist() for name in ("s_left", "s_right")] == [[0.5, 1250], [0.5, 1250]]


def test_a_join_by_position_needs_equal_lengths_and_notices_shuffled_ids():
    made = joined({"id": [1, 2], "*": [[0.5], [1.0]]}, {"id": [1, 2]}, on=None)
    assert (made.table.columns, made.warnings) == (["id_left", "*", "id_right"], [])
    assert 'Set `on` to "id"' in warnings(joined({"id": [1, 2]}, {"id": ["2", "1"]}, on=None))["rows_in_another_order"]
    with pytest.raises(InvalidInput, match="`left` has 2 rows and `right` has 1"):
        joined({"a": [1, 2]}, {"b": [1]}, on=None)


def test_a_stored_table_remembers_the_rows_that_any_of_its_joins_lost():
    first = stored(joined({"id": [1, 2, 3]}, {"id": [1, 2]}))
    assert first.left_out == LeftOut(1, 0)
    second = stored(joined({"id": [2, 1]}, first))
    assert "1 row in earlier joins" in second.left_out.warnings[0].message
    assert stored(joined({"id": [1]}, {"id": [1]})).left_out.warnings == []


@pytest.mark.parametrize(("limit", "size"), [("max_columns", 3), ("max_cells", 10), ("max_file_bytes", 54)])
def test_the_joined_table_may_reach_each_limit_but_not_pass_it(limit, size):
    left, right = {"id": [1, 2], "text": ["abc", "def"]}, {"id": [1, 2], "list": [[1, 2, 3], [4, 5, 6]]}
    assert joined(left, right, Limits(**{limit: size})).table.shape == (2, 3)
    with pytest.raises(TooLarge, match=f"ERRORBAR_{limit.upper()}"):
        joined(left, right, Limits(**{limit: size - 1}))
