import io

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from tests.web.documents import error_beside, parse_html, with_class, words

N = 1200
RANDOM = np.random.default_rng(1)
LABELS, AGE = RANDOM.integers(0, 2, N), RANDOM.integers(18, 80, N)
STATE = RANDOM.choice(["NY", "NJ", "<b>CA</b>"], N)
WEAK = (AGE >= 50) & (STATE == "<b>CA</b>")
WRONG = RANDOM.random(N) < np.where(WEAK, 0.8, 0.05)
SCORES, OLD = (expit((2 * (LABELS ^ wrong) - 1) * RANDOM.gamma(3, 0.6, N)) for wrong in (WRONG, RANDOM.random(N) < 0.1))
TABLE = pl.DataFrame(
    {
        "Unnamed: 0": RANDOM.permutation(N),
        "key": [f"row-{row}" for row in range(N)],
        "age": AGE,
        "state": STATE,
        "share": (RANDOM.random(N) + 0.3 * LABELS) / 1.3,
        "y": LABELS,
        "outcome": np.array(["stayed", "left"])[LABELS],
        "new": SCORES,
        "old": OLD,
        "margin": np.log(SCORES / (1 - SCORES)),
        "is_correct": ~WRONG,
        "tokens": [[1, 2]] * N,
    }
)
SAID = 'age ≥ 50 and state is "<b>CA</b>"'
PLAIN = {"labels": LABELS.tolist(), "predictions": (LABELS ^ WRONG).tolist()}
FEATURES = {"age": AGE.tolist(), "state": STATE.tolist()}


def upload(api, table):
    file = io.BytesIO()
    table.write_parquet(file)
    return api.upload(file.getvalue(), "rows.parquet")


@pytest.fixture(scope="module")
def data(api):
    return {"dataset": upload(api, TABLE), "labels": "y", "costs": {"1": {"0": 5}, "0": {"1": 1}}}


@pytest.fixture(scope="module")
def new(api, data):
    return api.run("evaluations", data | {"scores": "new"})["id"]


@pytest.fixture(scope="module")
def old(api, data):
    return api.run("evaluations", data | {"scores": "old"})["id"]


@pytest.fixture(scope="module")
def search(api, new):
    return api.run("weak-slices", {"run": new})


def slices(api, run, **fields):
    return api.run("weak-slices", {"run": run, **fields})["result"]["slices"]


def test_the_default_leaves_out_what_is_no_feature_and_says_why(search):
    result = search["result"]
    assert result["features"] == ["age", "state", "share"]
    reasons = {each["column"]: each["reason"] for each in result["left_out"]}
    expected = {"Unnamed: 0": "id", "key": "id", "y": "run's labels", "new": "run's outputs", "old": "model's output"}
    expected |= {"outcome": "gives away", "margin": "own scores", "is_correct": "errors", "tokens": "not plain"}
    assert {name: word for name, word in expected.items() if word in reasons[name]} == expected
    assert [each["code"] for each in search["warnings"]] == ["columns_left_out"]


def test_a_found_slice_is_a_slice_of_a_later_evaluation_and_of_its_gate(api, data, search):
    (found,) = search["result"]["slices"]
    assert (found["text"], found["n"]) == (SAID, WEAK.sum())
    later = api.run("evaluations", data | {"scores": "new", "slices": {"weak": {"conditions": found["conditions"]}}})
    assert later["result"]["slices"]["weak"]["inside"]["n"] == found["n"]
    rule = {"metric": "error_rate", "at_most": 0.3, "slice": {"weak": "inside"}}
    assert api.run("gates", {"run": later["id"], "rules": [rule]})["result"]["verdict"] == "fail"


@pytest.mark.parametrize("metric", ["sensitivity", "fpr", "log_loss", "brier", "mean_cost", "f1"])
def test_each_metric_finds_the_slice(api, new, metric):
    first = slices(api, new, metric=metric, features=["age", "state"])[0]
    assert [each["feature"] for each in first["conditions"]] == ["age", "state"]
    assert first["share_of_errors"] > 2 * first["share_of_rows"]
    assert first["inside"]["low"] < first["inside"]["value"] < first["inside"]["high"]


def test_rows_that_the_run_left_out_are_not_counted_or_misplaced(api, data):
    weights = (np.arange(N) % 3).tolist()
    run = api.run("evaluations", data | {"scores": "new", "weights": weights, "prevalence": 0.2})["id"]
    assert [(each["text"], each["n"]) for each in slices(api, run)] == [(SAID, (WEAK & (np.arange(N) % 3 > 0)).sum())]


def test_abstentions_are_no_errors_and_can_be_searched_for(api):
    answers = np.where(WEAK & WRONG, -1, LABELS).tolist()
    run = api.run("evaluations", PLAIN | {"predictions": answers, "abstain_label": -1, "slices": FEATURES})["id"]
    assert slices(api, run) == []
    assert [(each["text"], each["share_of_errors"]) for each in slices(api, run, metric="rejection_rate")] == [
        (SAID, 1)
    ]


def test_a_baseline_is_paired_by_its_ids_in_any_order(api, data):
    run = api.run("evaluations", data | {"scores": "new", "ids": "key"})["id"]
    shuffled = data | {"dataset": upload(api, TABLE.tail(-20).reverse()), "scores": "old", "ids": "key"}
    fields = {"run": run, "baseline": api.run("evaluations", shuffled)["id"]}
    assert "shared_ids" in api.refused("weak-slices", fields)["detail"]
    result = api.run("weak-slices", fields | {"pair_by": "shared_ids"})["result"]
    (found,) = result["slices"]
    assert (found["text"], found["n"], result["n"], result["paired_by"]) == (SAID, WEAK.sum(), N - 20, "ids")
    assert found["baseline_inside"]["high"] < 0.3 < found["inside"]["low"]
    assert {"column": "old", "reason": "It holds the baseline's outputs."} in result["left_out"]


def test_an_empty_result_says_what_would_have_been_found(api, old):
    result = api.run("weak-slices", {"run": old, "features": ["age", "state"]})["result"]
    tiny, small, large = (each["inside"] for each in result["detectable"])
    assert (result["slices"], tiny) == ([], None)
    assert result["overall"]["high"] < large < small < 0.7
    assert f"would probably have been found with its error rate at {small:.3f}" in result["summary"]


def test_a_resampling_is_searched_on_its_out_of_fold_rows(api):
    fields = {"labels": LABELS.tolist(), "features": FEATURES | {"hint": (LABELS ^ WRONG).tolist()}}
    fields["model"] = {"learner": "cart", "params": {"max_depth": 1}}
    run = api.run("resamplings", fields | {"method": {"type": "kfold", "folds": 3, "repeats": 2}})["id"]
    result = api.run("weak-slices", {"run": run})["result"]
    assert [(each["text"], each["n"]) for each in result["slices"]] == [(SAID, WEAK.sum())]
    assert (result["n_searched"], result["n_held_out"], result["features"]) == (N / 2, N / 2, ["age", "state", "hint"])
    trained = api.run("resamplings", fields | {"method": {"type": "resubstitution"}})["id"]
    assert "also trained on" in api.refused("weak-slices", {"run": trained})["detail"]


def test_a_multilabel_run_is_searched_as_a_whole_or_by_label(api):
    labels = {"a": LABELS.tolist(), "b": (AGE % 2).tolist()}
    fields = {"task": "multilabel", "labels": labels, "predictions": labels | {"a": PLAIN["predictions"]}}
    run = api.run("evaluations", fields | {"slices": FEATURES})["id"]
    (by_label,), (by_row,) = slices(api, run), slices(api, run, metric="subset_accuracy")
    assert by_label["text"] == by_row["text"] == SAID
    assert 2 * by_label["inside"]["value"] == pytest.approx(1 - by_row["inside"]["value"])
    assert slices(api, run, label="b") == []
    assert slices(api, run, label="a")[0]["inside"]["value"] < 0.4
    assert slices(api, run, metric="recall_micro")[0]["share_of_errors"] > 0.4


def test_a_run_of_arrays_is_given_its_features(api, data):
    run = api.run("evaluations", PLAIN)["id"]
    refusal = api.refused("weak-slices", {"run": run})
    assert [each["field"] for each in refusal["remedies"]] == ["features", "dataset"]
    assert slices(api, run, features=FEATURES)[0]["text"] == SAID
    assert slices(api, run, dataset=data["dataset"])[0]["text"] == SAID
    short = {"run": run, "features": FEATURES | {"x": [1, 2]}}
    assert "one value for each row" in api.refused("weak-slices", short)["detail"]


def test_another_data_set_in_another_order_is_refused(api, data):
    run = api.run("evaluations", data | {"scores": "new", "ids": "key"})["id"]
    assert "same order" in api.refused("weak-slices", {"run": run, "dataset": upload(api, TABLE.reverse())})["detail"]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"metric": "roc_auc"}, "`log_loss`"),
        ({"metric": "total_cost"}, "`mean_cost`"),
        ({"metric": "positive_rate"}, "ranks nothing"),
        ({"features": ["agee"]}, 'Did you mean "age"'),
        ({"features": ["tokens"]}, "one number or text in each row"),
        ({"exclude": ["age", "state", "share"]}, "No column is left"),
        ({"features": {f"x{place}": "age" for place in range(1001)}}, "the limit is 1,000"),
        ({"label": 7}, "is not a class"),
        ({"pair_by": "position"}, "there is none"),
    ],
)
def test_a_refusal_names_its_remedy(api, new, fields, said):
    assert said in api.refused("weak-slices", {"run": new, **fields})["detail"]


def test_counts_cannot_be_searched(api):
    run = api.run("evaluations", {"confusion": {"classes": [0, 1], "counts": [[5, 1], [2, 7]]}})["id"]
    assert "only counts" in api.refused("weak-slices", {"run": run})["detail"]


def press(api, run, words_on_it):
    """Sends the form of the button with these words, and gives the response."""
    page = parse_html(api.get(f"/runs/{run}").text)
    (button,) = [each for each in page.iter("button") if words_on_it in words(each)]
    (form,) = [each for each in page.iter("form") if each.get("id") == button.get("form")]
    return api.post(form.get("action"), data={each.get("name"): each.get("value") for each in form.iter("input")})


def test_one_button_looks_for_weak_slices_and_the_report_keeps_cells_as_text(api, new):
    made = api.ended(press(api, new, "Find weak slices").headers["location"].removeprefix("/runs/"))
    page = parse_html(api.get(f"/runs/{made['id']}").text)
    assert f"Where {SAID}, the error rate is" in words(page)
    assert page.find(".//main//b") is None


def test_a_comparison_leads_to_where_either_run_is_worse(api, new, old):
    comparison = api.run("comparisons", {"runs": [new, old], "metrics": ["brier"]})["id"]
    made = api.ended(press(api, comparison, new[-6:]).headers["location"].removeprefix("/runs/"))["result"]
    assert (made["run"], made["baseline"], made["metric"], made["slices"][0]["text"]) == (new, old, "brier", SAID)


def test_a_refusal_of_the_button_is_shown_on_its_form(api):
    refused = press(api, api.run("evaluations", PLAIN)["id"], "Find weak slices")
    assert refused.status_code == 422
    assert "has no data set" in error_beside(parse_html(refused.text), "features")


def test_three_classes_need_a_label_for_recall_and_whole_scores_for_log_loss(api):
    fields = {"labels": list("abc") * 2, "scores": [{"a": 0.7}] * 6, "slices": {"x": [1, 2] * 3, "same": [1] * 6}}
    run = api.run("evaluations", fields)["id"]
    assert api.refused("weak-slices", {"run": run, "metric": "recall"})["remedies"][0]["field"] == "label"
    assert "some of those are unknown" in api.refused("weak-slices", {"run": run, "metric": "log_loss"})["detail"]
    result = api.run("weak-slices", {"run": run, "label": "b"})["result"]
    assert (result["metric"], result["features"], "too few" in result["summary"]) == ("recall", ["x"], True)


def searched(api, fields, table=None, **options):
    """Searches an evaluation of these fields, and gives the result with the warnings by their codes."""
    fields = fields if table is None else fields | {"dataset": upload(api, pl.DataFrame(table))}
    run = api.run("weak-slices", {"run": api.run("evaluations", fields)["id"], **options})
    return run["result"], {each["code"]: each["message"] for each in run["warnings"]}


def test_named_features_lose_the_runs_own_columns_and_warn_of_look_alikes(api, new):
    arrays = {"a": LABELS.tolist(), "b": SCORES.tolist(), "c": PLAIN["predictions"], "ok": (~WRONG).tolist()}
    result, warnings = searched(api, {"labels": PLAIN["labels"], "scores": arrays["b"]}, features=FEATURES | arrays)
    assert [each["reason"].split()[-1] for each in result["left_out"]] == ["labels.", "outputs.", "outputs."]
    assert result["features"] == ["age", "state", "ok"]
    assert '"a": It holds' in warnings["columns_left_out"]
    assert ['"ok"' in warnings["feature_reveals_outcome"], '"age"' in warnings["feature_reveals_outcome"]] == [1, 0]
    by_name = api.run("weak-slices", {"run": new, "features": ["age", "y", "new"]})
    assert (by_name["result"]["features"], len(by_name["warnings"])) == (["age"], 1)


def test_a_column_that_restates_an_outcome_is_left_out_under_any_name(api):
    given = LABELS ^ WRONG
    leaks = {
        "a": ~WRONG,
        "b": np.where(WRONG, np.where(LABELS, "missed", "false alarm"), ""),
        "c": np.where(LABELS, [f"2024-03-0{1 + row % 9}" for row in range(N)], ""),
        "d": np.array(["fine", "fraud"])[given],
        "e": np.array(["TN", "FP", "FN", "TP"])[2 * LABELS + given],
        "f": np.abs(LABELS - SCORES),
    }
    # The model is always wrong in this slice, which has most of its errors.
    table = {"y": LABELS, "s": SCORES, "broken": WRONG & WEAK} | leaks
    result, _ = searched(api, {"labels": "y", "scores": "s"}, table)
    assert (result["features"], result["slices"][0]["text"]) == (["broken"], 'broken is "true"')


@pytest.mark.parametrize("count", [3, 30])
def test_a_copy_of_several_labels_is_left_out(api, count):
    true, names = np.random.default_rng(0).random((N, count)) < 0.3, np.array([f"<{n}>" for n in range(count)])
    table = {"y": true.astype(int).tolist(), "p": (true & ~WRONG[:, None]).astype(int).tolist(), "age": AGE}
    table |= {"genres": ["|".join(names[row]) for row in true], "first": true[:, 0]}
    fields = {"task": "multilabel", "labels": "y", "predictions": "p", "classes": names.tolist()}
    assert searched(api, fields, table)[0]["features"] == ["age"]


def test_figures_that_are_read_as_text_are_warned_of(api):
    table = {
        "income": ["unknown", *map(str, 1000 + 37 * np.random.default_rng(0).permutation(N - 1))],
        "day": [f"{1 + row % 28}/{1 + row % 3}/2024" for row in range(N)],
        "postcode": [f"0{row % 50}" for row in range(N)],
        "state": STATE,
    }
    fields = {"labels": PLAIN["labels"], "scores": OLD.tolist()}
    result, warnings = searched(api, fields, table, categorical=["postcode"])
    assert 'nothing of ranges of "income", "day",' in result["summary"]
    assert 'also holds "unknown"' in warnings["feature_read_as_text"]


def test_junk_in_ignored_rows_does_not_turn_numbers_into_text(api):
    table = {"y": [-100, *LABELS[1:]], "p": PLAIN["predictions"], "age": ["junk", *map(str, AGE[1:])], "state": STATE}
    result, warnings = searched(api, {"labels": "y", "predictions": "p", "ignore_labels": [-100]}, table)
    assert ([each["text"] for each in result["slices"]], warnings) == ([SAID], {})


def test_arrays_that_were_cut_into_bins_are_searched(api):
    binned = {"age": {"column": FEATURES["age"], "bins": 2}, "state": FEATURES["state"]}
    assert searched(api, PLAIN | {"slices": binned})[0]["slices"][0]["text"] == SAID


def test_the_rows_of_a_slice_show_the_features_that_the_search_brought(api):
    run = api.run("evaluations", PLAIN)["id"]
    query = {"weak_slice": f"{api.run('weak-slices', {'run': run, 'features': FEATURES})['id']}:0"}
    items = api.get(f"/v1/runs/{run}/rows", params=query | {"columns": "age", "limit": 1000}).json()["items"]
    assert [each["columns"]["age"] for each in items] == AGE[WEAK].tolist()
    page = parse_html(api.get(f"/runs/{run}/rows", params=query).text)
    assert [words(each) for each in with_class(page, "feature")][:2] == ["age", "state"]
    chosen = parse_html(api.get(f"/runs/{run}/rows", params=query | {"columns": "age"}).text)
    (without,) = with_class(chosen, "chips")[0].iter("a")
    assert api.get(without.get("href")).status_code == 200
