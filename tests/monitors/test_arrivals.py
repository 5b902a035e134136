"""Posting predictions and labels to a monitor."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.monitors.streams import Stream, day

NOON = day(0, 12)


def counts(stream):
    return [(each["n"], each["labelled"]) for each in stream.windows()]


def test_a_row_falls_into_the_window_of_its_time_in_utc(api):
    stream = Stream(api, window="6h")
    times = [
        "2025-03-01T05:59:59.999",
        "2025-03-01T06:00:00Z",
        "2025-03-01T08:30:00+05:30",
        "2025-03-02",
        "2025-03-01 07:00",
    ]
    stream.post("predictions", ids=list("abcde"), times=times, scores=[0.5] * 5)
    assert [(each["start"], each["n"]) for each in stream.windows()] == [(day(0), 2), (day(0, 6), 2), (day(1), 1)]
    assert [each["start"] for each in stream.windows(sort="-start", limit=2)] == [day(1), day(0, 6)]


def test_the_windows_come_page_by_page(api):
    stream, seen, query = Stream(api), [], {"limit": 2}
    stream.post("predictions", ids=list(range(5)), times=[day(each) for each in range(5)], scores=[0.5] * 5)
    while query.get("cursor", True):
        page = api.get(f"{stream.path}/windows", params=query).json()
        seen, query["cursor"] = seen + [each["start"] for each in page["items"]], page["next_cursor"]
    assert seen == [day(each) for each in range(5)]


def test_a_prediction_sent_again_changes_nothing_and_keeps_its_first_time(api):
    stream = Stream(api)
    stream.post("predictions", ids=[7, 8], times=[NOON, NOON], scores=[0.1, 0.9])
    again = stream.post("predictions", ids=["7", "8.0", "9", "9"], times=[day(3)] * 4, scores=[0.1, 0.9, 0.3, 0.3])
    assert (again["received"], again["stored"], again["repeated"]) == (4, 1, 3)
    assert counts(stream) == [(2, 0), (1, 0)]


def test_another_prediction_for_an_id_is_refused_by_name_and_stores_nothing(api):
    stream = Stream(api)
    stream.post("predictions", ids=["a", "b"], times=[NOON] * 2, scores=[0.1, 0.9])
    detail = stream.refusal("predictions", 409, ids=["a", "new", "b"], times=[NOON] * 3, scores=[0.1, 0.5, 0.9000001])
    assert 'the id "b",' in detail
    assert '"c"' in stream.refusal("predictions", ids=["c", "c"], times=[NOON] * 2, scores=[0.1, 0.2])
    assert counts(stream) == [(2, 0)]


def test_labels_may_come_first_and_a_later_one_replaces_an_earlier_unless_its_batch_was_stored(api):
    stream = Stream(api)
    first = {"ids": ["a", "b", "z"], "labels": [0, 1, 1]}
    assert stream.post("labels", **first)["waiting"] == 3
    stream.post("predictions", ids=["a", "b", "c"], times=[NOON] * 3, predictions=[1, 1, 0])
    assert stream.post("labels", ids=["a", "c", "c"], labels=[True, 1, "0"])["stored"] == 2
    assert stream.post("labels", **first)["repeated"] == 3
    assert stream.get()["counts"]["waiting_labels"] == 1
    stream.advance(1)
    (window,) = stream.windows()
    assert (window["labelled"], window["metrics"]["accuracy"]["value"]) == (3, 1)


def test_rows_after_the_judgement_are_counted_once_and_change_no_figure(api):
    stream = Stream(api)
    ids = stream.fill(1, [1, 1, None], predictions=[1, 0, 1])
    judged, before = stream.advance(2), stream.windows()[0]
    late = stream.post("predictions", ids=["x", "y"], times=[day(1), day(0)], predictions=[0, 0])
    assert (late["late"], late["warnings"][0]["code"]) == (2, "late_rows")
    assert stream.post("labels", ids=[*ids, "x"], labels=[1, 0, 1, 1])["late"] == 3
    assert stream.post("labels", ids=ids[1:], labels=[0, 1])["stored"] == 0
    after = stream.advance(2)
    empty, window = stream.windows()
    assert window == before | {"late_predictions": 1, "late_labels": 3}
    assert (empty["n"], empty["late_predictions"], empty["run"]) == (0, 1, None)
    assert after["watched"] == judged["watched"]
    assert after["counts"] == judged["counts"] | {"late_predictions": 2, "late_labels": 3}


SOON = (datetime.now(UTC) + timedelta(hours=5)).isoformat()


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"ids": ["a", None]}, "is missing in row 1"),
        ({"ids": ["a", "b\0c"]}, "cannot be stored"),
        ({"ids": "id"}, "has no `dataset`"),
        ({"scores": [0.5]}, "`ids` has 2"),
        ({"scores": [0.5, None]}, "Give every row a value"),
        ({"scores": [0.5, 3.2]}, "`score_type` that it was made with"),
        ({"scores": None, "predictions": [1, "maybe"]}, '"maybe"'),
        ({"scores": None, "predictions": [1, 0]}, "Send the same outputs"),
        ({"times": [NOON, "01/03/2025"]}, "is not a time in row 1"),
        ({"times": [1740830400, 1740830400]}, "is not a time"),
        ({"times": [NOON, "1969-12-31"]}, "from 1970 on"),
        ({"times": [NOON, SOON]}, "over an hour ahead"),
        ({"features": {"labels": [1, 2]}}, "Use another name"),
        ({"features": {"age": [1]}}, "`ids` has 2"),
        ({"features": {"age": [1, 2]}, "slices": {"age": ["young", "old"]}}, "different values"),
    ],
)
def test_a_bad_batch_is_refused_with_its_cause_and_stores_nothing(api, fields, said):
    stream = Stream(api)
    stream.post("predictions", ids=["first"], times=[NOON], scores=[0.2])
    assert said in stream.refusal("predictions", **({"ids": ["a", "b"], "scores": [0.5, 0.6]} | fields))
    assert counts(stream) == [(1, 0)]


def test_a_bad_batch_of_labels_stores_nothing(api):
    stream = Stream(api)
    assert 'is not a class in row 1 ("NA")' in stream.refusal("labels", ids=["a", "b"], labels=["1", "NA"])
    assert "is missing" in stream.refusal("labels", ids=["a", "b"], labels=[1, None])
    assert stream.get()["counts"]["waiting_labels"] == 0


def test_a_batch_must_have_what_the_rules_need(api):
    stream = Stream(api, {"metric": "roc_auc", "at_least": 0.7, "each_slice": "region"})
    assert "Send `scores`" in stream.refusal("predictions", ids=["a"], predictions=[1], slices={"region": ["north"]})
    assert 'the slice "region"' in stream.refusal("predictions", ids=["a"], scores=[0.4])


def test_waiting_ids_open_windows_and_slices_have_limits(start_server):
    api = start_server(max_waiting_ids=3, max_open_windows=2, max_slices=3).api
    stream = Stream(api)
    assert "ERRORBAR_MAX_WAITING_IDS" in stream.refusal("labels", 409, ids=list("abcd"), labels=[0] * 4)
    many = {"ids": list("abcd"), "times": [NOON] * 4, "scores": [0.5] * 4}
    assert "ERRORBAR_MAX_WAITING_IDS" in stream.refusal("predictions", 409, **many)
    stream.post("labels", ids=list("abc"), labels=[0] * 3)
    stream.post("predictions", **many, slices={"shop": list("xxyy")})
    third_shop = {"ids": ["e"], "times": [NOON], "scores": [0.5], "slices": {"shop": ["z"]}}
    assert "values of slices" in stream.refusal("predictions", 409, **third_shop)
    days = {"ids": ["f", "g"], "times": [day(1), day(2)], "scores": [0.5] * 2}
    assert "ERRORBAR_MAX_OPEN_WINDOWS" in stream.refusal("predictions", 409, **days)
    assert counts(stream) == [(4, 3)]
    slow = {"rules": stream.made["rules"], "label_delay": "3d"}
    assert "ERRORBAR_MAX_OPEN_WINDOWS" in api.refused("monitors", slow)["detail"]
