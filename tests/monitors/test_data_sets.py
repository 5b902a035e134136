"""Batches whose columns lie in a data set, loads of several batches, and labels that are not known yet."""

import io
from datetime import UTC, datetime

import polars as pl

from tests.monitors.streams import Stream, day
from tests.servers import wait_until


def test_a_file_is_read_as_an_evaluation_reads_it(api):
    stream = Stream(api)
    text = "id;at;p;y;amount\n007;2025-03-01 10:00;0,9;1;1,5\n7;2025-03-01 11:00;0,2;1;2,5\n8;2025-03-01;0,1;NA;3\n"
    columns = {"dataset": api.upload(text.encode()), "ids": "id"}
    stream.post("predictions", **columns, times="at", scores="p", features={"amount": "amount"})
    assert "is not a class" in stream.refusal("labels", **columns, labels="y")
    receipt = stream.post("labels", **columns, labels="y", missing="drop")
    assert [receipt[name] for name in ("received", "stored", "repeated", "left_out")] == [3, 2, 0, 1]
    stream.advance(1)
    rows = api.get(f"/v1/runs/{stream.windows()[0]['run']}/rows?columns=amount").json()["items"]
    assert [(row["id"], row["wrong"], float(row["columns"]["amount"])) for row in rows] == [
        ("007", False, 1.5),
        ("7", True, 2.5),
    ]


def test_parquet_has_types_that_an_array_has_not_and_is_taken_from_an_offset(api):
    stream, file = Stream(api), io.BytesIO()
    moments = pl.Series([datetime(2025, 3, 1, 23, 30, tzinfo=UTC)] * 3).dt.convert_time_zone("Asia/Tokyo")
    odd = {"small": pl.Int8, "single": pl.Float32, "named": pl.Categorical, "day": pl.Date}
    frame = pl.DataFrame({"id": [1, 2, 3], "at": moments, "p": [0.1, 0.2, 0.3]})
    frame = frame.with_columns(small=1, single=0.7, named=pl.lit("a"), day="at").cast(odd)
    frame.write_parquet(file)
    columns = {"dataset": api.upload(file.getvalue()), "ids": "id", "times": "at", "scores": "p"}
    assert stream.post("predictions", **columns, features={name: name for name in odd}, offset=1)["stored"] == 2
    assert [(window["start"], window["n"]) for window in stream.windows()] == [(day(0), 2)]
    assert stream.post("predictions", ids=[3, 1], scores=[0.3, 0.1])["repeated"] == 1
    assert "there is none" in stream.refusal("predictions", ids=[1], scores=[0.1], offset=0)


def test_a_class_that_looks_like_a_blank_is_kept_and_a_batch_of_only_blanks_stores_nothing(api):
    stream = Stream(api, classes=["none", "some"])
    body = {"ids": [1, 2, 3, 4], "missing": "drop", "ignore_labels": ["pending"]}
    assert stream.post("labels", **body, labels=["none", None, "pending", "nan"])["stored"] == 1
    assert stream.post("labels", **body, labels=[None] * 4)["left_out"] == 4


def test_a_batch_id_tells_a_label_that_is_changed_back_from_a_retry(api):
    stream = Stream(api)
    sent = [(0, "a"), (1, "b"), (0, "a"), (0, "c")]
    assert [stream.post("labels", ids=[1], labels=[y], batch_id=name)["stored"] for y, name in sent] == [1, 1, 0, 1]


def test_the_clock_waits_for_the_rest_of_a_load(api):
    loading, other = Stream(api, advance="clock"), Stream(api, advance="clock")
    loading.post("predictions", ids=[1], times=[day(0)], scores=[0.1], has_more=True)
    other.post("predictions", ids=[1], times=[day(0)], scores=[0.1])
    wait_until(lambda: other.get()["last_window"])
    assert loading.post("predictions", ids=[2], times=[day(0)], scores=[0.1])["late"] == 0


def test_a_stored_key_cannot_post_the_rows_of_another_of_its_projects(holder):
    both = holder("editor", "watched", "private")
    upload = both.post("/v1/datasets", files={"file": ("a.csv", b"id,y\n1,0\n")}, data={"project": "private"})
    refusal = Stream(both, project="watched").refusal("labels", dataset=upload.json()["id"], ids="id", labels="y")
    assert "names something in project 'private'" in refusal
