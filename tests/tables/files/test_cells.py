import polars as pl
import pytest

from errorbar.errors import InvalidInput


def stored(table, name):
    return table.stored.column(name, ()).values


@pytest.mark.parametrize(
    "cells",
    [
        ["01", "1", "001"],
        ["NA", "EU", "?"],
        ["NaN", "inf", "1.5"],
        ["12345678901234567890123", "12345678901234567890124", "7"],
        ["9007199254740993", "9007199254740992", "0.5"],
        ["1.1", "1.10", "250.00"],
        ["+4412", "12e3", "5"],
        ["1", "1.0", "0"],
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 300])
def test_a_spelling_that_a_number_would_lose_is_kept(upload, cells, plain_rows):
    cells = ["5"] * plain_rows + cells
    table = upload("code,n\n" + "".join(f"{cell},1\n" for cell in cells))
    assert stored(table, "code").to_list() == cells


def test_measurements_are_stored_as_numbers_but_long_or_clashing_ones_are_not(upload):
    rows = [f"{i / 4000:.6f},{10**17 + 1000 * i}.5,{i // 2}.1{'0' * (i % 2)},{i}\n" for i in range(4200)]
    table = upload("score,long,version,id\n" + "".join(rows))
    assert [stored(table, name).dtype for name in table.names] == [pl.Float64, pl.String, pl.String, pl.Int64]
    assert table.numbers("score") == [i / 4000 for i in range(4200)]


def test_missing_marks_count_among_numbers_only(upload):
    table = upload("region,score,count,flag,code,nothing\nNA,NA,1,TRUE,01,\nEU,0.5,?,false,02,\n,,3,True,03,\n")
    assert table.summary == {
        "region": ("text", 1),
        "score": ("number", 2),
        "count": ("integer", 1),
        "flag": ("boolean", 0),
        "code": ("text", 0),
        "nothing": ("text", 3),
    }
    assert table.texts("region") == ["NA", "EU", None]
    assert table.numbers("score") == [None, 0.5, None]


@pytest.mark.parametrize(
    ("text", "as_point", "as_comma"),
    [
        ("label;x\na;1,234\nb;12\n", 1234, 1.234),
        ('label,x\na,"1,234"\nb,12\n', 1234, 1.234),
        ("label;x\na;1.234\nb;12\n", 1.234, 1234),
    ],
)
def test_a_number_with_two_readings_asks_for_the_decimal_mark(upload, text, as_point, as_comma):
    with pytest.raises(InvalidInput, match=r'Column "x" holds "1.234".*`decimal`'):
        upload(text)
    assert upload(text, decimal=".").numbers("x") == [as_point, 12]
    assert upload(text, decimal=",").numbers("x") == [as_comma, 12]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("label,x\na,1.234\nb,12\n", 1.234),
        ("label;x\na;1,234\n" + "b;12\n" * 300 + "b;0,123\n", 1.234),
        ("y;x\n0,5;1,234\n0,25;12\n", 1.234),
        ("y;x\n0,5;1.234\n0,25;12\n", 1234),
        ("y;x\n0.5;1,234\n0.25;12\n", 1234),
        ("y;x\n0.5;0,75\n0.25;12\n", 0.75),
    ],
)
def test_other_cells_settle_the_decimal_mark(upload, text, first):
    assert upload(text).numbers("x")[0] == first


def test_codes_with_commas_stay_as_written_where_the_file_uses_points(upload):
    assert stored(upload('codes,x\n"1,2",0.5\n"3,4",0.25\n'), "codes").to_list() == ["1,2", "3,4"]


def test_a_bad_cell_among_decimal_commas_is_the_one_that_is_blamed(upload):
    with pytest.raises(InvalidInput, match=r'row 1 \("see note"\)'):
        upload("label;x\na;0,5\nb;see note\na;0,25\n").numbers("x")
