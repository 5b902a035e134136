"""The test of each slice against the rest of the rows."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from errorbar.stats.data.sample import Sample
from errorbar.stats.decisions import against_rest as module
from errorbar.stats.decisions.against_rest import against_rest
from errorbar.stats.decisions.performance import Performance, Splits


def members(codes):
    return {str(code): np.flatnonzero(codes == code) for code in np.unique(codes)}


def judged(sample, codes, name="accuracy", splits=None):
    return list(against_rest(Performance(sample, splits), name, {"s": members(codes)}, 0.95)[0]["s"].values())


def right_in(right, **fields):
    labels = np.arange(len(right)) % 2
    predictions = np.where(right, labels, 1 - labels)
    return Sample(classes=("0", "1"), labels=labels, predictions=predictions, positive=1, **fields)


def scored(rows, rng):
    labels = (rng.random(rows) < 0.3).astype(np.int8)
    scores = stats.norm.cdf(rng.normal(size=rows) + 1.5 * labels - 1)
    return Sample(classes=("0", "1"), labels=labels, scores=scores, positive=1)


def test_the_interval_is_the_mover_of_exact_bounds_at_bonferronis_level():
    right, codes = np.r_[np.arange(50) < 30, np.arange(300) % 10 > 0], np.repeat([0, 1, 2], [50, 150, 150])
    slices = {"three": members(codes), "two": members(np.arange(350) % 2), "one": members(0 * codes)}
    found, tests = against_rest(Performance(right_in(right)), "accuracy", slices, 0.95)
    own, rest = (stats.binomtest(*each).proportion_ci(1 - 0.05 / 4) for each in [(30, 50), (270, 300)])
    first = found["three"]["0"]
    assert tests == 3 + 1
    assert first.difference.low == pytest.approx(-0.3 - np.hypot(0.6 - own.low, rest.high - 0.9))
    assert first.difference.high == pytest.approx(-0.3 + np.hypot(own.high - 0.6, 0.9 - rest.low))
    assert [each.differs for each in found["three"].values()] == [True, False, False]
    own, rest = (stats.binomtest(*each).proportion_ci(1 - first.p_adjusted / 4) for each in [(30, 50), (270, 300)])
    assert np.hypot(own.high - 0.6, 0.9 - rest.low) == pytest.approx(0.3)
    assert (found["one"]["0"].differs, found["one"]["0"].difference.reason) == (None, "No row lies outside this slice.")


@pytest.mark.parametrize(
    ("name", "reference", "error"),
    [
        ("recall", lambda y, p, **w: metrics.recall_score(y, p >= 0.5, **w), 1e-12),
        ("log_loss", metrics.log_loss, 1e-12),
        ("roc_auc", metrics.roc_auc_score, 1e-3),
        ("average_precision", metrics.average_precision_score, 2e-3),
    ],
)
def test_the_rest_of_a_light_slice_is_found_without_measuring_it(monkeypatch, name, reference, error):
    rng = np.random.default_rng(0)
    sample, codes = replace(scored(6000, rng), weights=rng.uniform(0.5, 2, 6000)), np.arange(6000) % 30
    sample.scores[codes == 0] = rng.random(200)
    measured, taken, take = judged(sample, codes, name)[0].difference, [], Sample.take
    monkeypatch.setattr(module, "_MEASURED_UP_TO", 0)
    monkeypatch.setattr(Sample, "take", lambda self, rows: taken.append(len(rows)) or take(self, rows))
    light = judged(sample, codes, name)[0].difference
    inside, outside = (
        reference(sample.labels[rows], sample.scores[rows], sample_weight=sample.weights[rows])
        for rows in (codes == 0, codes > 0)
    )
    assert measured.value == pytest.approx(inside - outside)
    assert light.value == pytest.approx(inside - outside, abs=error)
    assert light.high - light.low == pytest.approx(measured.high - measured.low, rel=0.03)
    assert sum(taken) <= 2 * 6000


def test_a_small_slice_that_holds_most_errors_has_its_rest_measured(monkeypatch):
    monkeypatch.setattr(module, "_MEASURED_UP_TO", 0)
    codes = np.arange(1000) // 50
    found = judged(right_in(codes > 0), codes)[0].difference
    own, rest = (stats.binomtest(*each).proportion_ci(1 - 0.05 / 20) for each in [(0, 50), (950, 950)])
    assert found.high == pytest.approx(-1 + np.hypot(own.high, 1 - rest.low))


def test_groups_that_pull_two_slices_apart_widen_the_interval():
    """Each group is right in one slice and wrong in the other, so the two errors add up."""
    groups, codes = np.arange(800) // 20, np.arange(800) // 2 % 2
    sample = right_in((groups + codes) % 2 == 0, groups=groups)
    apart = replace(sample, groups=2 * groups + codes)
    assert judged(sample, codes)[0].difference.high == pytest.approx(2**0.5 * judged(apart, codes)[0].difference.high)


def test_under_a_prevalence_the_interval_follows_the_spread_of_the_difference():
    """All the negatives are right and the positives wrong, so one slice's accuracy rises as the other's falls."""
    rng, labels = np.random.default_rng(0), np.arange(4000) % 2
    sample = right_in(labels == 0).stratified(labels, np.array([0.7, 0.3]))
    shares = rng.binomial(2000, 0.5, (2, 20_000)) / 2000
    spread = np.std(np.subtract(*(0.7 * a / (0.7 * a + 0.3 * b) for a, b in (shares, 1 - shares))))
    assert judged(sample, np.arange(4000) // 2 % 2)[0].difference.high == pytest.approx(1.96 * spread, rel=0.05)


def test_repeats_of_a_resampling_are_no_more_evidence():
    right, codes, rows = np.arange(2000) % 5 > 0, np.arange(2000) // 1000, np.tile(np.arange(2000), 3)
    splits = Splits(rows, np.arange(6000) // 400, 1 / 4)
    resampled = judged(right_in(right).take(rows), codes[rows], splits=splits)[0].difference
    # Each variance is doubled, and their correlation is taken for -1/2.
    assert resampled.high == pytest.approx(3**0.5 * judged(right_in(right), codes)[0].difference.high, rel=0.03)


def test_there_is_a_reason_where_no_test_is_valid():
    labels, codes = np.array([0, 1, 2] * 20 + [0, 1] * 10), np.repeat([0, 1, 2], [30, 30, 20])
    sample = Sample(classes=("a", "b", "c"), labels=labels, predictions=labels, costs=1 - np.eye(3))
    first, _, lacking = judged(sample, codes, "f1_macro")
    assert (first.differs, lacking.differs) == (False, None)
    assert "same classes" in lacking.difference.reason
    assert "`mean_cost`" in judged(sample, codes, "total_cost")[0].difference.reason
    tiny = judged(scored(100, np.random.default_rng(0)), np.arange(100) // 91, "log_loss")
    assert [each.differs for each in tiny] == [None, None]
    assert "Fewer than 10 rows" in tiny[1].difference.reason


def test_one_huge_loss_does_not_make_a_small_slice_differ():
    losses = np.random.default_rng(0).exponential(0.3, 2000)
    losses[:4] = 20, 1.2, 1.2, 1.2
    sample = Sample(classes=("0", "1"), labels=np.ones(2000, int), scores=np.exp(-losses), positive=1)
    # Chance alone puts the largest loss among these 15 rows once in 133 times.
    assert judged(sample, np.arange(2000) < 15, "log_loss")[1].p_adjusted > 15 / 2000


def test_a_small_slice_is_not_better_for_lacking_the_rare_large_losses():
    losses = np.random.default_rng(0).exponential(0.1, 2000)
    losses[-60:] = 20
    sample = Sample(classes=("0", "1"), labels=np.ones(2000, int), scores=np.exp(-losses), positive=1)
    # Chance alone leaves 40 rows without any of those three times in ten.
    assert judged(sample, np.arange(2000) < 40, "log_loss")[1].p_adjusted > stats.hypergeom.pmf(0, 2000, 60, 40) / 2
