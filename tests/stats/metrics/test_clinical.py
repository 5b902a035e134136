"""The metrics of clinical validation and of fixed operating points, against other tools and derivations."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from errorbar.stats.bootstrap.replicates import replicates
from errorbar.stats.data.sample import MetricOptions, Sample
from errorbar.stats.decisions.performance import Performance
from errorbar.stats.evaluation.estimates import estimates
from errorbar.stats.evaluation.options import Intervals
from errorbar.stats.metrics.registry import METRICS
from errorbar.stats.metrics.values import values
from tests.stats.samples import binary, generate

RECALIBRATION = ["calibration_slope", "calibration_intercept"]


@pytest.fixture(scope="module")
def expected(reference):
    return reference.expected("clinical_wdbc_sample")


@pytest.fixture(scope="module")
def tumours(reference):
    rows = pl.read_csv(reference.data("wdbc_sample.csv"))

    def sample(column="radius_prob", *, weighted=False, **fields):
        fields |= {"weights": rows["weight"].to_numpy()} if weighted else {}
        score_type = "probability" if column == "radius_prob" else "raw"
        return binary((rows["label"] == "malignant").cast(int), rows[column], score_type=score_type, **fields)

    return sample


def variance(sample, name):
    return Performance(sample).linearization(name).influence.moments(sample.design).variance


def interval(sample, name, method="auto"):
    found = estimates(sample, Intervals(method), names=[name])[name]
    return np.array([found.low, found.high])


def test_the_calibration_slope_and_intercept_are_those_of_rms_and_glm(tumours, expected):
    theirs = expected["recalibration"]
    assert values(tumours(), RECALIBRATION) == pytest.approx(theirs["unweighted"], abs=1e-9)
    assert values(tumours(weighted=True), RECALIBRATION) == pytest.approx(theirs["weighted"], abs=1e-9)
    found = values(tumours(), ["calibration_slope", "gini_coefficient"])
    assert list(found.values()) == pytest.approx([theirs["val_prob"]["slope"], theirs["val_prob"]["dxy"]], abs=1e-4)
    assert variance(tumours(), "calibration_slope") == pytest.approx(theirs["slope_robust_variance"], rel=1e-4)


@pytest.mark.parametrize(("rows", "stretch", "shift"), [(50_000, 1, 0), (500, 200, 0), (500, 1, -25), (500, -0.01, 3)])
def test_the_fit_is_found_on_many_rows_and_however_far_off_the_logits_are(rows, stretch, shift):
    rng = np.random.default_rng(rows)
    true = rng.normal(-2, 1.5, rows)
    labels, given = (rng.random(rows) < expit(true)).astype(int), stretch * true + shift
    found = values(binary(labels, given, score_type="logit"), RECALIBRATION)
    slope = LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky").fit(true[:, None], labels).coef_[0, 0]
    assert found["calibration_slope"] == pytest.approx(slope / stretch, rel=1e-7)
    assert expit(given + found["calibration_intercept"]).sum() == pytest.approx(labels.sum(), rel=1e-8)


def test_rows_that_are_certain_change_nothing_if_right_and_leave_no_fit_if_wrong():
    labels, scores = [0, 1, 0, 1, 1, 0], [0.2, 0.3, 0.6, 0.7, 0.9, 0.1]
    assert values(binary([*labels, 0, 1], [*scores, 0, 1]), RECALIBRATION) == pytest.approx(
        values(binary(labels, scores), RECALIBRATION)
    )
    for found in estimates(binary([*labels, 1], [*scores, 0]), Intervals(), names=RECALIBRATION).values():
        assert found.value is None
        assert "exactly 0 or 1" in found.reason


def test_classes_that_do_not_overlap_have_an_intercept_but_no_slope():
    found = values(binary([0, 0, 1, 1], expit([-2, -1, 1, 2])), RECALIBRATION)
    assert found == pytest.approx({"calibration_slope": np.nan, "calibration_intercept": 0}, nan_ok=True, abs=1e-12)


def test_one_newton_step_gives_about_the_spread_of_whole_fits():
    sample, rng = generate("binary", 600, weighted=True), np.random.default_rng(0)
    drawn = replicates(sample, [METRICS[name] for name in RECALIBRATION], range(2000), 0)
    refitted = [values(sample.take(rng.integers(600, size=600)), RECALIBRATION) for _ in range(400)]
    for name in RECALIBRATION:
        assert drawn[name].std() == pytest.approx(np.std([each[name] for each in refitted]), rel=0.12)


def test_the_net_benefit_and_the_positive_rate_are_those_of_dcurves(tumours, expected):
    curve = expected["decision_curve"]
    for place, threshold in enumerate(curve["threshold"]):
        theirs = {name: curve[name][place] for name in ("net_benefit", "positive_rate")}
        sample = tumours(threshold=threshold)
        as_logits = replace(sample, scores=logit(sample.scores), score_type="logit", threshold=float(logit(threshold)))
        assert values(sample, theirs) == pytest.approx(theirs)
        assert values(as_logits, theirs) == pytest.approx(theirs)


def test_the_net_benefit_at_one_half_has_newcombes_interval_for_a_difference_of_two_cells():
    sample = binary([1] * 30 + [0] * 170, [0.9] * 18 + [0.1] * 12 + [0.9] * 7 + [0.1] * 163)
    (low1, high1), (low2, high2) = (stats.binomtest(k, 200).proportion_ci(method="wilson") for k in (18, 7))
    tied = np.sqrt(0.09 * 0.035 / (0.91 * 0.965))
    a, b = np.array([0.09 - low1, high1 - 0.09]), np.array([high2 - 0.035, 0.035 - low2])
    assert interval(sample, "net_benefit") == pytest.approx(0.055 + np.sqrt(a * a + b * b + 2 * tied * a * b) * [-1, 1])


def test_the_likelihood_ratios_are_scikit_learns_and_their_intervals_lie_close_to_koopmans(tumours, expected):
    sample = tumours(threshold=0.2)
    for name, theirs in expected["likelihood_ratios"].items():
        assert values(sample, [name])[name] == pytest.approx(theirs["value"])
        assert interval(sample, name, "analytic") == pytest.approx(theirs["koopman_ci95"], rel=0.02)


def test_without_a_false_positive_the_positive_likelihood_ratio_says_that_it_is_infinite():
    found = estimates(binary([1, 1, 0, 0], None, [1, 1, 0, 0]), Intervals(), names=["lr_positive", "lr_negative"])
    assert found["lr_positive"].value is None
    assert "infinite" in found["lr_positive"].reason
    assert found["lr_negative"].value == found["lr_negative"].low == 0 < found["lr_negative"].high


@pytest.mark.parametrize("method", ["auto", "analytic", "delong_logit", "bootstrap"])
def test_the_gini_coefficient_has_the_interval_of_the_auc_rescaled(tumours, method):
    sample = tumours("texture")
    assert interval(sample, "gini_coefficient", method) == pytest.approx(2 * interval(sample, "roc_auc", method) - 1)


def test_ks_is_scipys_whichever_way_the_scores_point(tumours, expected):
    for column, statistic in expected["ks"].items():
        for sample in (tumours(column), replace(tumours(column), scores=-tumours(column).scores)):
            assert values(sample, ["ks"])["ks"] == pytest.approx(statistic)


def test_the_interval_of_ks_reaches_0_for_scores_that_know_nothing():
    rng = np.random.default_rng(1)
    lows = [interval(binary(np.arange(400) % 4 == 0, rng.random(400)), "ks")[0] for _ in range(200)]
    assert np.mean(np.array(lows) > 0) <= 0.05


@pytest.mark.parametrize("weighting", ["unweighted", "weighted"])
def test_the_operating_points_are_those_of_scikit_learns_curve(tumours, expected, weighting):
    for column, theirs in expected["operating_points"].items():
        sample = tumours(column, weighted=weighting == "weighted", options=MetricOptions(at_fpr=0.1, at_recall=0.8))
        assert values(sample, theirs[weighting]) == pytest.approx(theirs[weighting])


def test_a_level_that_a_threshold_meets_exactly_counts_as_met():
    scores = np.arange(60.0)
    sample = binary(scores % 2, scores, score_type="raw", options=MetricOptions(at_fpr=0.1, at_recall=0.9))
    assert values(sample, ["recall_at_fpr", "specificity_at_recall"]) == pytest.approx(
        {"recall_at_fpr": 4 / 30, "specificity_at_recall": 4 / 30}
    )


def test_a_tie_on_the_edge_of_the_budget_is_shared_out():
    # The top three rows are the first one, and half of each of the four that tie. One of those is positive.
    sample = binary([1, 1, 0, 0, 0, 1, 0, 0, 0, 0], [9, 5, 5, 5, 5, 3, 2, 2, 1, 1], score_type="raw")
    found = values(replace(sample, options=MetricOptions(at_rate=0.3)), ["precision_at_rate", "recall_at_rate"])
    assert found == pytest.approx({"precision_at_rate": 1.5 / 3, "recall_at_rate": 1.5 / 3})


def test_recall_at_a_fixed_fpr_has_the_variance_of_greenhouse_and_mantel():
    """With normal scores the ROC curve's slope is known, and so is what the estimated threshold adds."""
    labels, grid = np.repeat([0, 1], 20_000), stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    sample = binary(labels, np.concatenate([grid, grid + 1.5]), score_type="raw", options=MetricOptions(at_fpr=0.05))
    cut = stats.norm.isf(0.05)
    recall, slope = stats.norm.sf(cut - 1.5), stats.norm.pdf(cut - 1.5) / stats.norm.pdf(cut)
    expected = (recall * (1 - recall) + slope**2 * 0.05 * 0.95) / 20_000
    assert variance(sample, "recall_at_fpr") == pytest.approx(expected, rel=0.03)
    assert np.ptp(interval(sample, "recall_at_fpr")) == pytest.approx(2 * 1.96 * np.sqrt(expected), rel=0.03)


def test_too_few_negatives_cannot_show_any_recall_at_a_low_fpr():
    """All of 50 negatives lie below the true threshold of a 1% FPR six times in ten, wherever the positives lie."""
    sample = binary(np.repeat([0, 1], 50), np.arange(100) / 100, options=MetricOptions(at_fpr=0.01))
    assert interval(sample, "recall_at_fpr").tolist() == [0, 1]


def test_the_weighted_kappas_and_their_variances_are_those_of_statsmodels(expected):
    theirs = expected["kappas"]
    sample = Sample.from_counts(theirs["counts"], tuple("abcde"), is_ordered=True)
    for name in ("kappa_linear", "kappa_quadratic"):
        found = {"value": values(sample, [name])[name], "variance": variance(sample, name)}
        assert found == pytest.approx(theirs[name])


def test_the_recall_of_a_tiny_budget_cannot_be_far_above_the_budget_over_the_prevalence():
    sample = binary(np.arange(1000) < 100, np.linspace(1, 0, 1000), options=MetricOptions(at_rate=0.002))
    fewest = stats.binomtest(100, 1000).proportion_ci().low
    assert 0.02 < interval(sample, "recall_at_rate")[1] < 1.5 * 0.002 / fewest


def test_where_a_tie_only_just_misses_the_level_the_interval_reaches_past_its_recall():
    """21 of 200 negatives reach the score 1, whose true FPR may be within 10%, and its recall above the 0.6 seen."""
    scores = np.repeat([2, 1, 0, 2, 1, 0], [2, 19, 179, 40, 80, 80])
    sample = binary(np.repeat([0, 1], 200), scores, score_type="raw", options=MetricOptions(at_fpr=0.1))
    assert values(sample, ["recall_at_fpr"])["recall_at_fpr"] == pytest.approx(0.2)
    assert interval(sample, "recall_at_fpr")[1] > 0.6 + stats.binom.std(200, 0.6) / 200
