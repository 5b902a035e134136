import io
import zipfile

import numpy as np
import polars as pl
import pytest

from errorbar.errors import InvalidInput, TooLarge
from errorbar.limits import Limits

MATRIX = np.array([[0.25, 0.75], [0.5, 0.5], [1, 0]])


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def values(table, name):
    return table.stored.column(name, ()).values


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("dtype", "kept"), [("<f8", pl.Float64), (">f4", pl.Float32), ("f2", pl.Float16), ("g", pl.Float64)]
)
def test_a_matrix_is_columns_alone_and_a_column_of_lists_in_an_archive(upload, order, dtype, kept):
    matrix = np.array(MATRIX, dtype, order=order)
    table = upload(saved(np.save, matrix))
    assert (table.layout.file_type, table.layout.format, table.names) == ("npy", "parquet", ["column_1", "column_2"])
    assert (values(table, "column_2").dtype, table.numbers("column_2")) == (kept, [0.75, 0.5, 0])
    lists = values(upload(saved(np.savez, scores=matrix)), "scores")
    assert (lists.dtype, lists.to_list()) == (pl.List(kept), MATRIX.tolist())


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_each_array_of_an_archive_is_a_column(upload, save):
    arrays = {
        "id": np.array(["007", "não"], ">U3"),
        "raw": np.array([b"a", b"bc"]),
        "flag": np.array([True, False]),
        "big": np.array([2**64 - 1, 0], np.uint64),
        "day": np.array(["2024-01-31", "NaT"], "datetime64[D]"),
        "sigmoid": np.array([[0.5], [0.25]]),
    }
    table = upload(saved(save, **arrays))
    assert table.names == list(arrays)
    expected = [["007", "não"], ["a", "bc"], [True, False], [2**64 - 1, 0], ["2024-01-31", None], [0.5, 0.25]]
    assert [values(table, name).to_list() for name in arrays] == expected


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_the_fields_of_a_structured_array_are_columns(upload):
    array = np.array([("a", 1, [0.5, 0.5]), ("b", 2, [1, 0])], [("класс", "U1"), ("n", ">i2"), ("s", "f4", 2)])
    for table in upload(saved(np.save, array)), upload(saved(np.savez, array)):
        found = {name: values(table, name).to_list() for name in table.names}
        assert found == {"класс": ["a", "b"], "n": [1, 2], "s": [[0.5, 0.5], [1, 0]]}


def test_a_threshold_or_the_classes_beside_the_rows_are_left_out_and_told(upload):
    table = upload(saved(np.savez, y=[1, 0, 1], scores=MATRIX, classes=["a", "b"], threshold=0.5))
    assert table.names == ["y", "scores"]
    assert '"classes", "threshold"' in table.layout.warnings[0].message


def claiming(shape):
    header = saved(np.lib.format.write_array_header_1_0, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return header + MATRIX.tobytes()


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", content)
    return file.getvalue()


BAD = {
    "objects": (saved(np.save, np.array([{}, []], object)), "Python objects"),
    "objects in a field": (saved(np.savez, x=np.zeros(2, [("a", object)])), '"x" holds Python objects'),
    "a larger shape": (claiming((10**6, 10**6)), "takes 8,000,000,000,000 bytes, and 48 follow"),
    "a larger shape in an archive": (zipped(claiming((10**7,))), "and 48 follow"),
    "a smaller shape": (claiming((2, 2)), "takes 32 bytes"),
    "a negative shape": (claiming((-2, -3)), "damaged"),
    "two arrays in one file": (saved(np.save, MATRIX) * 2, "damaged"),
    "three dimensions": (saved(np.save, np.ones((2, 2, 2))), r"shape \(2, 2, 2\)"),
    "one value": (saved(np.save, 0.5), "single value"),
    "no rows": (saved(np.save, np.ones((0, 2))), "empty"),
    "complex numbers": (saved(np.save, [1j]), "complex128"),
    "bytes that are not text": (saved(np.save, [b"\xff"]), "utf-8"),
    "numbers that are no characters": (saved(np.save, np.uint32([2**24]).view("U1")), "not Unicode"),
    "unequal lengths": (saved(np.savez, y=[1, 0], scores=MATRIX), r'"y" is \(2,\), "scores" is \(3, 2\)'),
}


@pytest.mark.parametrize(("data", "cause"), BAD.values(), ids=BAD)
def test_a_bad_array_is_refused_with_its_cause(upload, data, cause):
    with pytest.raises(InvalidInput, match=cause):
        upload(data)


def test_an_archive_is_measured_unpacked(upload):
    data = saved(np.savez_compressed, scores=np.zeros((1000, 100)))
    with pytest.raises(TooLarge, match="unpacks to more than"):
        upload(data, Limits(max_file_bytes=100_000))
    with pytest.raises(TooLarge, match="ERRORBAR_MAX_CELLS"):
        upload(data, Limits(max_cells=99_999))
