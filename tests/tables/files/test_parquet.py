import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from errorbar.errors import TooLarge
from errorbar.limits import Limits

TIMES = pd.to_datetime([*np.random.default_rng(0).integers(-(2**60), 2**61, 30), None])
FREQUENCIES = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "15min", "s", "ms", "us", "ns"]


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


def test_periods_and_intervals_are_named_as_pandas_prints_them(upload):
    frame = pd.DataFrame({frequency: TIMES.to_period(frequency) for frequency in FREQUENCIES})
    with pytest.warns(FutureWarning):
        frame["B"] = TIMES.to_period("B")
    frame["fractions"] = pd.arrays.IntervalArray.from_tuples([*((n / 4, n + 0.5) for n in range(30)), None])
    frame["days"] = pd.interval_range(pd.Timestamp("2024-01-01"), periods=31, closed="both")
    for closed in "left", "right", "neither":
        frame[closed] = pd.interval_range(-3, periods=31, closed=closed)
    with pytest.warns(FutureWarning):
        data, printed = frame.to_parquet(), {name: [str(cell) for cell in frame[name]] for name in frame}
    table = upload(data)
    for name, cells in printed.items():
        assert table.texts(name) == [None if cell in ("NaT", "nan") else cell for cell in cells], name


def test_other_extension_types_are_read_as_they_are_stored(upload):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(2))
    table = upload(parquet(text=pa.array(["[1]", "2"], pa.json_()), flag=pa.array([3, 0], pa.bool8()), tensor=tensors))
    assert (table.texts("text"), table.texts("flag")) == (["[1]", "2"], ["true", "false"])
    assert table.stored.column("tensor", ()).values.to_list() == [[1, 0], [0, 1]]


INDIA, LONG = pa.timestamp("ms", "+05:30"), pa.decimal256(76, 38)


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (pa.array([0, None], INDIA), "1970-01-01 05:30:00.000+0530"),
        (pa.array([Decimal("1.5"), None], LONG), "1.5" + "0" * 37),
        (pa.array([[{"a": 0}], []], pa.list_(pa.struct({"a": INDIA}))), [{"a": "1970-01-01 05:30:00.000+0530"}]),
        (pa.array([[("a", Decimal(2))], []], pa.map_(pa.string(), LONG)), {"a": "2." + "0" * 38}),
        (pa.array([[1, 2], [3]], pa.list_view(pa.int64())), [1, 2]),
    ],
    ids=["offset", "decimal", "nested offset", "nested decimal", "list view"],
)
def test_a_type_that_polars_lacks_spoils_no_column(upload, cells, first):
    months = pa.array(pd.period_range("2024-01", periods=2, freq="M").array)
    labels = pa.array(["a", "b"]).dictionary_encode()
    table = upload(parquet(y=labels, s=np.float32([0.5, 0.25]), month=months, odd=cells))
    assert (table.texts("y"), table.texts("month")) == (["a", "b"], ["2024-01", "2024-02"])
    assert table.stored.column("s", ()).values.dtype == pl.Float32
    assert table.stored.column("odd", ()).values.to_list()[0] == first


@pytest.mark.parametrize(
    ("cells", "elements"),
    [
        (pa.array([[0.25, 0.75], [1.0]]), 3),
        (pa.array([{"b": 0.25, "a": 0.75}, {"b": None, "a": 1.0}]), 4),
        (pa.array([[("b", 0.25), ("a", 0.75)], [("c", 1.0)]], pa.map_(pa.string(), pa.float64())), 6),
        (pa.array([[{"label": "b", "score": 0.25}] * 2, [{"label": "a", "score": 1.0}]]), 6),
    ],
    ids=["list", "struct", "map", "list of structs"],
)
def test_nested_columns_stay_nested_and_count_as_their_elements(upload, cells, elements):
    stored = upload(parquet(cells=cells), Limits(max_cells=elements)).stored.column("cells", ()).values
    assert stored.to_list() == cells.to_pylist(maps_as_pydicts="strict")
    with pytest.raises(TooLarge, match="each element of a nested cell"):
        upload(parquet(cells=cells), Limits(max_cells=elements - 1))
