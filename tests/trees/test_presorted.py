import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from errorbar.trees.presorted import LABEL_MASK, LABEL_SHIFT, MISSING_RANK, RANK_SHIFT, ROW_MASK
from tests.trees.tables import prepared

NEIGHBOURS = [1 + step * 2.0**-52 for step in (3, 1, 0, 2, 1)]


@given(st.lists(st.floats(allow_infinity=False) | st.sampled_from([*NEIGHBOURS, 0.0, -0.0]), min_size=1, max_size=40))
@example([*NEIGHBOURS, *(-value for value in NEIGHBOURS), np.nan, 0.0, -0.0, 1.7976931348623157e308])
def test_keys_ascend_and_hold_each_rows_rank_and_class(values):
    column, labels = np.array(values), np.arange(len(values)) % 3
    (keys,) = prepared(column, labels).keys
    rows, ranks = keys & ROW_MASK, np.where(np.isnan(column), MISSING_RANK, np.unique(column, return_inverse=True)[1])
    assert (np.diff(keys) > 0).all()
    assert sorted(rows) == list(range(len(values)))
    np.testing.assert_array_equal([keys >> RANK_SHIFT, keys >> LABEL_SHIFT & LABEL_MASK], [ranks[rows], labels[rows]])
