"""What NumPy, R, pandas and Weka write as text. The samples of R 4.2 and Weka 3.6 are those programs' own output."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errorbar.errors import InvalidInput

MATRIX = np.array([[1, 0.9], [0, 0.125], [1, 1e-7], [0, np.nan]])
COLUMNS = [[1, 0, 1, 0], [0.9, 0.125, 1e-7, None]]


def savetxt(array, **options):
    file = io.StringIO()
    np.savetxt(file, array, **options)
    return file.getvalue()


def codes(table):
    return [warning.code for warning in table.layout.warnings]


@pytest.mark.parametrize(
    "options",
    [{}, {"delimiter": ","}, {"delimiter": "\t"}, {"fmt": "%g"}, {"fmt": "%12.7f"}, {"header": "my three words"}],
    ids=str,
)
def test_savetxt_loses_no_row(upload, options):
    table = upload(savetxt(MATRIX, **options))
    assert (table.names, table.layout.header_row) == (["column_1", "column_2"], 0)
    assert [table.numbers(name) for name in table.names] == COLUMNS


@pytest.mark.parametrize(
    "options",
    [
        {"header": "y s"},
        {"header": "y, s"},
        {"header": "y s", "comments": ""},
        {"header": "y s", "comments": "#", "newline": "\r\n"},
        {"header": "Trial 2, all sites\ny s", "footer": "the end"},
        {"header": "y,s", "delimiter": ",", "footer": "the end"},
        {"header": "y s", "delimiter": ";"},
    ],
    ids=str,
)
def test_the_comment_of_savetxt_names_the_columns(upload, options):
    table = upload(savetxt(MATRIX, **options))
    assert (table.names, [table.numbers(name) for name in "ys"]) == (["y", "s"], COLUMNS)
    assert table.numbers("# y") == COLUMNS[0]


def test_savetxt_of_one_column_of_whole_numbers_or_of_words(upload):
    assert upload(savetxt(MATRIX[:, 1])).numbers("column_1") == COLUMNS[1]
    assert upload(savetxt([[0, 1], [1, 100]], fmt="%d")).numbers("column_2") == [1, 100]
    words = [["cat", "dog"], ["dog", "dog"], ["cat", "cat"]]
    assert upload(savetxt(words, fmt="%s", header="y p")).texts("p") == ["dog", "dog", "cat"]
    with pytest.raises(InvalidInput, match="`header_row` to 1"):
        upload(savetxt(words, fmt="%s"))
    assert codes(upload("spam\nham\nspam\n")) == ["header_assumed"]


def test_savetxt_of_lines_longer_than_the_usual_sample(upload):
    table = upload(savetxt(np.full((3, 1500), 0.25)))
    assert (table.rows, len(table.names)) == (3, 1500)


def test_whole_numbers_over_fractions_may_be_classes_over_their_scores(upload):
    with pytest.raises(InvalidInput, match="`header_row` to 1"):
        upload("0 1\n0.25 0.75\n0.5 0.5\n")


def test_any_matrix_that_savetxt_writes_comes_back(upload):
    number = st.floats(-1e9, 1e9) | st.integers(0, 3)
    matrices = st.integers(1, 4).flatmap(lambda k: st.lists(st.lists(number, min_size=k, max_size=k), min_size=1))

    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @given(matrices, st.sampled_from([" ", "   ", ",", "\t"]), st.booleans())
    def check(rows, delimiter, named):
        header = delimiter.join("abcd"[: len(rows[0])]) if named else ""
        table = upload(savetxt(rows, delimiter=delimiter, header=header))
        assert [list(row) for row in zip(*map(table.numbers, table.names), strict=True)] == rows

    check()


@pytest.mark.parametrize(
    "lines",
    [
        ["label", "not spam", "not spam", "not spam"],
        ["label", "not spam", "spam", "not spam"],
        ["true label", "not spam", "real spam", "not spam"],
        ["true label", "class 1", "class 2", "class 3"],
        ["label", "1 star", "2 stars", "3 stars"],
        ["star rating", "1 star", "2 stars", "1 star"],
        ["model", "version 1.5", "version 2.5", "version 3.5"],
        ["total amount", "1 234", "2 345"],
        ["time", "2024-01-01 10:00", "2024-01-02 11:00"],
        ["text", "I paid 5 dollars", "I got 7 cents", "We lost 9 games"],
    ],
    ids=lambda lines: f"{lines[0]}: {lines[2]}",
)
def test_one_column_of_words_stays_one_column(upload, lines):
    table = upload("\n".join(lines))
    assert (table.names, table.texts(lines[0])) == (lines[:1], lines[1:])


R_TABLE = (
    '"id" "label" "score"\n"1" "a" "not spam" 0.9\n"2" "b" "say \\"hi\\",  now" NA\n"5" "c" "5\\" disk" 1e-05\n'
    '"7" "d" "it\'s" 0.125\n'
)


@pytest.mark.parametrize("separator", " ,\t")
def test_the_row_names_of_r_become_the_first_column(upload, separator):
    text = R_TABLE.replace('" "', f'"{separator}"')
    for number in "0.9", "NA", "1e-05", "0.125":
        text = text.replace(f" {number}", separator + number)
    table = upload(text)
    assert (table.names, codes(table)) == (["column_1", "id", "label", "score"], [])
    assert table.texts("column_1") == ["1", "2", "5", "7"]
    assert table.texts("label") == ["not spam", 'say "hi",  now', '5" disk', "it's"]
    assert table.numbers("score") == [0.9, None, 1e-5, 0.125]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('"x"\n"1" 0.5\n"2" 0.25\n', ["column_1", "x"]),
        ('"0" "1"\n"1" 0.5 0.5\n"2" 0.75 0.25\n', ["column_1", "0", "1"]),
        ('"","0","1"\n"1",0.5,0.5\n"2",0.75,0.25\n', ["column_1", "0", "1"]),
        ('"y" "s"\n"a b" 0.5\n"c" 0.25\n', ["y", "s"]),
        ('"y" "s"\n"1" "a" 0,5\n"2" "c" 0,25\n', ["column_1", "y", "s"]),
        ('"y" "s" \n"1" "a" 0.5\n"2" "c" 0.25\n', ["column_1", "y", "s"]),
        ('"y","s",\n"1","a",0.5,\n"2","c",0.25,\n', ["column_1", "y", "s"]),
        ('Site,A,\n"y","s"\n"1","a",0.5\n"2","c",0.25\n', ["column_1", "y", "s"]),
        ("y s \n1 a 0.5\n2 c 0.25\n", ["column_1", "y", "s"]),
        ("n,y,\n1,a,0.5\n2,c,0.25\n", ["n", "y", "column_3"]),
        ('"Title"\n"id","s"\n"1",0.5\n"2",0.25\n', ["id", "s"]),
    ],
)
def test_other_tables_of_r_keep_their_names(upload, text, names):
    table = upload(text)
    assert (table.names, table.numbers(names[-1])) == (names, [0.5, 0.25])


def test_a_short_header_without_quotes_is_told_or_refused(upload):
    table = upload("y\ts\ng1\ta\t0.5\ng2\tb\t0.25\n")
    assert (table.numbers("s"), codes(table)) == ([0.5, 0.25], ["row_names_assumed"])
    for text in "id,y\n1,a,0.5\n2,b,0.25\n", "score\n1,5\n2,25\n3,75\n":
        with pytest.raises(InvalidInput):
            upload(text)


@pytest.mark.parametrize("index", [False, True])
def test_pandas_writes_nothing_between_spaces_for_a_missing_value(upload, index):
    frame = pd.DataFrame({"y": ["not spam", None, "ham"], "s": [None, 0.5, 0.25], "none": None})
    table = upload(frame.to_csv(sep=" ", index=index))
    assert (table.texts("y"), table.numbers("s")) == (["not spam", None, "ham"], [None, 0.5, 0.25])


def test_a_gap_in_aligned_columns_is_refused_since_it_could_be_any_of_them(upload):
    with pytest.raises(InvalidInput, match="Line 4 has 2 cells"):
        upload("y    p    s\n1    1  0.5\n0    1  0.2\n1       0.7\n0    0  0.1\n")


LISTS = {
    "list": [0.1, 0.9],
    "array": np.array([0.1, 0.5, 0.4]),
    "wrapped array": np.linspace(0, 1, 30),
    "long list": np.linspace(0, 1, 2000).tolist(),
    "labels": ["a", "b"],
    "tuple": ("a", "b"),
    "map": {"a": 0.1, "b": 0.9},
    "json": json.dumps([{"label": "a", "score": 0.1}, {"label": "b", "score": 0.9}]),
}


@pytest.mark.parametrize("cell", LISTS.values(), ids=LISTS)
@pytest.mark.parametrize("separator", ",;\t ")
def test_a_list_in_a_cell_misleads_no_detection(upload, cell, separator):
    frame = pd.DataFrame({"y": [1, 0, 1], "cells": [cell] * 3, "more": [cell] * 3})
    for names in ["cells"], ["y", "cells"], ["cells", "more"]:
        table = upload(frame[names].to_csv(sep=separator, index=False))
        assert (table.names, table.layout.quote, table.layout.decimal) == (names, '"', ".")
        assert table.stored.column("cells", ()).values.to_list() == [str(cell)] * 3


def test_a_first_row_with_a_list_is_not_silently_taken_for_the_header(upload):
    with pytest.raises(InvalidInput, match="`header_row` to 1"):
        upload('a,"[0.1, 0.9]"\nb,"[0.3, 0.7]"\n')


def test_a_backslash_escapes_a_quote_only_in_a_file_that_shows_it(upload):
    assert upload('y,s\na,"{\\"a\\": 0.1,\\"b\\": 0.9}"\nb,{}\n').texts("s") == ['{"a": 0.1,"b": 0.9}', "{}"]
    assert upload('y,s\na,"c:\\"\nb,"\\""d"\n').texts("s") == ["c:\\", '\\"d']


def test_wekas_csv_spells_a_class_alike_as_actual_and_as_predicted(upload):
    others = ",0" * 10
    rows = f"1,1:'a b',1:a b,,*0.75,0.25{others}\n2,1:?,2:c,,0,*1{others}\n3,2:c,?,,?\n"
    table = upload(f"=== Predictions on test data ===\n\ninst#,actual,predicted,error,distribution{',' * 11}\n{rows}")
    assert (table.texts("actual"), table.texts("predicted")) == (["1:a b", None, "2:c"], ["1:a b", "2:c", None])
    assert (table.numbers("distribution"), table.numbers("column_6")) == ([0.75, 0, None], [0.25, 1, None])


WEKA = """

=== Predictions under cross-validation ===

 inst#     actual  predicted error prediction
    14 2:Iris-ver 2:Iris-ver       0.977\x20
    15 2:Iris-ver 3:Iris-vir   +   0.8\x20

"""


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_wekas_aligned_predictions_are_a_table(upload, end):
    table = upload(WEKA.replace("\n", end))
    assert (table.texts("predicted"), table.texts("error")) == (["2:Iris-ver", "3:Iris-vir"], [None, "+"])
    assert table.numbers("prediction") == [0.977, 0.8]
    full = WEKA.replace("prediction\n", "distribution\n").replace("0.977", "0.023,*0.977").replace("0.8", "*0.8,0.2")
    assert upload(full).numbers("column_6") == [0.977, 0.2]
    with pytest.raises(InvalidInput, match="Line 9 is not one of Weka's predictions"):
        upload(WEKA + "=== Summary ===\n")
