import gzip
import io
import random
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from errorbar.errors import ErrorbarError, InvalidInput, TooLarge
from errorbar.limits import Limits

FRAME = pl.DataFrame({"label": ["01", "NA", "não"], "score": [1e-12, 0.12345678901234, None], "n": [1, 2, 3]})


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def workbook(**sheets):
    """Each sheet maps a cell's address to the row that starts there."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for address, row in rows.items():
                sheet.write_row(address, row)
    return file.getvalue()


def as_workbook(frame):
    return workbook(Data={f"A{at}": row for at, row in enumerate([frame.columns, *frame.rows()], start=1)})


def as_arff(frame):
    header = "".join(f"@attribute {name} string\n" for name in frame.columns)
    return f"@relation r\n{header}@data\n{frame.write_csv(include_header=False, null_value='?')}".encode()


def as_arrays(frame):
    return {cells.name: np.array(cells.to_list()) if cells.dtype == pl.String else cells.to_numpy() for cells in frame}


WRITERS = {
    "csv": lambda frame: frame.write_csv().encode(),
    "parquet": lambda frame: written(frame.write_parquet),
    "jsonl": lambda frame: frame.write_ndjson().encode(),
    "xlsx": as_workbook,
    "json": lambda frame: frame.write_json().encode(),
    "arff": as_arff,
    "npy": lambda frame: written(lambda file: np.save(file, frame.to_numpy(structured=True))),
    "npz": lambda frame: written(lambda file: np.savez(file, **as_arrays(frame))),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("format_", WRITERS)
def test_every_format_gives_the_same_cells(upload, format_, packed):
    data = WRITERS[format_](FRAME)
    table = upload(gzip.compress(data) if packed else data)
    assert (table.layout.file_type, table.layout.gzip) == (format_, packed)
    assert table.layout.format in ("csv", "parquet", "jsonl", "xlsx")
    assert table.texts("label") == ["01", "NA", "não"]
    assert table.numbers("score") == [1e-12, 0.12345678901234, None]
    assert table.summary == {"label": ("text", 0), "score": ("number", 1), "n": ("integer", 0)}


@pytest.mark.parametrize("format_", ["parquet", "jsonl", "xlsx", "json", "npy", "npz"])
def test_a_file_cut_short_is_refused(upload, format_):
    with pytest.raises(InvalidInput, match=r"cut short|Line 3 is not valid JSON"):
        upload(WRITERS[format_](FRAME)[:-9])


@pytest.mark.parametrize("format_", ["json", "arff", "npy", "npz"])
def test_a_file_with_a_byte_changed_is_read_or_refused_and_never_crashes(upload, format_):
    data, draw, refused = WRITERS[format_](FRAME), random.Random(0), 0
    for _ in range(60):
        at = draw.randrange(len(data))
        try:
            table = upload(data[:at] + bytes([draw.choice(data)]) + data[at + 1 :])
            assert table.rows == table.stored.rows
        except ErrorbarError:
            refused += 1
    assert refused


def test_json_lines_may_vary_in_keys_and_types(upload):
    lines = '{"id": 1, "s": NaN}\n\n{"id": "01", "s": 1, "more": [1, 2]}\n{"s": 0.5, "id": 123456789012345678901}\n'
    table = upload(lines.encode("utf-16"))
    assert table.texts("id") == ["1", "01", "123456789012345678901"]
    assert table.numbers("s") == [None, 1, 0.5]
    assert table.texts("more") == [None, "[1, 2]", None]


def test_json_lines_may_change_far_down_the_file(upload):
    table = upload('{"id": 7}\n' * 20_000 + '{"id": "07", "late": 0.5}\n')
    assert table.texts("id")[-2:] == ["7", "07"]
    assert table.numbers("late")[-2:] == [None, 0.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1}\n[2]\n', "Line 2 is not an object"),
        ('// export\n{"a": 1}\n', "Line 1 is not valid JSON"),
        ('{"a": "\\ud800"}\n', "Line 1 is not valid JSON"),
    ],
)
def test_other_json_is_refused_with_its_cause(upload, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        upload(text)


def test_a_workbooks_table_is_found_behind_a_cover_and_under_a_title(upload):
    data = workbook(
        Notes={"A1": ["Read me"]},
        Scores={"B2": ["Trial"], "B4": ["label", "score"], "B5": [True, 1.234], "B7": [False, 2.345]},
        Old={"A1": ["label", "score"], "A2": ["x", 9]},
    )
    table = upload(data)
    assert (table.layout.sheet, table.layout.sheets, table.layout.header_row) == (
        "Scores",
        ("Notes", "Scores", "Old"),
        4,
    )
    assert (table.texts("label"), table.numbers("score")) == (["true", "false"], [1.234, 2.345])
    assert upload(data, sheet="Old").numbers("score") == [9]
    with pytest.raises(InvalidInput, match=r'^The workbook has no sheet "New". Its sheets are "Notes", "Sc') as refusal:
        upload(data, sheet="New")
    assert refusal.value.loc == ("sheet",)


def test_a_zipped_csv_is_told_from_a_workbook(upload):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("scores.csv", "a,b\n1,2\n")
    with pytest.raises(InvalidInput, match=r"^The file is a zip archive but not an xlsx"):
        upload(file.getvalue())


@pytest.mark.parametrize("format_", WRITERS)
@pytest.mark.parametrize(("limit", "size"), [("max_rows", 3), ("max_columns", 3), ("max_cells", 9)])
def test_a_table_may_reach_each_limit_but_not_pass_it(upload, format_, limit, size):
    data = WRITERS[format_](FRAME)
    assert upload(data, Limits(**{limit: size})).rows == 3
    with pytest.raises(TooLarge, match=f"ERRORBAR_{limit.upper()}"):
        upload(data, Limits(**{limit: size - 1}))


@pytest.mark.parametrize("limits", [Limits(max_rows=5000), Limits(max_cells=10_000)])
def test_text_far_past_a_limit_is_refused_before_it_is_decoded(upload, limits):
    with pytest.raises(TooLarge):
        upload(b"a,b\n" + b"\xff,1\n" * 9000, limits, encoding="utf-8")


def test_blank_lines_and_cells_of_several_lines_are_not_counted_as_rows(upload):
    text = 'a,b\nv,0\n"' + "x\n" * 3000 + '",1\n' + "\n,\r\n" * 3000 + "w,2\n\n"
    assert upload(text, Limits(max_rows=3)).rows == 3


@pytest.mark.parametrize("format_", ["gzip", "parquet", "xlsx"])
def test_the_limit_on_bytes_holds_after_unpacking(upload, format_):
    frame = pl.DataFrame({"text": [f"{row}" + "x" * 5000 for row in range(100)]})
    data = gzip.compress(WRITERS["csv"](frame)) if format_ == "gzip" else WRITERS[format_](frame)
    with pytest.raises(TooLarge, match="unpacks to more than 100,000 bytes"):
        upload(data, Limits(max_file_bytes=100_000))


@pytest.mark.parametrize(
    "cells",
    [
        pl.col("text"),
        pl.col("text").cast(pl.Binary),
        pl.col("text").cast(pl.Categorical),
        pl.concat_list("text"),
        pl.struct("text"),
        pl.concat_list(pl.struct(key=pl.lit("k"), value="text")).cast(pl.Map(pl.String, pl.String)),
        pl.col("text").ext.to(pl.Extension("arrow.json", pl.String)),
    ],
    ids=["text", "binary", "categorical", "list", "struct", "map", "extension"],
)
def test_a_value_that_parquet_stores_once_counts_in_every_row(upload, cells):
    data = WRITERS["parquet"](pl.DataFrame({"text": ["x" * 5000] * 100}).select(cells))
    assert upload(data, Limits(max_file_bytes=600_000)).rows == 100
    with pytest.raises(TooLarge, match="unpacks to more than 100,000 bytes"):
        upload(data, Limits(max_file_bytes=100_000))


def test_one_far_cell_in_a_workbook_is_refused_before_its_rectangle_is_allocated(upload):
    with pytest.raises(TooLarge, match="cells"):
        upload(workbook(Data={"A1": ["a", "b"], "A2": [1, 2], "XFD1048576": ["stray"]}))
