"""The multilabel metrics, their influences and their intervals."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as sk

from errorbar.stats.bootstrap.multilabel import multilabel_replicates
from errorbar.stats.bootstrap.replicates import draw_counts
from errorbar.stats.data.multilabel import MultilabelSample
from errorbar.stats.data.sweep import Sweep
from errorbar.stats.evaluation.multilabel import MultilabelEstimator, evaluate_multilabel, multilabel_estimates
from errorbar.stats.evaluation.options import NO_INTERVALS, Intervals
from errorbar.stats.metrics.formulas import ranking, ranking_influence
from errorbar.stats.metrics.multilabel import LabelSummaries
from errorbar.stats.metrics.registry import MULTILABEL_METRICS, metrics_for
from tests.stats.multilabel_samples import generate, of_scikit_learn
from tests.stats.samples import numbers


def estimator(sample):
    return MultilabelEstimator(LabelSummaries(sample), metrics_for(sample), NO_INTERVALS)


def expected(sample):
    return of_scikit_learn(sample.labels.T, sample.decisions.T, sample.scores.T, sample.weights)


def same(figures, tolerance=1e-10):
    return pytest.approx(figures, abs=tolerance, nan_ok=True)


@pytest.mark.parametrize(
    "sample",
    [
        generate(),
        generate(weighted=True, seed=1),
        generate(rows=12, labels=9, rate=0.15, seed=2),
        generate(rows=12, labels=9, rate=0.15, seed=3, weighted=True),
        generate(decimals=0, seed=4),
        replace(generate(), thresholds=np.full(5, 2.0)),
        replace(generate(), labels=np.zeros((5, 120), bool)),
    ],
    ids=["plain", "weighted", "absent labels", "absent and weighted", "ties", "nothing given", "no labels"],
)
def test_every_value_is_scikit_learns(sample):
    assert set(expected(sample)) == set(MULTILABEL_METRICS)
    assert estimator(sample).values == same(expected(sample))
    for name, estimate in multilabel_estimates(sample, Intervals()).items():
        assert (estimate.low is None) == (estimate.reason is not None), name
        assert estimate.low is None or 0 <= estimate.low <= estimate.value <= estimate.high <= 1, name


def test_each_labels_figures_are_scikit_learns():
    sample = generate(weighted=True)
    truth, common = sample.labels.T, {"average": None, "sample_weight": sample.weights}
    *rates, support = sk.precision_recall_fscore_support(truth, sample.decisions.T, **common)
    columns = dict(zip(("precision", "recall", "f1"), rates, strict=True))
    columns["roc_auc"] = sk.roc_auc_score(truth, sample.scores.T, **common)
    columns["average_precision"] = sk.average_precision_score(truth, sample.scores.T, **common)
    found = evaluate_multilabel(sample, Intervals()).per_class.values()
    assert [each.support for each in found] == same(support)
    for name, values in columns.items():
        assert [each.metrics[name].value for each in found] == same(values), name


@pytest.mark.parametrize("weighted", [False, True])
def test_a_rows_influence_is_what_its_weight_or_its_deletion_does_to_scikit_learns_value(weighted):
    sample = generate(rows=60, labels=3, weighted=weighted, decimals=1)
    weights, found, whole = (
        np.ones(60) if sample.weights is None else sample.weights,
        estimator(sample),
        expected(sample),
    )
    influences = {metric.name: found.linearization(metric).influence.by_row() for metric in found.metrics}
    rows = np.flatnonzero((sample.labels != sample.decisions).any(axis=0) & sample.labels.any(axis=0))[:3]
    falls = [
        {name: whole[name] - value for name, value in expected(sample.take(np.arange(60) != row)).items()}
        for row in rows
    ]
    for row, fall in zip(rows, falls, strict=True):
        heavier = expected(replace(sample, weights=weights + 1e-6 * (np.arange(60) == row)))
        for name, influence in influences.items():
            if name.split("_")[-1] in ("macro", "weighted") and MULTILABEL_METRICS[name].needs == "predictions":
                # The jackknife's influences are centred, so only their differences are those of the deletions.
                deleted = fall[name] / weights[row] - falls[0][name] / weights[rows[0]]
                assert influence[row] - influence[rows[0]] == same(deleted), name
            else:
                assert influence[row] == same((heavier[name] - whole[name]) / 1e-6, 1e-7), name


@pytest.mark.parametrize("is_perfect", [False, True])
def test_copies_of_a_label_are_no_more_evidence_than_the_label(is_perfect):
    one = generate(rows=300, labels=1)
    one = replace(one, scores=one.labels * 1.0) if is_perfect else one
    copied = {name: np.repeat(getattr(one, name), 8, axis=0) for name in ("labels", "scores", "thresholds")}
    alone = multilabel_estimates(one, Intervals())
    together = multilabel_estimates(MultilabelSample(classes=tuple("abcdefgh"), **copied), Intervals())
    for name, estimate in alone.items():
        assert together[name].value == same(estimate.value), name
        assert (together[name].high - together[name].low) / (estimate.high - estimate.low) == same(1, 0.05), name


def test_copies_of_a_row_in_one_group_are_no_more_evidence_than_the_row():
    sample = generate(rows=300)
    copies = np.repeat(np.arange(300), 4)
    alone, grouped = (
        multilabel_estimates(each, Intervals()) for each in (sample, replace(sample.take(copies), groups=copies))
    )
    for name, estimate in alone.items():
        # Four times the rows would halve the width. Groups also multiply what is allowed for a label's few rows.
        assert 0.98 < (grouped[name].high - grouped[name].low) / (estimate.high - estimate.low) < 1.5, name


@pytest.mark.parametrize("design", [{}, {"weighted": True, "grouped": True}])
def test_the_order_of_rows_and_labels_and_the_scale_of_weights_change_nothing(design):
    sample, order = generate(**design), np.array([3, 0, 4, 1, 2])
    moved = {name: getattr(sample, name)[order] for name in ("labels", "scores", "thresholds")}
    other = replace(sample, **moved, weights=None if sample.weights is None else sample.weights * 1e-5)
    other = other.take(np.random.default_rng(0).permutation(sample.n))
    assert numbers(multilabel_estimates(other, Intervals())) == same(
        numbers(multilabel_estimates(sample, Intervals())), 1e-8
    )


def test_a_perfect_model_on_few_rows_is_not_certain():
    sample = generate(rows=40)
    for name, estimate in multilabel_estimates(replace(sample, scores=sample.labels * 1.0), Intervals()).items():
        assert estimate.high - estimate.low > 0.02, name


def test_a_label_that_no_row_has_leaves_room_for_any_true_rate():
    sample = generate(rows=2000, labels=4)
    sample = replace(sample, labels=sample.labels * np.array([True, True, True, False])[:, None])
    report = evaluate_multilabel(sample, Intervals())
    for name in ("recall_macro", "average_precision_macro"):
        assert report.metrics[name].high > report.metrics[name].value + 1 / 4, name
    assert report.metrics["roc_auc_macro"].value is None
    assert "'l3'" in report.metrics["roc_auc_macro"].reason
    assert "undefined_rate_in_average" in {notice.code for notice in report.notices}


@pytest.mark.parametrize("design", [{}, {"weighted": True, "grouped": True}])
def test_a_replicate_is_scikit_learns_value_on_the_rows_that_were_drawn(design):
    sample = generate(**design)
    drawn = multilabel_replicates(LabelSummaries(sample), metrics_for(sample), 2, seed=5)
    times = next(draw_counts([sample.design.units], range(2), 5))[:, 1]
    times = times if sample.groups is None else times[sample.design.group_codes]
    resample = sample.take(np.repeat(np.arange(sample.n), times))
    assert {name: values[1] for name, values in drawn.items()} == same(expected(resample))
    assert {each.method for each in multilabel_estimates(sample, Intervals("bca", replicates=64)).values()} == {"bca"}


def test_unknown_scores_decide_a_label_only_if_they_cannot_reach_its_threshold():
    scores = np.array([[0.9, 0.2, np.nan], [np.nan, 0.6, 0.3]]).T
    sample = MultilabelSample(classes=tuple("abc"), labels=scores > 0.5, scores=scores, thresholds=np.full(3, 0.5))
    found = multilabel_estimates(sample, Intervals())
    assert (found["f1_micro"].value, found["roc_auc_micro"].value) == (1, None)
    assert "unknown" in found["roc_auc_micro"].reason
    lower = multilabel_estimates(replace(sample, thresholds=np.full(3, 0.25)), Intervals())
    assert lower["f1_micro"].value is None
    assert "unknown" in lower["f1_micro"].reason


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_a_coarse_sweep_gives_the_areas_and_influences_of_a_full_one(name):
    rng = np.random.default_rng(0)
    scores, positive, weights = rng.normal(size=500).round(2), rng.random(500) < 0.1, rng.uniform(0.5, 2, 500)
    found = []
    for sweep in (Sweep.of(scores, positive, weights, locate=True), Sweep.coarse(scores, positive, weights)):
        value = getattr(ranking, name)(sweep)
        of_positive, of_negative = getattr(ranking_influence, name)(sweep, value).at(sweep.steps)
        found.append([value, *np.where(positive, of_positive, of_negative)])
    assert found[1] == same(found[0])
