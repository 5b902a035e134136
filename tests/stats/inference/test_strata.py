"""The variance of a mean under stratified and double sampling, against Cochran's (1977) formulas."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.gates.metrics import Setting, simulate
from benchmarks.shared import worlds
from benchmarks.shared.worlds import World
from errorbar.stats.evaluation.estimates import estimates
from errorbar.stats.evaluation.options import Intervals
from errorbar.stats.inference.design import SamplingDesign
from errorbar.stats.inference.strata import Strata
from tests.stats.samples import binary, generate, numbers

SIZES, SHARES = np.array([10, 25, 15]), np.array([0.7, 0.1, 0.2])
CODES = np.arange(3).repeat(SIZES)
X = np.random.default_rng(0).normal(size=50) + 2 * CODES
MEANS, VARIANCES = np.array([(X[code == CODES].mean(), X[code == CODES].var(ddof=1)) for code in range(3)]).T


def variance_of_mean(x, strata, rows=slice(None)):
    design = SamplingDesign(50, strata.weights, strata=strata).take(np.arange(50)[rows])
    return design.moments((x[rows] - np.average(x[rows], weights=design.weights)) / design.total).variance


def test_the_weights_give_each_stratum_its_share():
    weights = Strata.of(CODES, SHARES, weights=np.linspace(1, 3, 50)).weights
    assert np.bincount(CODES, weights) / weights.sum() == pytest.approx(SHARES)


def test_with_known_shares_only_the_spread_within_strata_counts():
    assert variance_of_mean(X, Strata.of(CODES, SHARES)) == pytest.approx(SHARES**2 @ (VARIANCES / SIZES))


def test_estimated_shares_add_the_spread_between_strata():
    expected = SHARES**2 @ (VARIANCES / SIZES) + SHARES @ (MEANS - SHARES @ MEANS) ** 2 / 400
    codes = np.concatenate([CODES, np.arange(3).repeat((400 * SHARES).round().astype(int) - SIZES)])
    strata = Strata.of_two_phases(codes, np.arange(400) < 50, np.ones(400), SIZES, None, None)
    assert variance_of_mean(X, strata) == pytest.approx(expected)


def test_a_part_of_the_rows_has_the_variance_of_a_ratio_over_all_of_them():
    inside, strata = np.arange(50) % 3 > 0, Strata.of(CODES, SHARES)
    residuals = inside * (X - np.average(X[inside], weights=strata.weights[inside]))
    share = SHARES @ (np.bincount(CODES, inside) / SIZES)
    expected = SHARES**2 @ ([residuals[code == CODES].var(ddof=1) for code in range(3)] / SIZES) / share**2
    assert variance_of_mean(X, strata, inside) == pytest.approx(expected)


def test_copies_of_a_row_in_one_group_add_almost_nothing_within_strata():
    rows = np.arange(50).repeat(4)
    strata = Strata.of(CODES[rows], SHARES, groups=rows)
    design = SamplingDesign(200, strata.weights, rows, strata=strata)
    found = design.moments((X[rows] - SHARES @ MEANS) / design.total).variance
    assert found == pytest.approx(SHARES**2 @ (VARIANCES * (SIZES - 1) / SIZES**2 * 4 * SIZES / (4 * SIZES - 1)))


def test_a_stratum_without_rows_is_refused():
    with pytest.raises(ValueError, match="needs rows"):
        Strata.of(CODES, np.full(4, 0.25))


def test_strata_by_class_leave_the_intervals_that_ignore_prevalence():
    sample, names = generate("binary", 600), ["recall", "specificity", "roc_auc", "youden_j"]
    stratified = sample.stratified(sample.labels, np.array([0.98, 0.02]))
    expected = numbers(estimates(sample, Intervals(), names=names))
    assert numbers(estimates(stratified, Intervals(), names=names)) == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize("by_strata", [True, False])
def test_precision_allows_for_a_false_alarm_among_negatives_that_were_sampled_thinly(by_strata):
    labels = np.array([1] * 100 + [0] * 100)
    sample = binary(labels, None, [1] * 60 + [0] * 140).stratified(labels, np.array([0.99, 0.01]))
    found = estimates(sample if by_strata else replace(sample, strata=None), Intervals())["precision"]
    # A false positive rate of 1% shows no false alarm in 37% of such samples, and has a precision of 0.38.
    assert found.value == 1
    assert found.low < 0.006 / (0.006 + 0.0099)


@pytest.mark.parametrize("prevalence", [0.01, 0.02, 0.03, 0.07])
def test_a_model_that_calls_nothing_positive_has_an_accuracy_close_to_the_negatives_share(prevalence):
    labels = np.array([1] * 173 + [0] * 1334)
    sample = binary(labels, None, 0 * labels).stratified(labels, np.array([1 - prevalence, prevalence]))
    found = estimates(sample, Intervals())["accuracy"]
    # By the rule of three, no false alarm in 1,334 rows leaves a rate of about 3 / 1,334.
    assert 1 - prevalence - 5 / 1334 < found.low < 1 - prevalence - 1 / 1334


def test_a_difference_in_precision_between_thinly_sampled_negatives_seldom_passes_wrongly():
    """A small `python -m benchmarks.gates --only metrics`."""
    setting = Setting(World(worlds.GOOD, (0.99, 0.01), "known strata"), worlds.OVERCONFIDENT, 200)
    assert max(each.worst for each in simulate(setting, 80, ["precision_at_recall"])) < 0.1


def test_without_a_false_alarm_the_f1_reaches_down_to_what_the_bound_on_the_fpr_implies():
    labels = np.repeat([0, 1], 100)
    sample = binary(labels, None, labels).stratified(labels, np.array([0.99, 0.01]))
    fpr = estimates(binary(labels, None, labels), Intervals())["fpr"].high
    assert estimates(sample, Intervals())["f1"].low == pytest.approx(0.02 / (0.02 + 0.99 * fpr), rel=0.01)


@pytest.mark.parametrize("inside", [np.arange(50) % 4 == 0, CODES == 1, CODES < 2])
def test_the_absent_rows_count_in_a_parts_moments_as_influences_of_zero(inside):
    strata = Strata.of(CODES, SHARES, weights=np.linspace(1, 3, 50))
    means = np.array(
        [np.average((X * inside)[code == CODES], weights=strata.weights[code == CODES]) for code in range(3)]
    )
    effects = strata.weights * (X * inside - means[CODES]) * np.sqrt(SIZES / (SIZES - 1))[CODES]
    moments = SamplingDesign(50, strata.weights, strata=strata).take(inside).moments(X[inside])
    assert moments[:2] == pytest.approx([(effects**2).sum(), (effects**3).sum()])


def test_a_slice_at_a_prevalence_has_the_same_intervals_from_counts_as_from_rows_of_equal_weight():
    sample, shares = generate("binary", rows=300), np.array([0.97, 0.03])
    plain, weighted = (
        each.stratified(sample.labels, shares) for each in (sample, replace(sample, weights=np.ones(300)))
    )
    assert plain.strata.is_simple != weighted.strata.is_simple
    found, expected = (numbers(estimates(each.take(np.arange(90)), Intervals())) for each in (plain, weighted))
    assert found == pytest.approx(expected, nan_ok=True)
