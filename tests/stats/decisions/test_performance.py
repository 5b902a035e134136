from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.gates import designs, metrics, rules
from benchmarks.shared import worlds
from benchmarks.shared.misses import most_wrong
from errorbar.stats.data.sample import Sample
from errorbar.stats.decisions.differences import difference
from errorbar.stats.decisions.performance import Performance, Splits
from errorbar.stats.inference.bounds import ABOVE, BELOW, Bounds
from errorbar.stats.inference.methods.bayesian_bootstrap import margin
from errorbar.stats.metrics.registry import metrics_for
from errorbar.stats.metrics.values import values
from tests.stats.samples import generate

BINARY = {"classes": ("0", "1"), "positive": 1}


@given(st.integers(1, 10**9), st.floats(0, 1))
def test_a_proportions_bounds_are_clopper_and_pearsons(n, share):
    right = round(n * share)
    found = (
        Performance(Sample.from_counts([[right, n - right], [0, 0]], **BINARY))
        .bounds("accuracy", "conservative")
        .estimate(0.05)
    )
    low = stats.beta.ppf(0.05, right, n - right + 1) if right else 0
    high = stats.beta.isf(0.05, right + 1, n - right) if right < n else 1
    assert (found.low, found.high) == pytest.approx((low, high), abs=1e-7)


def test_three_moments_give_the_quantile_of_a_drawn_bayesian_bootstrap():
    rng = np.random.default_rng(0)
    x = rng.exponential(size=40)
    x -= x.mean()
    drawn = rng.dirichlet(np.ones(41), 40_000) @ np.append(x, 4)
    assert margin(40, np.mean(x**2), np.mean(x**3), 4, 0.05) == pytest.approx(np.quantile(drawn, 0.95), rel=0.02)


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(1, 25), st.sampled_from(["", "weights", "groups", "abstain", "classes"]))
def test_any_small_sample_gives_finite_bounds_around_its_value_or_a_reason(seed, n, twist):
    rng, size = np.random.default_rng(seed), 3 if twist == "classes" else 2
    common = {"classes": ("0", "1", "2")[:size], "positive": 1, "labels": rng.integers(size, size=n)}
    common |= {"costs": 1 - np.eye(size), "may_abstain": twist == "abstain"}
    common |= {"weights": {"weights": rng.exponential(size=n)}, "groups": {"groups": rng.integers(3, size=n)}}.get(
        twist, {}
    )

    def model():
        scores = np.eye(size)[rng.integers(size, size=n)] * 0.5 + rng.choice([0, 0.5]) * rng.dirichlet(np.ones(size), n)
        predictions = rng.integers(-1, 2, size=n) if twist == "abstain" else None
        return Performance(Sample(scores=scores / scores.sum(axis=1, keepdims=True), predictions=predictions, **common))

    a, b = model(), model()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("errorbar.stats.decisions.performance.REPLICATES", 64)
        everything = [
            f
            for m in metrics_for(a.sample)
            for f in (a.bounds(m.name, "conservative"), difference(a, b, m.name, "paired"))
        ]
    for found in everything:
        if isinstance(found, Bounds) and found.method == "mover_ratio" and twist in ("weights", "groups"):
            assert 0 <= found.bound(BELOW, 0.05) <= found.value <= found.bound(ABOVE, 0.05)
            assert 0 <= found.p_value(ABOVE, found.value + 5) <= 1
        elif isinstance(found, Bounds):
            assert -np.inf < found.bound(BELOW, 0.05) - 1e-9 <= found.value <= found.bound(ABOVE, 0.05) + 1e-9 < np.inf
            assert 0 <= found.p_value(BELOW, found.value - 0.3) <= 1
        else:
            assert found.reason


@pytest.mark.parametrize("kind", rules.METRICS_OF)
@pytest.mark.slow
def test_rules_on_their_boundary_seldom_pass_on_30_rows(kind):
    """A small `python -m benchmarks.gates`."""
    cells = rules.simulate(kind, 30, 0.92, trials=800)
    assert max(cell.on_boundary for cell in cells) <= most_wrong(800)
    assert np.mean([cell.on_boundary for cell in cells]) <= 0.04


@pytest.mark.parametrize("kind", rules.METRICS_OF)
def test_rules_three_standard_errors_inside_pass_on_1000_rows(kind):
    cells = rules.simulate(kind, 1_000, 0.8, trials=150)
    assert min(cell.inside for cell in cells) >= 0.8
    assert np.mean([cell.on_boundary for cell in cells]) <= 0.06


@pytest.mark.parametrize("design", designs.DESIGNS[:2], ids=str)
def test_floors_hold_under_weights_and_groups(design):
    assert designs.simulate(design, trials=1000) <= most_wrong(1000)


def test_a_calibrated_model_fails_no_ceiling_on_its_calibration_error_too_often(monkeypatch):
    monkeypatch.setattr("errorbar.stats.decisions.performance.REPLICATES", 64)
    assert metrics.calibrated_fails(worlds.GOOD, 150, 0.001, trials=400) <= 0.05


def test_a_floor_on_precision_allows_for_negatives_that_were_sampled_thinly():
    labels = np.array([1] * 100 + [0] * 100)
    sample = Sample(labels=labels, predictions=(np.arange(200) < 60) * 1, weights=99.0 - 98 * labels, **BINARY)
    # A false positive rate of 1% shows no false alarm in 37% of such samples, and has a precision of 0.38.
    assert Performance(sample).bounds("precision", "conservative").bound(BELOW, 0.05) < 60 / (60 + 99)


def test_a_curved_metric_has_the_spread_of_its_bootstrap_where_that_is_the_larger():
    sample, rng = generate("binary", 40), np.random.default_rng(0)
    resamples = rng.integers(40, size=(2000, 40))
    spread = np.var([values(sample.take(rows), ["partial_auc"])["partial_auc"] for rows in resamples])
    run = Performance(sample)
    found = run.bounds("partial_auc", "conservative")
    assert np.square(run.linearization("partial_auc").influence.by_row()).sum() < 0.8 * spread
    assert found.m2 * found.scale**2 / found.n == pytest.approx(spread, rel=0.12)


def test_classes_whose_weights_lie_far_apart_still_have_bounds():
    sample = generate("multiclass", 80)
    run = Performance(replace(sample, weights=np.where(sample.labels == 0, 1.0, 1e-120)))
    for name in ("balanced_accuracy", "roc_auc_ovr"):
        found = run.bounds(name, "conservative").estimate(0.05)
        assert 0 <= found.low < found.value < found.high <= 1


class TestResamplings:
    @staticmethod
    def resampled(sample, folds, repeats=1, **fields):
        rows = np.tile(np.arange(sample.n), repeats)
        return Performance(sample.take(rows), Splits(rows, np.arange(len(rows)) * folds // sample.n, 1 / 9, **fields))

    def test_rows_that_trained_each_others_models_count_half(self):
        sample = Sample(labels=np.ones(100, dtype=int), predictions=(np.arange(100) < 80) * 1, **BINARY)
        found = self.resampled(sample, 100).bounds("accuracy", "conservative").estimate(0.05)
        assert found.method == "corrected_clopper_pearson"
        assert [found.low, found.high] == pytest.approx(stats.binomtest(40, 50).proportion_ci(0.9))

    def test_so_do_those_behind_a_difference(self):
        a, b = (Sample(labels=np.ones(100, dtype=int), predictions=np.ones(100, dtype=int), **BINARY) for _ in "ab")
        found = difference(self.resampled(a, 100), self.resampled(b, 100), "accuracy", "paired")
        assert found.bound(BELOW, 0.05) == pytest.approx(0.05 ** (1 / 50) - 1)

    def test_a_pooled_total_has_the_bounds_of_the_mean_times_all_its_predictions(self):
        run = self.resampled(generate("binary"), 10, repeats=3)
        mean, total = (run.bounds(name, "conservative").estimate(0.05) for name in ("mean_cost", "total_cost"))
        assert (total.low, total.high) == pytest.approx((180 * mean.low, 180 * mean.high))

    def test_a_mean_over_small_test_sets_is_bounded_from_the_pooled_figure_too(self):
        sample, name = generate("binary", 100), "average_precision"
        pooled, flattered = self.resampled(sample, 10), self.resampled(sample, 10, means={name: 0.99})
        assert flattered.value(name) > pooled.value(name) + 0.1
        lows = [run.bounds(name, "conservative").bound(BELOW, 0.05) for run in (flattered, pooled)]
        assert lows[0] == pytest.approx(lows[1])

    @pytest.mark.parametrize(("name", "is_doubled"), [("recall", True), ("accuracy", False)])
    def test_with_groups_a_rate_of_one_class_has_a_floor_of_twice_the_variance(self, name, is_doubled):
        sample = generate("binary", 100, grouped=True)
        value = Performance(sample).value(name)
        run = self.resampled(sample, 10, means={name: value}, figures={name: value + np.linspace(-1e-3, 1e-3, 10)})
        expected = Performance(sample).bounds(name, "conservative").grown(1 / 2 if is_doubled else 1)
        assert run.bounds(name, "conservative").bound(BELOW, 0.05) == pytest.approx(expected.bound(BELOW, 0.05))
