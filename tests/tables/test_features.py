import numpy as np
import polars as pl
from numpy.testing import assert_array_equal

from errorbar.tables.columns import Column
from errorbar.tables.features import read_features, words_among_numbers


def columns(**cells):
    return {name: Column(pl.Series(values), ("features", name)) for name, values in cells.items()}


def test_numbers_stay_numbers_and_text_and_booleans_become_categories():
    given = columns(age=["31", "?", "NA"], town=["b", None, "?"], windy=["TRUE", "false", "True"], zip=[20, 3, 20])
    features = read_features(given, categorical=["zip"])
    assert features.categories == (None, ("?", "b"), ("false", "true"), ("3", "20"))
    assert_array_equal(features.values, [[31, 1, 1, 1], [np.nan, np.nan, 0, 0], [np.nan, 0, 1, 1]])


def test_rows_that_are_left_out_leave_no_categories_behind():
    features = read_features(columns(town=["a", "b", "c"], age=[1, 2, 3]), np.array([True, False, True]))
    assert features.categories == (("a", "c"), None)
    assert_array_equal(features.values, [[0, 1], [1, 3]])


def test_new_data_is_coded_as_a_models_was():
    features = read_features(
        columns(town=["z", "new", None], code=[2, 1, 2]), like={"town": ("a", "z"), "code": ("1", "2")}
    )
    assert_array_equal(features.values, [[1, 1], [2, 0], [np.nan, 1]])


def test_a_stray_word_in_a_column_of_numbers_is_found():
    features = read_features(columns(dose=[*map(str, range(9)), "<0.5"], town=list("abcdefghi1")))
    found = [words_among_numbers(*each) for each in zip(features.values.T, features.categories, strict=True)]
    assert found == [["<0.5"], []]
