from dataclasses import replace

import numpy as np
import pytest

from benchmarks.gates.thresholds import TASKS, Task, simulate
from benchmarks.gates.worlds import binormal
from errorbar.stats.decisions.thresholds.choice import best_cuts
from errorbar.stats.decisions.thresholds.table import RankedRows
from tests.stats.samples import binary

RECALL = Task(0.9, "specificity", (("recall", "at_least", 0.9),))


def threshold(sample, task):
    table = RankedRows.of(sample).table()
    cuts = best_cuts(sample, table, task.goal(0.95))
    return table.thresholds[cuts[0] - 1] if len(cuts) else None


@pytest.mark.parametrize("task", TASKS, ids=str)
@pytest.mark.slow
def test_a_confident_threshold_is_found_and_seldom_misses(task):
    """A small `python -m benchmarks.gates`."""
    shares = simulate(task, 1_200, trials=600)
    assert shares.found > 0.8
    assert shares.missed <= 0.055


def test_two_constraints_share_the_chance_of_a_miss():
    def found(positives):
        labels = np.repeat([1, 0], [positives, 400])
        both = Task(0.9, "specificity", (*RECALL.bounds, ("specificity", "at_least", 0.5)))
        return threshold(binary(labels, labels - np.arange(len(labels)) / 1e4, score_type="raw"), both) is not None

    # A clean record on n positives shows a recall of 0.9 once 0.9ⁿ is at most 0.05 / 2, which is from 36 on.
    assert (found(35), found(36)) == (False, True)


def test_a_threshold_tuned_without_confidence_misses_about_half_the_time():
    assert 0.35 < simulate(RECALL, 300, trials=200, confidence=None).missed < 0.65


def test_recall_of_90_percent_is_found_from_29_positives_on():
    rng = np.random.default_rng(0)
    samples = [binormal(100, 0.5, rng) for _ in range(200)]
    assert [threshold(each, RECALL) is not None for each in samples] == [each.labels.sum() >= 29 for each in samples]


@pytest.mark.parametrize("task", TASKS, ids=str)
def test_equal_weights_and_copies_within_groups_change_nothing(task):
    sample = binormal(400, task.auc, np.random.default_rng(1))
    copies = np.repeat(np.arange(400), 3)
    assert threshold(replace(sample, weights=np.full(400, 0.25)), task) == threshold(sample, task)
    assert threshold(replace(sample.take(copies), groups=copies), task) == threshold(sample, task)


@pytest.mark.parametrize(("floor", "is_found"), [(0.15, True), (0.4, False)])
def test_a_guarantee_on_precision_allows_for_a_false_alarm_among_few_and_heavy_negatives(floor, is_found):
    """No false alarm in 100 negatives leaves an FPR of 3%, and so a precision of 0.25 at a prevalence of 1%."""
    labels = np.repeat([0, 1], 100)
    sample = binary(labels, labels).stratified(labels, np.array([0.99, 0.01]))
    goal = Task(1, "recall", (("precision", "at_least", floor),)).goal(0.95)
    assert bool(len(best_cuts(sample, RankedRows.of(sample).table(), goal))) == is_found
