import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from errorbar.stats.data.sample import Sample
from errorbar.stats.evaluation.default_threshold import better_threshold
from errorbar.stats.evaluation.estimates import estimates
from errorbar.stats.evaluation.options import NO_INTERVALS, Intervals
from errorbar.stats.evaluation.primary import choose_primary
from errorbar.stats.metrics.summaries import Summaries


def sample_of(*sizes, scored=True, **fields):
    labels, rng = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(0)
    if not scored:
        fields["predictions"] = labels
    elif len(sizes) == 2 and fields.setdefault("positive", 1) is not None:
        fields["scores"] = rng.random(len(labels))
    else:
        fields["scores"] = rng.dirichlet(np.ones(len(sizes)), len(labels))
    return Sample(classes=tuple("abc"[: len(sizes)]), labels=labels, **fields)


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (sample_of(95, 5, costs=1 - np.eye(2)), "mean_cost"),
        (sample_of(95, 5), "roc_auc"),
        (sample_of(5, 95), "roc_auc"),
        (sample_of(95, 5, positive=None), "roc_auc_ovr"),
        (sample_of(80, 20), "accuracy"),
        (sample_of(50, 50, weights=np.repeat([20.0, 1.0], 50)), "roc_auc"),
        (sample_of(50, 50, score_type="raw"), "roc_auc"),
        (sample_of(95, 5, scored=False, positive=1), "accuracy"),
        (sample_of(100, 0), "accuracy"),
        (sample_of(70, 25, 5), "f1_macro"),
        (sample_of(70, 25, 5, scored=False), "f1_macro"),
        (sample_of(70, 25, 5, positive=2), "roc_auc"),
        (sample_of(40, 30, 30), "accuracy"),
    ],
)
def test_the_data_choose_the_primary_metric(sample, expected):
    values = {name: each.value for name, each in estimates(sample, NO_INTERVALS).items()}
    assert choose_primary(sample, values).metric == expected


def test_a_metric_that_was_asked_for_leads_even_without_a_value():
    assert choose_primary(sample_of(95, 5), {"roc_auc": 0.7, "precision": None}, "precision").metric == "precision"


def loans(signal=1.0, offset=-3.4, **fields):
    rng = np.random.default_rng(1)
    risk, noise = rng.normal(size=(2, 3000))
    labels = (rng.random(3000) < 1 / (1 + np.exp(3.4 - risk))).astype(int)
    scores = 1 / (1 + np.exp(-offset - signal * risk - (1 - signal) * noise))
    return Sample(classes=("0", "1"), labels=labels, scores=scores, positive=1, **fields)


def advice(sample, intervals=Intervals()):  # noqa: B008
    return better_threshold(Summaries(sample), estimates(sample, intervals, names=["roc_auc"]))


@pytest.mark.parametrize("intervals", [Intervals(), NO_INTERVALS])
def test_a_default_threshold_that_calls_almost_nothing_gives_way_to_that_of_the_best_f1(intervals):
    sample = loans()
    precision, recall, thresholds = precision_recall_curve(sample.labels, sample.scores)
    best = np.argmax(precision * recall / np.maximum(precision + recall, 1e-12))
    found = advice(sample, intervals)
    assert np.array_equal(sample.scores >= found.threshold, sample.scores >= thresholds[best])
    assert f"finds {recall[best]:.1%} of the positives, and {precision[best]:.1%} of its calls" in found.notice.message


@pytest.mark.parametrize(
    "sample",
    [
        pytest.param(loans(signal=0), id="the model knows nothing"),
        pytest.param(loans(threshold=0.5), id="the threshold was chosen"),
        pytest.param(loans(offset=-1.5), id="enough rows are called"),
        pytest.param(loans(costs=np.array([[0.0, 50], [1, 0]])), id="false alarms are dear"),
        pytest.param(loans(offset=-1.5, predictions=np.zeros(3000, int)), id="something else decided"),
    ],
)
def test_the_threshold_is_not_blamed_where_it_is_not_the_trouble(sample):
    assert advice(sample) is None
