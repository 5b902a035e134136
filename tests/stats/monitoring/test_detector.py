"""The evidence that a monitor gathers, against its derivation."""

import math

import numpy as np
import pytest
from scipy import stats

from errorbar.stats.data.sample import Sample
from errorbar.stats.decisions.gates import Hypothesis
from errorbar.stats.decisions.performance import EventCounts, Performance
from errorbar.stats.inference.bounds import ABOVE, BELOW, UNBOUNDED, Student
from errorbar.stats.monitoring.detector import SHIFTS, Detector, log_e_values
from errorbar.stats.monitoring.size import WindowFigure, size_at_alarm, time_uniform_z


def mean_e_values(rule, trials, rate, event_weight=1):
    factors = [np.exp(log_e_values(rule, None, EventCounts(each, trials, event_weight))) for each in range(trials + 1)]
    return stats.binom.pmf(range(trials + 1), trials, rate) @ np.array(factors)


@pytest.mark.parametrize(("wrong", "trials", "limit"), [(ABOVE, 200, 0.1), (BELOW, 10, 0.8), (BELOW, 1, 0.99)])
def test_the_e_value_of_counts_has_a_mean_of_1_on_the_limit_and_less_inside_it(wrong, trials, limit):
    rule = Hypothesis(wrong, limit)
    assert mean_e_values(rule, trials, limit) == pytest.approx(1)
    assert (mean_e_values(rule, trials, limit - wrong * 0.005) < 1).all()
    assert (mean_e_values(rule, trials, limit + wrong * 0.005) > 1).all()


def test_a_limit_on_f1_is_one_on_the_share_of_true_positives():
    # With 2 true positives for each error, F1 is 4 / 5.
    assert mean_e_values(Hypothesis(BELOW, 0.8), 30, 2 / 3, event_weight=2) == pytest.approx(1)


def test_one_event_breaks_a_ceiling_of_0_and_none_breaks_a_limit_out_of_reach():
    assert log_e_values(Hypothesis(ABOVE, 0), None, EventCounts(1, 50)).min() > Detector(365, 0.05).threshold
    assert log_e_values(Hypothesis(BELOW, -0.02), None, EventCounts(0, 50)) == pytest.approx(0, abs=1e-9)


def test_the_e_value_of_a_normal_figure_has_a_mean_of_1_on_the_limit():
    values = np.arange(-8, 12, 0.01) + 0.005
    factors = [np.exp(log_e_values(Hypothesis(ABOVE, 0), Student(z, "", UNBOUNDED, 1.0), None)) for z in values]
    # Student's p-value runs on past one half, where the e-value no longer follows it.
    assert stats.norm.pdf(values) @ np.array(factors) * 0.01 == pytest.approx(1, abs=1e-4)


def test_the_statistic_adds_up_the_faded_evidence_for_a_change_at_each_window():
    logs, detector, evidence = np.random.default_rng(0).normal(size=(12, len(SHIFTS))), Detector(20, 0.05), {}
    for window, line in enumerate(logs):
        evidence = detector.after(evidence, 100 + window, [{"case": line}])
    since = np.cumsum(logs[::-1], axis=0)[::-1]
    fading = (1 - 1 / 20) ** np.arange(11, -1, -1)
    assert math.exp(evidence["case"].strength) == pytest.approx((fading @ np.exp(since)).mean())
    assert evidence["case"].began == 100 + since.max(axis=1).argmax()
    assert math.exp(detector.threshold) == pytest.approx((20 + 19) / 0.05)


def test_the_rules_and_their_cases_share_each_windows_stake_and_an_absent_case_only_fades():
    even, detector = np.zeros(len(SHIFTS)), Detector(20, 0.05)
    first = detector.after({}, 0, [{"a": even}, {"b": even, "c": even}])
    assert [math.exp(each.strength) for each in first.values()] == pytest.approx([1 / 2, 1 / 4, 1 / 4])
    second = detector.after(first, 1, [{}, {"d": even}])
    assert [math.exp(each.strength) for each in second.values()] == pytest.approx([0.475, 0.2375, 0.2375, 0.5])


def test_the_size_at_an_alarm_holds_at_whichever_window_the_watch_stops():
    walks = np.random.default_rng(1).normal(size=(4000, 200)).cumsum(axis=1) / np.sqrt(np.arange(1, 201))
    crossed = (np.abs(walks) > [time_uniform_z(each, 0.05) for each in range(1, 201)]).any(axis=1)
    assert 0.015 < crossed.mean() < 0.05


def test_windows_are_pooled_by_their_rows_unless_they_may_share_a_bias():
    figures = [WindowFigure(0.5, 0.4, 0.7, 100)] * 8 + [WindowFigure(0.8, 0.7, 1.0, 200)] * 4
    pooled, cautious = (size_at_alarm(figures, 0.95, (0, 1), is_unbiased=each) for each in (True, False))
    spread = math.sqrt(8 / 16**2 + 4 / 8**2) * time_uniform_z(12, 0.05) / stats.norm.ppf(0.975)
    assert (pooled.value, pooled.low, pooled.high) == pytest.approx((0.65, 0.65 - 0.1 * spread, 0.65 + 0.2 * spread))
    assert (cautious.low, cautious.high) == pytest.approx((0.55, 0.85))


def test_one_huge_loss_is_not_overwhelming_evidence():
    # Where 2% of the rows lose 1 and one in 8,000 loses 30, the mean is under 0.025, and this window has a fair chance.
    losses, chances = np.repeat([0.001, 1, 30], [290, 9, 1]), [0.98 - 1 / 8000, 0.02, 1 / 8000]
    window = Performance(Sample(classes=("0", "1"), labels=np.ones(300, int), scores=np.exp(-losses), positive=1))
    evidence = log_e_values(Hypothesis(ABOVE, 0.025), window.bounds("log_loss", "conservative"), None)
    assert np.exp(evidence).max() < 1 / stats.multinomial.pmf([290, 9, 1], 300, chances)
