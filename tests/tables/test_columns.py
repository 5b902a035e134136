import numpy as np
import polars as pl
import pytest

from errorbar.errors import InvalidInput
from errorbar.tables.columns import MISSING, Column, categories, is_numeric, name_of, numbers, series_from_cells


def inline(cells):
    return Column(series_from_cells(cells), ("x",))


def from_file(cells, decimal="."):
    return Column(pl.Series(cells, dtype=pl.String), ("x",), "x", decimal)


def read_back(column):
    found = categories(column)
    return [None if code == MISSING else found.names[code] for code in found.codes]


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        (1, "1"),
        (1.0, "1"),
        (" 1.00 ", "1"),
        ("1.000000000000000000e+00", "1"),
        (-0.0, "0"),
        (-1.0, "-1"),
        (2.5, "2.5"),
        ("01", "01"),
        ("1.10", "1.10"),
        ("1e5", "1e5"),
        (True, "true"),
        ("FALSE", "false"),
        ("cafe\N{COMBINING ACUTE ACCENT}\N{NO-BREAK SPACE}", "café"),
        ("\N{ZERO WIDTH NO-BREAK SPACE}low\N{NO-BREAK SPACE}risk\0", "low risk"),
        ("NA", "NA"),
        (" ", None),
        (None, None),
        (float("nan"), None),
    ],
)
def test_a_cell_has_one_name(cell, name):
    assert name_of(cell) == name
    assert read_back(inline([cell, "other"])) == [name, "other"]
    assert read_back(inline([cell])) == [name]


def test_whole_numbers_beyond_a_float_stay_apart():
    assert read_back(inline([2**70, 2**70 + 1, None])) == [str(2**70), str(2**70 + 1), None]
    assert read_back(inline([2**60, 2**60 + 1, 0.5])) == [str(2**60), str(2**60 + 1), "0.5"]


def test_a_nested_cell_is_named():
    with pytest.raises(ValueError, match="cell 1 is nested"):
        series_from_cells([1, [2]])


def test_names_sort_by_value_only_if_all_are_numbers():
    assert categories(inline(["10", "9", "-1"])).names == ("-1", "9", "10")
    assert categories(inline(["10", "9", "a"])).names == ("10", "9", "a")


def test_merged_spellings_are_reported():
    assert categories(inline(["1", "1.0", "a", "a ", "b"])).merged == (("1", "1.0"), ("a", "a "))


def test_a_class_that_first_occurs_late_is_found():
    cells = ["a", "b"] * 2000 + ["c"]
    assert read_back(inline(cells)) == cells


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt8, pl.Int64, pl.Float32, pl.Decimal(9, 2), pl.String])
@pytest.mark.parametrize("cells", [[3], [1, 0, 1], [127, 0, 5, 127], list(range(100, 0, -7))])
def test_whole_numbers_are_the_same_classes_in_every_type(dtype, cells):
    column = Column(pl.Series(cells).cast(dtype), ("x",))
    assert read_back(column) == [str(cell) for cell in cells]
    assert categories(column).names == tuple(str(cell) for cell in sorted(set(cells)))


def test_whole_numbers_may_be_negative_or_far_apart():
    for cells in ([-1, 1, 1], [-(2**63), 2**63 - 1], [2**40, 2**40 + 1]):
        assert read_back(inline(cells)) == [str(cell) for cell in cells]


def test_taking_rows_forgets_the_names_left_out():
    taken = categories(inline(["a", "b", None, "c"])).take(np.array([True, False, True, True]))
    assert (taken.names, taken.codes.tolist()) == (("a", "c"), [0, MISSING, 1])


@pytest.mark.parametrize(
    ("cells", "decimal"),
    [
        ([" 0.5", "1,234.5", "7%", "?", "NA", None], "."),
        (["0,5", "1.234,5", "7 %", "n/a", "", None], ","),
        (["5e-1", "1 234,5", "0,07", "NaN", "#N/A", None], ","),
    ],
)
def test_numbers_are_read_as_spreadsheets_write_them(cells, decimal):
    np.testing.assert_array_equal(numbers(from_file(cells, decimal)), [0.5, 1234.5, 0.07, np.nan, np.nan, np.nan])


def test_classes_with_a_decimal_comma_are_the_same_classes():
    assert read_back(from_file(["1,0", "2,5", "a,b"], ",")) == ["1", "2.5", "a,b"]


@pytest.mark.parametrize("cell", ["high", "1,234", float("inf"), "1e999", 10**400])
def test_what_is_no_finite_number_is_refused_with_its_row(cell):
    with pytest.raises(InvalidInput) as refusal:
        numbers(inline([0.5, cell]))
    assert [fault.loc for fault in refusal.value.faults] == [("x", 1)]


def test_one_word_makes_a_column_not_numeric():
    assert is_numeric(from_file(["1", "?"] * 100))
    assert not is_numeric(from_file(["1", "?"] * 100 + ["many"]))
