"""Costs that differ by row, wherever a cost is used."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.naive_bayes import GaussianNB

from tests.runs.evaluation.figures import bounds, values

RNG = np.random.default_rng(8)
RISK = RNG.normal(size=1500)
LABELS = (RNG.random(1500) < expit(2 * RISK - 1.5)).astype(int)
SCORES = expit(2 * RISK - 1.5).round(3)
AMOUNTS = (RNG.uniform(50, 400, 1500) * np.where(RISK < 0, 4, 1)).round(2)
LOANS = {"labels": LABELS.tolist(), "ids": list(range(1500))}


def costs(amounts=AMOUNTS):
    """A default that is missed loses the loan, and a good loan that is refused loses a tenth of it."""
    missed = [amount if label else None for amount, label in zip(amounts.tolist(), LABELS, strict=True)]
    return {"1": {"0": {"column": missed}}, "0": {"1": {"column": (amounts / 10).tolist()}}}


def paid(called):
    return AMOUNTS * np.where(LABELS == 1, ~called, called / 10)


@pytest.fixture(scope="module")
def loans(evaluate):
    return evaluate(**LOANS, scores=SCORES.tolist(), costs=costs(), slices={"half": [0, 1] * 750})


def test_the_costs_and_their_intervals_follow_the_rows_amounts(api, evaluate, loans):
    each = paid(SCORES >= 0.5)
    assert pl.read_csv(api.get(f"/v1/runs/{loans['id']}/predictions").content)["cost"].to_numpy() == pytest.approx(each)
    assert (values(loans)["total_cost"], values(loans)["mean_cost"]) == pytest.approx((each.sum(), each.mean()))
    assert values(loans["slices"]["half"]["1"])["total_cost"] == pytest.approx(each[1::2].sum())
    assert values({"metrics": loans["majority_baseline"]})["mean_cost"] == pytest.approx(paid(SCORES > 1).mean())
    normal = stats.norm.interval(0.95, each.mean(), stats.sem(each))
    drawn = evaluate(
        **LOANS, predictions=(SCORES >= 0.5).astype(int).tolist(), costs=costs(), intervals={"method": "bootstrap"}
    )
    for result in (loans, drawn):
        assert bounds(result, "mean_cost") == pytest.approx(normal, abs=0.4 * stats.sem(each))


def test_the_curve_and_the_cheapest_threshold_follow_them(api, loans, curve):
    by_threshold = {cut: paid(cut <= SCORES).mean() for cut in np.unique(SCORES).tolist()}
    found, cheapest = curve(loans, "cost"), min(by_threshold, key=by_threshold.get)
    assert dict(zip(found["threshold"][1:], found["mean_cost"][1:], strict=True)) == pytest.approx(by_threshold)
    for point in (
        loans["thresholds"]["min_cost"],
        api.run("thresholds", {"run": loans["id"], "criterion": "min_cost"})["result"],
        api.run("thresholds", {"run": loans["id"], "minimize": "total_cost", "replicates": 0})["result"],
    ):
        assert (point["threshold"], values(point)["mean_cost"]) == pytest.approx((cheapest, by_threshold[cheapest]))
        if point.get("expected"):
            assert 1 < point["expected"]["mean_cost"]["value"] / by_threshold[cheapest] < 1.3


def test_a_guaranteed_ceiling_on_cost_leaves_room_for_the_spread_of_the_amounts(api, loans):
    body = {"run": loans["id"], "maximize": "specificity", "confidence": 0.95, "replicates": 0}
    result = api.run("thresholds", body | {"subject_to": [{"metric": "mean_cost", "at_most": 40}]})["result"]
    each = paid(result["threshold"] <= SCORES)
    assert 1.645 < (40 - each.mean()) / stats.sem(each) < 3.5


def test_a_gate_judges_the_difference_in_cost_only_if_the_amounts_are_the_same(api, evaluate, loans):
    def gate(amounts):
        run = evaluate(**LOANS, scores=SCORES.tolist(), costs=costs(amounts), threshold=0.1)["id"]
        body = {"run": run, "baseline": loans["id"], "rules": [{"metric": "mean_cost", "better_by": 5}]}
        return api.run("gates", body)["result"]

    same, other = gate(AMOUNTS), gate(AMOUNTS / 2)
    assert same["verdict"] == "pass"
    assert same["rules"][0]["estimate"]["value"] == pytest.approx(np.mean(paid(SCORES >= 0.1) - paid(SCORES >= 0.5)))
    assert other["verdict"] == "inconclusive"
    assert "different costs" in other["rules"][0]["estimate"]["reason"]


def test_a_resampling_prices_each_test_row_and_does_not_learn_from_the_amounts(api, tmp_path):
    folds, path = np.arange(1500) % 3, tmp_path / "loans.csv"
    table = np.column_stack([LABELS, RISK, AMOUNTS, AMOUNTS / 10, folds])
    np.savetxt(path, table, "%.10g", ",", header="default,risk,lost,forgone,fold", comments="")
    body = {"dataset": api.upload(path), "labels": "default", "model": {"learner": "gaussian_nb"}}
    body |= {"method": {"type": "predefined", "fold": "fold"}}
    body |= {"costs": {"1": {"0": {"column": "lost"}}, "0": {"1": {"column": "forgone"}}}}
    result, called = api.run("resamplings", body)["result"], np.empty(1500, dtype=bool)
    for test in (folds == fold for fold in range(3)):
        called[test] = GaussianNB().fit(RISK[~test, None], LABELS[~test]).predict(RISK[test, None])
    assert result["features"] == ["risk"]
    assert values(result)["mean_cost"] == pytest.approx(paid(called).mean())
    assert values(result)["total_cost"] == pytest.approx(paid(called).sum() / 3)
    del body["method"]
    assert "differs by row" in api.refused("trees", body | {"model": {"learner": "cart"}})["detail"]


def test_a_gap_in_an_amount_that_counts_is_refused_or_leaves_the_row_out(api, evaluate):
    body = {
        "labels": [1, 1, 1, 0],
        "predictions": [0, 0, 1, 1],
        "costs": {"1": {"0": {"column": [None, 7, 9, None]}}, "0": {"1": 2}},
    }
    assert "is missing" in api.refused("evaluations", body)["detail"]
    result = evaluate(**body, missing="drop")
    assert (result["n"], values(result)["total_cost"]) == (3, 9)
    counts = {"confusion": {"classes": [0, 1], "counts": [[1, 1], [1, 1]]}, "costs": body["costs"]}
    assert "has only counts" in api.refused("evaluations", counts)["detail"]


def test_the_report_sets_the_cost_against_that_of_the_cheapest_fixed_answer(api, loans):
    report = api.get(f"/v1/runs/{loans['id']}/report", params={"format": "markdown"}).text
    assert f"Always answering “1”, the cheapest fixed answer, costs {paid(SCORES >= 0).mean():.1f}" in report
