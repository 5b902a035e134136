from datetime import date, datetime

import polars as pl
import pytest
from pydantic import ValidationError

from errorbar.errors import InvalidInput
from errorbar.schemas.conditions import Condition
from errorbar.tables.columns import Column
from errorbar.tables.conditions import meeting, text_of


def marks(cells, **condition):
    column = Column(pl.Series(cells), ("features",), "x")
    return meeting([Condition(feature="x", **condition)], lambda _: column).astype(int).tolist()


@pytest.mark.parametrize(
    ("cells", "condition", "expected"),
    [
        ([1.0, 2.0, 3.0, None, float("nan")], {"low": 2, "high": 3}, [0, 1, 0, 0, 0]),
        (pl.Series([0.6, 0.7, 0.8], dtype=pl.Float32), {"low": 0.7, "high": 0.8}, [0, 1, 0]),
        (pl.Series([0.6, float("inf")], dtype=pl.Float32), {"high": 1e300}, [1, 0]),
        ([2**60, 2**60 + 1, None], {"low": 2**60 + 1}, [0, 1, 0]),
        (pl.Series([0, 1, 255], dtype=pl.UInt8), {"low": 0.5, "high": 1e30}, [0, 1, 1]),
        (["1,200", "NA", "7"], {"low": 1000}, [1, 0, 0]),
        (["1,200", "NA", "7"], {"missing": True}, [0, 1, 0]),
        (["EU", "NA", " ", None], {"missing": True}, [0, 0, 1, 1]),
        ([1.0, float("nan")], {"missing": False}, [1, 0]),
        ([True, False, None], {"values": [1]}, [1, 0, 0]),
        (["1.0", "01", "b", None], {"values": [1, "b", "absent"]}, [1, 0, 1, 0]),
        (["née", "", "abcd", None], {"of": "length", "high": 4}, [1, 1, 0, 0]),
        ([datetime(2024, 2, 29, 23, 59), datetime(2024, 3, 1), None], {"low": "2024-03-01"}, [0, 1, 0]),
        ([date(2024, 2, 29), date(2024, 3, 1)], {"high": "2024-03-01"}, [1, 0]),
        (["2024-02-29T10:00:00Z", "2024-03-01"], {"high": "2024-03-01"}, [1, 0]),
    ],
)
def test_a_condition_selects_the_cells_that_a_reader_would(cells, condition, expected):
    assert marks(cells, **condition) == expected


@pytest.mark.parametrize("condition", [{"low": 1}, {"low": "2024-03-01"}])
def test_a_range_of_words_is_refused(condition):
    with pytest.raises(InvalidInput, match=r"is not a (number|date) in row 0"):
        marks(["a"], **condition)


@pytest.mark.parametrize(
    "condition",
    [
        {},
        {"values": ["a"], "missing": True},
        {"low": 2, "high": 2},
        {"low": 1, "high": "2024-03-01"},
        {"low": "soon"},
        {"low": True},
        {"of": "length", "values": [3]},
    ],
)
def test_a_condition_says_one_thing(condition):
    with pytest.raises(ValidationError):
        Condition(feature="x", **condition)


def test_conditions_read_as_a_sentence():
    given = [
        {"feature": "age", "low": 40, "high": 65.5},
        {"feature": "state", "values": ["NY", "NJ"]},
        {"feature": "note", "of": "length", "low": 200},
        {"feature": "pay", "missing": True},
    ]
    said = '40 ≤ age < 65.5 and state is "NY" or "NJ" and length of note ≥ 200 and pay is missing'
    assert text_of([Condition(**each) for each in given]) == said
