from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

from errorbar.stats.bootstrap import LANES
from errorbar.stats.bootstrap.kernels import BLOCK
from errorbar.stats.bootstrap.replicates import draw_counts, replicates, replicates_in_order
from errorbar.stats.data.sample import MetricOptions, Sample
from errorbar.stats.evaluation.estimates import estimates
from errorbar.stats.evaluation.options import Intervals
from errorbar.stats.metrics.formulas.losses import log_losses
from errorbar.stats.metrics.registry import METRICS, metrics_for
from errorbar.stats.metrics.values import values
from tests.stats.samples import generate, reweighted, samples


def assert_scan_equals_reweighting(sample):
    # The regressions' replicates are one Newton step, and not a whole fit.
    names = [
        name for name in values(sample) if name not in ("total_cost", "calibration_slope", "calibration_intercept")
    ]
    scanned = replicates_in_order(sample, metrics_for(sample, names), LANES, seed=3)
    counts = next(draw_counts([sample.design.units], range(LANES), seed=3))
    for lane in (0, 13, LANES - 1):
        times = counts[:, lane] if sample.groups is None else counts[sample.design.group_codes, lane]
        expected = values(reweighted(sample, times), names)
        assert {name: scanned[name][lane] for name in names} == pytest.approx(expected, abs=1e-10, nan_ok=True)


@given(samples())
def test_a_replicate_equals_the_metrics_of_its_resample(sample):
    assert_scan_equals_reweighting(sample)


@pytest.mark.parametrize("max_fpr", [0.01, 1.0])
def test_so_does_one_of_several_blocks(max_fpr):
    sample = generate("binary", 2 * BLOCK + 77, weighted=True)
    assert_scan_equals_reweighting(
        replace(sample, options=MetricOptions(max_fpr=max_fpr, at_fpr=max_fpr, at_recall=max_fpr, at_rate=max_fpr))
    )


def test_draws_are_multinomial():
    units = BLOCK + 300
    counts = np.hstack([batch.copy() for batch in draw_counts([units], range(640), seed=0)]).astype(int)
    assert (counts.sum(axis=0) == units).all()
    assert stats.chisquare(counts.sum(axis=1)).pvalue > 0.001
    expected = np.diff([0, *stats.binom.cdf(range(5), units, 1 / units), 1]) * counts.size
    assert stats.chisquare(np.bincount(counts.clip(max=5).ravel()), expected).pvalue > 0.001
    assert counts[:BLOCK].sum(axis=0).var() == pytest.approx(BLOCK * 300 / units, rel=0.2)


def test_paired_samples_share_their_draws():
    sample = generate("binary")
    a, b = (
        replicates_in_order(each, [METRICS["roc_auc"]], 50, 0)
        for each in (sample, replace(sample, scores=1 - sample.scores))
    )
    assert a["roc_auc"].std() > 0.02
    assert a["roc_auc"] + b["roc_auc"] == pytest.approx(np.ones(50))


def test_a_matrix_of_billions_is_resampled_by_its_cells():
    sample = Sample.from_counts([[4 * 10**9, 10**9], [10**9, 4 * 10**9]], ("a", "b"))
    drawn = replicates(sample, [METRICS["accuracy"]], range(2000), seed=0)["accuracy"]
    assert drawn.std() == pytest.approx(np.sqrt(0.8 * 0.2 / 1e10), rel=0.06)


@pytest.mark.parametrize(("ours", "theirs"), [("bootstrap", "percentile"), ("bca", "BCa")])
def test_intervals_of_a_skewed_mean_match_scipy(ours, theirs):
    sample = generate("binary", 40)
    sample = replace(sample, scores=sample.scores**4)
    expected = stats.bootstrap((log_losses(sample),), np.mean, n_resamples=20_000, method=theirs, rng=0)
    found = estimates(sample, Intervals(ours, replicates=20_000), names=["log_loss"])["log_loss"]
    assert [found.low, found.high] == pytest.approx(expected.confidence_interval, abs=0.1 * expected.standard_error)
