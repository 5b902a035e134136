import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from tests.web.documents import parse_html, with_class, words

RNG = np.random.default_rng(5)
RISK = RNG.normal(size=900)
SCORES = 1 / (1 + np.exp(3.2 - RISK))
LABELS = (RNG.random(900) < SCORES).astype(int)
LOANS = {"labels": LABELS.tolist(), "scores": SCORES.tolist(), "ids": list(range(900))}


def opening(api, run):
    return words(with_class(parse_html(api.get(f"/v1/runs/{run['id']}/report").text), "opening")[0])


def test_a_rare_class_leads_with_its_ranking_and_blames_the_threshold(api):
    run = api.run("evaluations", LOANS | {"groups": [row // 3 for row in range(900)], "slices": {"half": [0, 1] * 450}})
    result = run["result"]
    assert (result["primary_metric"], result["positives"], result["groups"]) == ("roc_auc", LABELS.sum(), 300)
    assert run["warnings"][0]["code"] == "default_threshold_too_high"
    text = opening(api, run)
    assert text.startswith(f"On 900 rows the model has a ROC AUC of {roc_auc_score(LABELS, SCORES):.3f}")
    assert f"with {LABELS.sum()} rows. The rows come in 300 groups." in text
    assert "The threshold is the trouble, not the model." in text
    charts = {chart["name"]: chart["title"] for chart in api.get(f"/v1/runs/{run['id']}/charts").json()["items"]}
    assert charts["slices-1"] == "ROC AUC by half"
    assert {"gain", "lift", "decision"} <= charts.keys()
    curve = api.get(f"/v1/runs/{run['id']}/curves/decision").json()
    assert curve["low"][4] < curve["net_benefit"][4] < curve["high"][4]


def test_even_classes_lead_with_the_accuracy_against_the_commonest_class(api):
    text = opening(api, api.run("evaluations", {"labels": [0, 0, 0, 1, 1] * 20, "predictions": [0, 0, 1, 1, 1] * 20}))
    assert text.startswith("On 100 rows the model is right 80.0% of the time (95% interval 71.1% to 86.7%).")
    assert "clearly better than always answering “0”, which is right 60.0%" in text


def test_a_named_metric_leads_the_list_the_history_and_a_comparison(api):
    project = {"project": "primary"}
    plain = api.run("evaluations", LOANS | project)["id"]
    named = api.run("evaluations", LOANS | project | {"primary_metric": "pr_auc"})["id"]
    first, second = api.get("/v1/runs", params=project).json()["items"]
    assert (first["primary_metric"], second["primary_metric"]) == ("average_precision", "roc_auc")
    assert first["metrics"]["average_precision"]["value"] == pytest.approx(average_precision_score(LABELS, SCORES))
    assert "Average precision</th>" in api.get("/", params=project).text
    assert 'value="average_precision" selected' in api.get("/history", params=project).text
    compared = api.run("comparisons", {"runs": [plain, named]})["result"]
    assert list(compared["ranking"][0]["metrics"]) == ["average_precision"]
    other = api.run("evaluations", LOANS | {"primary_metric": "brier"})["id"]
    assert "different primary metrics" in api.refused("comparisons", {"runs": [named, other]})["detail"]


def test_a_choice_from_the_data_leaves_the_default_of_a_comparison_alone(api):
    body = {"labels": [0] * 20 + [1] * 8 + [2] * 2, "predictions": [0, 1, 2] * 10, "ids": list(range(30))}
    runs = [api.run("evaluations", body) for _ in range(2)]
    assert runs[0]["result"]["primary_metric"] == "f1_macro"
    compared = api.run("comparisons", {"runs": [run["id"] for run in runs]})["result"]
    assert list(compared["ranking"][0]["metrics"]) == ["accuracy"]


def test_a_resampling_counts_each_positive_once_and_has_no_bands(api):
    method = {"type": "kfold", "folds": 3, "repeats": 2}
    body = {
        "labels": LOANS["labels"],
        "features": {"risk": RISK.tolist()},
        "model": {"learner": "lda"},
        "method": method,
    }
    run = api.run("resamplings", body)
    assert (run["result"]["primary_metric"], run["result"]["positives"]) == ("roc_auc", LABELS.sum())
    assert "The threshold is the trouble" in opening(api, run)
    assert set(api.get(f"/v1/runs/{run['id']}/curves/gain").json()["low"]) == {None}
    assert "no mean_cost" in api.refused("resamplings", body | {"primary_metric": "mean_cost"})["detail"]


@pytest.mark.parametrize("name", ["speed", "mean_cost", "hamming_loss"])
def test_a_primary_metric_that_the_run_would_lack_is_refused(api, name):
    assert api.refused("evaluations", LOANS | {"primary_metric": name})["errors"][0]["loc"][-1] == "primary_metric"
