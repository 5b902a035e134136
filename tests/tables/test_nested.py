"""Cells that hold several values, as each tool prints them."""

import json
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from errorbar.errors import InvalidInput
from errorbar.tables.columns import Column, numbers
from errorbar.tables.nested import most_items, read_nested

NAMES = st.text(st.characters(exclude_categories=["Cs"]), max_size=6).filter(lambda name: not name.endswith("\0"))
SCORES = st.floats(-1e6, 1e6, allow_subnormal=False)


def column(cells, dtype=None):
    return Column(pl.Series(cells, dtype=dtype), ("scores",))


def by_row(cells, items):
    return [part.tolist() for part in np.split(np.array(items, dtype=object), np.cumsum(cells.lengths)[:-1])]


def scores_of(cells, dtype=None):
    """Each row as a list of numbers, or as a map."""
    found = read_nested(column(cells, dtype))
    values = by_row(found, numbers(found.values))
    if found.keys is None:
        return values
    keys = by_row(found, found.keys.values.cast(pl.String).to_list())
    return [dict(zip(*row, strict=True)) for row in zip(keys, values, strict=True)]


def in_full(array):
    return np.array2string(array, floatmode="unique", max_line_width=30)


@given(st.lists(st.lists(SCORES, min_size=1, max_size=8), min_size=1, max_size=4))
def test_a_list_of_numbers_is_read_back_from_any_print(rows):
    prints = (json.dumps, str, lambda row: str(tuple(row)), lambda row: str(list(np.array(row))))
    for write in (*prints, lambda row: in_full(np.array(row)), lambda row: f"array({row}, dtype=float32)"):
        assert scores_of(list(map(write, rows))) == rows


@given(st.lists(st.lists(NAMES, max_size=4, unique=True), min_size=1, max_size=3))
def test_a_list_of_names_is_read_back_from_any_print(rows):
    for write in (
        json.dumps,
        str,
        lambda row: str(tuple(row)),
        lambda row: str(np.array(row)),
        lambda row: str(set(row)),
    ):
        found = read_nested(column(list(map(write, rows))))
        assert list(map(set, by_row(found, found.values.values.to_list()))) == list(map(set, rows))


@given(st.lists(st.dictionaries(NAMES, SCORES, min_size=1, max_size=4), min_size=1, max_size=3))
def test_a_map_is_read_back_from_any_print(rows):
    def records(row):
        return [{"label": label, "score": score} for label, score in row.items()]

    prints = (json.dumps, str, lambda row: str(list(row.items())), lambda row: json.dumps(records(row)))
    for write in (*prints, lambda row: str(records(row)), lambda row: str(np.array(records(row)))):
        assert scores_of(list(map(write, rows))) == rows
    assert scores_of(list(map(records, rows))) == rows


@given(
    st.lists(
        st.sampled_from([*"[]{}(),: '\"\\", "0.5", "a", "array(", "...", "null", "'label'", "\\ud800"]), max_size=12
    )
)
def test_any_text_is_read_or_refused_by_its_row(pieces):
    with suppress(InvalidInput):
        found = read_nested(column(["[1]", "".join(pieces)]))
        assert found.lengths[0] == 1
        assert found.lengths.sum() == len(found.values)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("tensor([0.1000, 0.9000], device='cuda:0', grad_fn=<SelectBackward0>)", [0.1, 0.9]),
        ("tensor([[0.1000, 0.9000]])", [0.1, 0.9]),
        ("[tensor(0.1000), tensor(0.9000)]", [0.1, 0.9]),
        ("c(0.1, 0.9)", [0.1, 0.9]),
        ("[0. 1.]", [0, 1]),
        ("tensor(0.9000, grad_fn=<MaxBackward1>)", [0.9]),
        ("{'a': np.True_, 'b': np.False_}", {"a": 1, "b": 0}),
        ("[False  True]", [0, 1]),
        ("{0: np.float32(0.1), 1: np.float32(0.9)}", {"0": 0.1, "1": 0.9}),
        ("{'label': 'POSITIVE', 'score': 0.9}", {"POSITIVE": 0.9}),
        ('[[{"label": "a", "score": 0.9}]]', {"a": 0.9}),
        ('{"label": "good", "confidence": 0.8, "reason": "It is."}', {"good": 0.8}),
        ('{"sequence": "x", "labels": ["b", "a"], "scores": [0.9, 0.1]}', {"a": 0.1, "b": 0.9}),
    ],
)
def test_what_other_tools_print(cell, expected):
    assert scores_of([cell]) == [expected]


def test_empty_sets_and_rs_vectors_of_one_are_lists_like_the_others():
    for cells in (['c("a", "b")', "new wave", "character(0)"], ["{a,b}", "{new wave}", "{}"]):
        found = read_nested(column(cells))
        assert by_row(found, found.values.values.to_list()) == [["a", "b"], ["new wave"], []]


def test_items_are_counted_exactly_where_they_could_be_past_a_limit():
    for cells in (["[0.25, 0.75]", "[0.5 0.5]", "['not spam']"], [[0.25, 0.75], [0.5, 0.5], [1.0]]):
        assert most_items(column(cells), limit=4) == 5


def test_names_without_quotes_keep_their_spaces_and_zeros():
    found = read_nested(column(["[not spam, 007]", "[not spam]", "[1 007]"]))
    assert by_row(found, found.values.values.to_list()) == [["not spam", "007"], ["not spam"], ["1", "007"]]


def test_nested_types_give_what_their_text_gives():
    maps = [{"a": 0.25, "b": 0.75}, {"a": 0.5, "b": 0.5}]
    assert scores_of(maps) == scores_of(maps, pl.Map(pl.String, pl.Float64)) == maps
    assert scores_of([[0.25, 0.75]], pl.Array(pl.Float32, 2)) == [[0.25, 0.75]]


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        *((cell, "not a list") for cell in ("[0.1, 0.9", "[0.1,, 0.9]", "[0,1 0,9]", "0.5", "(0.25)", "[1] [2]")),
        *((cell, "not a list") for cell in ("[[1, 2], [3, 4]]", '{"a": [1]}', "{'a': 1, 'b'}", "[" * 5000)),
        *(
            (cell, "not a list")
            for cell in ("[0.1" + ", dtype=a" * 50_000, "[" + "\\'" * 50_000, "['" + "\\'" * 50_000)
        ),
        (str(np.arange(2000) / 7), '"..."'),
        ('{"a": 0.5}', "mixes lists and maps"),
        ("[0.1, high]", "not a number"),
        ("[0.1, inf]", "is infinite"),
    ],
    ids=lambda text: text[:20],
)
def test_a_malformed_cell_is_refused_by_its_row(cell, words):
    with pytest.raises(InvalidInput, match=words) as refusal:
        scores_of(["[0.5, 0.5]", None, cell, "[0.5, 0.5]"])
    assert [fault.loc for fault in refusal.value.faults] == [("scores", 2)]
