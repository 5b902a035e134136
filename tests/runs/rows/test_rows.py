"""`GET /v1/runs/{id}/rows`. What is expected is worked out here from the input, or by scikit-learn."""

import datetime as dt
import math
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import hamming_loss, log_loss, roc_auc_score

from errorbar.schemas.run_rows import RowPage
from tests.heavy_requests import parquet

N = 120
RANDOM = np.random.default_rng(3)
TRUTH = RANDOM.random(N) < 0.4
TABLE = pl.DataFrame(
    {
        "key": [f"k{row}" for row in range(N)],
        "y": [None if row % 17 == 3 else "spam" if each else "ham" for row, each in enumerate(TRUTH)],
        "new": (0.3 * TRUTH + 0.7 * RANDOM.random(N)).round(2).clip(0.01, 0.99),
        "old": (0.2 * TRUTH + 0.8 * RANDOM.random(N)).round(2).clip(0.01, 0.99),
        "land": RANDOM.choice(["a=b", "de", "fr"], N),
        "text": [f'row {row}\n"é" <b>' for row in range(N)],
    }
)
KEPT = [row | {"row": number} for number, row in enumerate(TABLE.to_dicts()) if row["y"]]


def evaluated(api, table, scores, **fields):
    data = {"dataset": api.upload(parquet(table), "a.parquet"), "labels": "y", "positive_label": "spam"}
    return api.run("evaluations", data | {"scores": scores, "missing": "drop", **fields})["id"]


@pytest.fixture(scope="module")
def new(api):
    return evaluated(api, TABLE, "new", ids="key", slices={"land": "land"})


def page(api, run, **query):
    response = api.get(f"/v1/runs/{run}/rows", params=query)
    assert response.status_code == 200, response.text
    assert RowPage.model_validate_json(response.content).model_dump(exclude_unset=True) == response.json()
    return response.json()


def every(api, run, **query):
    items, cursor = [], {}
    while True:
        found = page(api, run, **{"limit": 23, **query, **cursor})
        items += found["items"]
        if found["next_cursor"] is None:
            assert found["total"] == len(items)
            return items
        cursor = {"cursor": found["next_cursor"]}


def refusal(api, run, **query):
    response = api.get(f"/v1/runs/{run}/rows", params=query)
    assert response.status_code == 422, response.text
    return response.json()["detail"]


def inline(api, query=None, **body):
    return page(api, api.run("evaluations", body)["id"], **(query or {}))


def of(found, field):
    return [item[field] for item in (found["items"] if isinstance(found, dict) else found)]


def is_wrong(row, model="new"):
    return (row[model] >= 0.5) != (row["y"] == "spam")


def test_each_item_is_the_users_own_row_although_others_were_dropped(api, new):
    expected = [
        {
            "row": row["row"],
            "id": row["key"],
            "label": row["y"],
            "prediction": "spam" if row["new"] >= 0.5 else "ham",
            "wrong": is_wrong(row),
            "score": row["new"],
            "loss": pytest.approx(-math.log(row["new"] if row["y"] == "spam" else 1 - row["new"])),
            "slices": {"land": row["land"]},
            "columns": {"text": row["text"], "old": row["old"]},
        }
        for row in KEPT
    ]
    assert every(api, new, columns=["text", "old", "text"]) == expected
    assert page(api, new)["loss"] == "log_loss"


@pytest.mark.parametrize(
    ("query", "passes"),
    [
        ({"wrong": True}, is_wrong),
        ({"wrong": False}, lambda row: not is_wrong(row)),
        ({"label": "spam", "prediction": "ham"}, lambda row: row["y"] == "spam" and row["new"] < 0.5),
        ({"not_label": "spam", "not_prediction": "ham"}, lambda row: row["y"] == "ham" and row["new"] >= 0.5),
        ({"label": ["ham", "spam"]}, lambda row: True),
        ({"slice": "land=a=b", "wrong": True}, lambda row: row["land"] == "a=b" and is_wrong(row)),
        ({"score_at_least": 0.31, "score_below": 0.62}, lambda row: 0.31 <= row["new"] < 0.62),
        ({"row": 119}, lambda row: row["row"] == 119),
    ],
)
@pytest.mark.parametrize("sort", ["row", "-loss", "loss"])
def test_filters_and_orders_hold_across_pages(api, new, query, passes, sort):
    items, expected = every(api, new, **query, sort=sort), [row["row"] for row in KEPT if passes(row)]
    assert sorted(of(items, "row")) == expected != []
    values = of(items, sort.removeprefix("-"))
    assert values == sorted(values, reverse=sort == "-loss")


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"label": "eggs"}, '"eggs" is not a class'),
        ({"slice": "land=es"}, 'has no value "es"'),
        ({"columns": "txt"}, 'Did you mean "text"'),
        ({"change": "broke"}, "needs `against`"),
        ({"against": "nothing"}, "There is no run"),
        ({"cursor": "7"}, "not a `next_cursor`"),
        ({"colums": "text"}, "no query parameter 'colums'"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(api, new, query, words):
    assert words in refusal(api, new, **query)


def test_a_cursor_fits_only_its_run_and_order(api, new):
    cursor = page(api, new, limit=1)["next_cursor"]
    assert "`sort`" in refusal(api, new, cursor=cursor, sort="-loss")
    assert "this run" in refusal(api, evaluated(api, TABLE, "old"), cursor=cursor)


def changed(rows, change):
    return [
        row["row"] for row in rows if is_wrong(row) != is_wrong(row, "old") and is_wrong(row) == (change == "broke")
    ]


@pytest.mark.parametrize("change", ["broke", "fixed"])
def test_changes_are_found_by_id_in_a_run_of_another_order(api, new, change):
    old = evaluated(api, TABLE.reverse(), "old", ids="key")
    items = every(api, new, against=old, change=change, sort="-loss")
    assert sorted(of(items, "row")) == changed(KEPT, change) != []
    assert {(item["change"], item["against"]["wrong"]) for item in items} == {(change, change == "fixed")}
    assert [item["against"]["score"] for item in items] == TABLE["old"].gather(of(items, "row")).to_list()


def test_runs_that_share_only_some_rows_need_pair_by(api, new):
    old = evaluated(api, TABLE.slice(30).reverse(), "old", ids="key")
    shared = [row for row in KEPT if row["row"] >= 30]
    assert "shared_ids" in refusal(api, new, against=old)
    items = every(api, new, against=old, pair_by="shared_ids")
    assert [(item["row"], item["against"]["score"]) for item in items] == [(row["row"], row["old"]) for row in shared]
    assert of(every(api, new, against=old, pair_by="shared_ids", change="broke"), "row") == changed(shared, "broke")


def test_inline_runs_pair_only_on_the_callers_word(api):
    first, second = (
        api.run("evaluations", {"labels": [0, 1, 1, 0], "predictions": given})["id"]
        for given in ([0, 1, 0, 1], [0, 0, 1, 1])
    )
    assert "position" in refusal(api, first, against=second)
    assert of(page(api, first, against=second, pair_by="position"), "change") == [None, "fixed", "broke", None]
    assert "no `dataset`" in refusal(api, first, columns="x")


def test_the_mean_log_loss_of_several_classes_is_scikit_learns(api):
    labels, scores = RANDOM.choice(list("abc"), 40).tolist(), RANDOM.dirichlet([1, 1, 1], 40)
    found = inline(api, labels=labels, classes=list("cab"), scores=scores[:, [2, 0, 1]].tolist())
    assert np.mean(of(found, "loss")) == pytest.approx(log_loss(labels, scores))
    assert found["items"][7]["scores"] == pytest.approx(dict(zip("abc", scores[7], strict=True)))


def test_raw_scores_lose_by_their_margin(api):
    raw = {"score_type": "raw", "query": {"sort": "-loss"}}
    two = inline(api, labels=[1, 0, 1, 0], scores=[5, 4, -3, 0], threshold=1, **raw)
    assert (two["loss"], of(two, "row"), of(two, "loss")) == ("margin", [2, 1, 3, 0], [4, 3, -1, -4])
    three = inline(api, labels=list("abc"), classes=list("abc"), scores=[[5, 1, 2], [9, 2, 3], [4, 0, 3]], **raw)
    assert (three["loss"], of(three, "row"), of(three, "loss")) == ("margin", [1, 2, 0], [7, 1, -3])


def test_raw_scores_without_a_threshold_lose_by_rank_and_have_no_mistakes(api):
    scores, weights = RANDOM.integers(-5, 5, N) + 3 * TRUTH, RANDOM.integers(1, 4, N)
    body = {"labels": TRUTH.tolist(), "scores": scores.tolist(), "weights": weights.tolist(), "score_type": "raw"}
    run = api.run("evaluations", body)["id"]
    found = page(api, run, limit=N)
    for members in (TRUTH, ~TRUTH):
        mean = np.average(np.array(of(found, "loss"))[members], weights=weights[members])
        assert mean == pytest.approx(1 - roc_auc_score(TRUTH, scores, sample_weight=weights))
    assert (found["loss"], set(of(found, "prediction")), of(found, "weight")) == ("misranked", {None}, [*weights])
    assert "`threshold`" in refusal(api, run, wrong=True)


def test_confident_mistakes_come_first_and_an_abstention_is_neither_right_nor_wrong(api):
    body = {"labels": list("aabbcc"), "predictions": list("ab?cca"), "abstain_label": "?"}
    run = api.run("evaluations", body | {"confidences": [0.9, 0.6, None, 0.8, 0.5, 0.7]})["id"]
    found = page(api, run, sort="-loss")
    assert (found["loss"], of(found, "row"), of(found, "loss")) == ("error", [3, 5, 1, 4, 0, 2], [1, 1, 1, 0, 0, None])
    assert of(page(api, run, sort="loss"), "row") == [0, 4, 1, 5, 3, 2]
    assert [of(page(api, run, wrong=wrong), "row") for wrong in (True, False)] == [[1, 3, 5], [0, 4]]
    (declined,) = page(api, run, abstained=True)["items"]
    assert (declined["prediction"], declined["wrong"], declined["confidence"]) == (None, None, None)


def test_a_row_whose_top_classes_lack_the_true_one_is_the_worst(api):
    scores = [{"a": 0.6, "b": 0.3}, {"a": 0.7, "b": 0.2}, {"a": 0.5, "b": 0.4}]
    found = inline(api, {"sort": "-loss"}, labels=list("abc"), scores=scores)
    assert (found["loss"], of(found, "row"), of(found, "scores")) == ("error", [2, 1, 0], scores[::-1])


def test_with_costs_the_dearest_row_is_the_worst(api):
    costs = {"1": {"0": {"column": [0, 30, 5, 0, 0]}}, "0": {"1": 10}}
    found = inline(api, {"sort": "-loss"}, labels=[0, 1, 1, 0, 0], scores=[0.6, 0.4, 0.01, 0.9, 0.1], costs=costs)
    assert (found["loss"], of(found, "row"), of(found, "loss")) == ("cost", [1, 3, 0, 2, 4], [30, 10, 10, 5, 0])


def test_multilabel_rows_have_lists_of_labels(api):
    truth, scores = RANDOM.random((40, 3)) < 0.4, RANDOM.random((40, 3))
    names, given = np.array(list("xyz")), scores >= 0.5
    body = {"task": "multilabel", "labels": [names[row].tolist() for row in truth], "classes": names.tolist()}
    run = api.run("evaluations", body | {"scores": scores.tolist()})["id"]
    found = page(api, run)
    assert (of(found, "label"), of(found, "prediction")) == (body["labels"], [names[row].tolist() for row in given])
    assert (found["loss"], np.mean(of(found, "loss"))) == ("hamming", pytest.approx(hamming_loss(truth, given)))
    missed = every(api, run, label="y", not_prediction="y", sort="-loss")
    assert sorted(of(missed, "row")) == np.flatnonzero(truth[:, 1] & ~given[:, 1]).tolist()
    assert page(api, run, wrong=True)["total"] == (truth != given).any(axis=1).sum()


def test_a_resampling_has_an_item_for_each_time_that_a_row_was_tested(api):
    body = {"labels": TABLE["y"].to_list(), "missing": "drop", "ids": TABLE["key"].to_list()}
    body |= {"features": {"new": TABLE["new"].to_list()}, "method": {"type": "kfold", "folds": 2, "repeats": 2}}
    run, rival = (api.run("resamplings", body | {"model": {"learner": each}})["id"] for each in ("gaussian_nb", "knn"))
    items = every(api, run, columns="new", against=rival, limit=500)
    own = [(row["row"], row["key"], row["y"], {"new": row["new"]}) for row in KEPT for _ in range(2)]
    assert [(item["row"], item["id"], item["label"], item["columns"]) for item in items] == own
    assert [item["split"] // 2 for item in items] == [0, 1] * len(KEPT)
    theirs = pl.read_csv(api.get(f"/v1/runs/{rival}/predictions").content).sort("row", "split")
    assert [item["against"]["prediction"] for item in items] == theirs["prediction"].to_list()


def test_cells_of_every_type_come_back_as_json(api):
    cells = {
        "y": ([0, 1], 0),
        "float": ([math.nan, 0.5], None),
        "big": ([2**62 + 1, 1], 2**62 + 1),
        "day": ([dt.date(2024, 3, 1), None], "2024-03-01"),
        "never": (pl.Series([2**31 - 1, 0], dtype=pl.Int32).cast(pl.Date), None),
        "map": (pl.Series([{1: 2}, None], dtype=pl.Map(pl.Int64, pl.Int64)), [{"key": 1, "value": 2}]),
        "record": ([{"*": 1, "a": b"x"}, None], {"*": 1, "a": "eA=="}),
        "decimal": ([Decimal("1.50"), None], "1.50"),
        "bytes": ([b"\xff\n", None], "/wo="),
        "list": ([[{"a": b"x", "b": 1}], None], [{"a": "eA==", "b": 1}]),
        "wait": ([dt.timedelta(seconds=90), None], "PT90S"),
        'odd "*"': (["\x00\u2028😀" * 200_000, None], "\x00\u2028😀" * 200_000),
    }
    table = pl.DataFrame({name: given for name, (given, _) in cells.items()})
    body = {"dataset": api.upload(parquet(table), "a.parquet"), "labels": "y", "predictions": "y"}
    found = inline(api, {"columns": list(cells)}, **body)
    assert found["items"][0]["columns"] == {name: shown for name, (_, shown) in cells.items()}


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_a_files_columns_of_plain_numbers_come_back_as_numbers(api, separator, mark):
    lines = ["y|age|rate|zip|long|note", f"0|41|0{mark}5|01234|{10**20}|NA", f"1|NA|-2{mark}25|56789|7|none"]
    dataset = api.upload("\n".join(lines).replace("|", separator).encode())
    found = inline(api, {"columns": lines[0].split("|")[1:]}, dataset=dataset, labels="y", predictions="y")
    cells = [list(each.values()) for each in of(found, "columns")]
    assert cells == [[41, 0.5, "01234", str(10**20), "NA"], [None, -2.25, "56789", "7", "none"]]


def test_runs_without_rows_say_so(api):
    counts = api.run("evaluations", {"confusion": {"classes": ["a", "b"], "counts": [[1, 2], [3, 4]]}})["id"]
    comparison = api.run("comparisons", {"runs": [counts, counts]})["id"]
    assert [api.get(f"/v1/runs/{run}/rows").status_code for run in (counts, comparison)] == [404, 409]


def test_a_comparison_counts_the_rows_that_each_run_alone_has_right(api, new):
    runs = [new, evaluated(api, TABLE.reverse(), "old", ids="key"), evaluated(api, TABLE, "old", score_type="raw")]
    paired, raw, _ = api.run("comparisons", {"runs": runs})["result"]["pairs"]
    assert paired["changes"] == {change: len(changed(KEPT, change)) for change in ("fixed", "broke")}
    assert paired["changes"]["fixed"] != paired["changes"]["broke"]
    assert raw["changes"] is None


def test_a_weak_slice_leads_to_the_rows_that_meet_its_conditions(api, new):
    lands, labels = np.arange(600) % 6, [None if row % 50 == 0 else row % 5 // 3 for row in range(600)]
    given = [(label or 0) ^ int(land == 4) for label, land in zip(labels, lands, strict=True)]
    run = api.run("evaluations", {"labels": labels, "predictions": given, "missing": "drop"})["id"]
    search = api.run("weak-slices", {"run": run, "features": {"land": [f"l{land}" for land in lands]}})["id"]
    inside = [row for row in range(600) if lands[row] == 4 and labels[row] is not None]
    assert of(every(api, run, weak_slice=f"{search}:0", limit=500), "row") == inside
    assert "found 1 slice" in refusal(api, run, weak_slice=f"{search}:1")
    assert f"was of run {run}" in refusal(api, new, weak_slice=f"{search}:0")
    assert "not a search" in refusal(api, run, weak_slice=f"{new}:0")
    assert "a colon" in refusal(api, run, weak_slice=search)
