"""The places of rows among one class's scores, against a count over all pairs."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from errorbar.stats.data import placements
from errorbar.stats.data.sample import Sample
from errorbar.stats.evaluation.estimates import estimates
from errorbar.stats.evaluation.options import Intervals
from errorbar.stats.evaluation.report import evaluate
from tests.stats.samples import assert_same, binary

COLUMNS = {
    "probabilities": lambda z: 1 / (1 + np.exp(-4 * z)),
    "both signs": lambda z: z,
    "ties and both zeros": lambda z: z.round(),
    "alike but for their last bits": lambda z: 1 + z * 1e-15,
    "the whole range of floats": lambda z: np.sign(z) * 10.0 ** (102 * np.roll(z, 1)),
    "all equal": lambda z: 0 * z,
}


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("own_rows", [1, 30, 1500])
@pytest.mark.parametrize("compiled", [False, True])
def test_a_rows_place_counts_the_classs_scores_above_it(name, own_rows, compiled, monkeypatch):
    monkeypatch.setattr(placements, "LONG", 0 if compiled else np.inf)
    column = COLUMNS[name](np.random.default_rng(0).normal(size=2000).clip(-3, 3))
    own = column[:own_rows, None]
    expected = (own > column).sum(axis=0) + (own == column).sum(axis=0) / 2
    labels, scores = 1 * (np.arange(len(column)) >= own_rows), np.column_stack([column, -column])
    placed = placements.placements(Sample(classes=("own", "rest"), labels=labels, scores=scores, score_type="raw"))[0]
    np.testing.assert_array_equal(placed.own_above(None)[placed.places], expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_table_of_several_tiles_gives_each_class_the_area_and_interval_of_its_own_column(weighted):
    random, classes, rows = np.random.default_rng(0), 35, 1700
    labels = np.minimum(random.geometric(0.1, rows), classes) - 1
    scores = (random.normal(size=(rows, classes)) + np.eye(classes)[labels]).round(1)
    weights = random.uniform(0.2, 3, rows) if weighted else None
    sample = Sample(
        classes=tuple(map(str, range(classes))), labels=labels, scores=scores, score_type="raw", weights=weights
    )
    for index, figures in enumerate(evaluate(sample, Intervals("analytic")).per_class.values()):
        alone = binary(1 * (labels == index), scores[:, index], score_type="raw", weights=weights)
        found = {"roc_auc": figures.metrics["roc_auc"]}
        assert found["roc_auc"].value == pytest.approx(roc_auc_score(alone.labels, alone.scores, sample_weight=weights))
        assert_same(found, estimates(alone, Intervals("analytic"), names=found))
