"""A small, seeded version of the coverage study."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.coverage import multilabel
from benchmarks.coverage.cells import Cell, measure
from benchmarks.shared import label_worlds, worlds
from benchmarks.shared.worlds import PredictionWorld, World, zipf

ONE_OF_EACH_RULE = ["accuracy", "f1", "mcc", "f1_macro", "mean_cost", "roc_auc", "log_loss"]


def outside(outcomes, low, high):
    """The coverages that lie outside a range by more than a 0.1% binomial tail can explain."""
    return {
        one.metric: one.coverage
        for one in outcomes
        if not stats.binom.ppf(1e-3, one.intervals, low) <= one.coverage * one.intervals
        or not one.coverage * one.intervals <= stats.binom.isf(1e-3, one.intervals, high)
    }


@pytest.mark.parametrize("design", ["plain", "weighted", "grouped"])
def test_default_intervals_cover_about_as_often_as_they_state(design):
    # At 80%, fewer trials tell a wrong width from a right one. These accept 76% to 85% for each metric.
    outcomes = measure(Cell(World(worlds.OVERCONFIDENT, (0.7, 0.3), design), 600), 1000, [0.8], ONE_OF_EACH_RULE)
    assert outside(outcomes, 0.8, 0.81) == {}
    assert np.mean([one.coverage for one in outcomes]) == pytest.approx(0.805, abs=0.02)


@pytest.mark.slow
def test_those_of_two_phases_may_err_wide_since_they_allow_for_an_unseen_row():
    cell = Cell(World(worlds.OVERCONFIDENT, (0.7, 0.3), "estimated strata"), 600)
    outcomes = measure(cell, 1000, [0.8], ONE_OF_EACH_RULE)
    assert outside(outcomes, 0.8, 0.84) == {}
    assert 0.785 <= np.mean([one.coverage for one in outcomes]) <= 0.84


def test_the_intervals_of_the_other_ranking_metrics_cover():
    names = ["partial_auc", "average_precision", "eer", "aurc", "augrc", "ece"]
    assert outside(measure(Cell(World(worlds.OVERCONFIDENT, (0.7, 0.3)), 1000), 1000, [0.8], names), 0.8, 0.82) == {}


@pytest.mark.parametrize(
    ("name", "shares", "rows"), [("aurc", (0.75, 0.25), 100), ("average_precision", (0.2, 0.8), 200)]
)
def test_intervals_allow_for_confident_mistakes_that_most_samples_lack(name, shares, rows):
    outcomes = measure(Cell(World(worlds.HARD_NEGATIVES, shares), rows), 1000, [0.95], [name])
    assert outside(outcomes, 0.92, 1) == {}


def test_precision_covers_where_one_false_alarm_outweighs_all_the_hits():
    cell = Cell(World(worlds.GOOD, (0.95, 0.05), "known strata"), 200)
    assert outside(measure(cell, 1000, [0.95], ["precision"]), 0.92, 1) == {}


def test_averages_over_a_hundred_uneven_classes_cover():
    cell = Cell(PredictionWorld(worlds.ANYWHERE, zipf(100)), 2000)
    outcomes = measure(cell, 800, [0.8], ["balanced_accuracy", "f1_macro", "precision_weighted"])
    assert outside(outcomes, 0.8, 0.84) == {}


@pytest.mark.slow
def test_multilabel_intervals_cover_where_a_rows_labels_go_wrong_together():
    world = label_worlds.LabelWorld(label_worlds.BURSTS, label_worlds.falling(6, 0.5, 0.3))
    found = multilabel.measure(multilabel.Cell(world, 400, held_out=False), 200)
    assert min(one["coverage"] for one in found) >= stats.binom.ppf(1e-3, 200, 0.94) / 200
    assert np.mean([one["coverage"] for one in found]) <= 0.985


def test_the_calibration_errors_interval_reaches_zero_for_a_calibrated_model():
    (outcome,) = measure(Cell(World(worlds.GOOD, (0.5, 0.5)), 200), 800, [0.95], ["ece"])
    assert outcome.truth == 0
    assert outcome.coverage >= 0.95
