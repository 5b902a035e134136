"""The shortcuts for long samples, against scikit-learn and against the path that every weighted sample takes."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from errorbar.stats.arrays import LONG
from errorbar.stats.data import kernels
from errorbar.stats.data.extremes import extreme_columns
from errorbar.stats.data.sweep import Sweep
from errorbar.stats.evaluation.estimates import MetricEstimator
from errorbar.stats.evaluation.options import Intervals
from errorbar.stats.metrics.registry import metrics_for
from errorbar.stats.metrics.summaries import Summaries
from tests.stats.samples import binary

ROWS = LONG + 1000
MODELS = {
    "ordinary": (0.3, lambda y, z: z + 1.5 * y - 1),
    "useless": (0.5, lambda y, z: z),
    "backwards": (0.4, lambda y, z: z - 3 * y),
    "forty positives": (40 / ROWS, lambda y, z: z + 3 * y - 6),
    "a handful of mistakes": (0.5, lambda y, z: z + 8.4 * (y - 0.5)),
    "no mistake": (0.2, lambda y, z: z + 20 * (y - 0.5)),
    "positives between two kinds of negative": (0.1, lambda y, z: np.where(y, z / 100, z + 6 * np.sign(z))),
    "half of the rows tied": (0.3, lambda y, z: np.where(np.arange(ROWS) % 2, 0.2, z + 2 * y - 1)),
    "a few sure mistakes": (0.3, lambda y, z: (z + 9 * (y - 0.5)) * np.where(np.arange(ROWS) < 5, -2, 1)),
}


def sample_of(model, as_logits=False):
    random, (share, logits) = np.random.default_rng(0), MODELS[model]
    labels = 1 * (random.random(ROWS) < share)
    scores = logits(labels, random.normal(size=ROWS))
    return binary(labels, scores, score_type="logit") if as_logits else binary(labels, expit(scores))


@pytest.mark.parametrize(("model", "as_logits"), [*((model, False) for model in MODELS), ("ordinary", True)])
def test_a_thinned_sweep_changes_no_value_and_moves_no_bound_by_a_thousandth_of_the_width(model, as_logits):
    sample = sample_of(model, as_logits)
    quick, by_row = Summaries(sample, may_thin=True), Summaries(sample, locate=True)
    found, expected = (MetricEstimator(each, metrics_for(sample), Intervals()).overall for each in (quick, by_row))
    assert len(quick.roc.thinned.thresholds) < len(quick.roc.thresholds) / 5
    assert found["roc_auc"].value == pytest.approx(roc_auc_score(sample.labels, sample.scores), abs=1e-12)
    assert found["average_precision"].value == pytest.approx(average_precision_score(sample.labels, sample.scores))
    for name, exact in expected.items():
        assert found[name].value == pytest.approx(exact.value, abs=1e-12), name
        leeway = 0 if exact.low is None else (exact.high - exact.low) / 1000
        assert (found[name].low, found[name].high) == pytest.approx((exact.low, exact.high), abs=leeway), name


@pytest.mark.parametrize("model", MODELS)
def test_the_best_thresholds_are_the_best_of_all_on_the_curve(model):
    sample = sample_of(model)
    fpr, tpr, _ = (each[1:] for each in roc_curve(sample.labels, sample.scores, drop_intermediate=False))
    odds = sample.support[0] / sample.support[1]
    merits = {"youden": tpr - fpr, "closest_01": -np.hypot(1 - tpr, fpr), "max_f1": 2 * tpr / (tpr + odds * fpr + 1)}
    rises = np.diff(tpr, prepend=0) > 0
    for criterion, points in Summaries(sample).best_points.items():
        merit = merits[criterion]
        np.testing.assert_array_equal(points - 1, np.flatnonzero(rises & (merit >= merit[rises].max() - 1e-12)))


@pytest.mark.parametrize("cutoff", [-9, -1, -0.5, 0, 0.5, 2, 9])
@pytest.mark.parametrize("seed", range(3))
def test_the_compiled_sweeps_count_the_rows_at_or_above_each_score(cutoff, seed):
    random = np.random.default_rng(seed)
    scores, positive = np.sort(random.integers(-3, 4, 60) * 1.0)[::-1].copy(), random.random(60) < 0.4

    def assert_counts(sweep, by, marked):
        np.testing.assert_array_equal(sweep.thresholds, np.unique(by)[::-1])
        above = by >= np.append(np.inf, sweep.thresholds)[:, None]
        np.testing.assert_array_equal([sweep.tp, sweep.fp], [(above & side).sum(axis=1) for side in (marked, ~marked)])

    roc = Sweep(*kernels.swept(scores, positive))
    assert_counts(roc, scores, positive)
    assert_counts(
        roc.folded(cutoff, abs(roc.thresholds - cutoff)), abs(scores - cutoff), (scores >= cutoff) != positive
    )


@pytest.mark.parametrize("columns", [3, 40])
def test_the_extreme_column_of_a_long_table_is_the_first_of_those_that_tie(columns):
    table = np.random.default_rng(0).normal(size=(LONG // columns + 1, columns)).round()
    np.testing.assert_array_equal(extreme_columns(table, highest=True), table.argmax(axis=1))
    np.testing.assert_array_equal(extreme_columns(table, highest=False), table.argmin(axis=1))
