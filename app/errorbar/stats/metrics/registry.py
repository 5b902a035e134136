"""Every metric. Results, intervals, gates, curves, the catalogue and the docs all follow from these entries."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from errorbar.errors import InvalidInput, Loc
from errorbar.stats.arrays import Floats
from errorbar.stats.data.counts import Counts, total
from errorbar.stats.data.multilabel import AnySample, MultilabelSample
from errorbar.stats.data.sample import Sample
from errorbar.stats.metrics.formulas import losses, ranking
from errorbar.stats.metrics.formulas import ranking_influence as influence
from errorbar.stats.metrics.formulas import replicates as drawn
from errorbar.stats.metrics.formulas.agreement import kappa, kappa_gradient, mcc, mcc_gradient
from errorbar.stats.metrics.formulas.calibration import calibration_error, calibration_influence
from errorbar.stats.metrics.metric import (
    AtLevel,
    ClassAverage,
    Cost,
    Metric,
    NetBenefit,
    OfCalibrationBins,
    OfClassAreas,
    OfCounts,
    OfPairs,
    OfRanking,
    OverLabels,
    Proportion,
    Ratio,
    Recalibration,
    RowMean,
    Setting,
    WeightedKappa,
)
from errorbar.stats.metrics.unknown_scores import explained, if_known, is_known


def _f_beta(c: Counts) -> Floats:
    return (1 + c.beta**2) * c.tp / ((1 + c.beta**2) * c.tp + c.beta**2 * c.fn + c.fp)


def _macro(rates: Callable[[Counts], Floats]) -> ClassAverage:
    return ClassAverage(rates, lambda c: c.occurs)


def _weighted(rates: Callable[[Counts], Floats]) -> ClassAverage:
    return ClassAverage(rates, lambda c: c.actual)


def _option(field: str, *, is_needed: bool = False) -> Setting:
    name = f"`metric_options.{field}`"
    return Setting(name, lambda sample: getattr(sample.options, field), name if is_needed else None)


def _usable_cutoff(sample: Sample) -> float | None:
    """The cutoff as a probability, rounded so that it is the same when it is given as a logit."""
    cutoff = sample.cutoff_probability
    return round(cutoff, 12) if cutoff is not None and 0 <= cutoff < 1 else None


_CUTOFF = Setting("`threshold`", _usable_cutoff, "two classes, and a threshold whose probability is below 1")
_ORDER = Setting(
    "`classes`",
    lambda sample: sample.classes if sample.is_ordered else None,
    "three or more `classes`, listed in order",
)
_AT_FPR, _AT_RECALL, _AT_RATE = (_option(field, is_needed=True) for field in ("at_fpr", "at_recall", "at_rate"))
_PRECISION = Proportion(lambda c: c.tp, lambda c: c.fp)
_RECALL = Proportion(lambda c: c.tp, lambda c: c.fn)
_SPECIFICITY = Proportion(lambda c: c.tn, lambda c: c.fp)
_FPR = Proportion(lambda c: c.fp, lambda c: c.tn)
_FNR = Proportion(lambda c: c.fn, lambda c: c.tp)
_POSITIVE_RATE = Proportion(lambda c: c.tp + c.fp, lambda c: c.fn + c.tn)
_ACCURACY = Proportion(lambda c: c.right, lambda c: c.wrong, per_row=losses.hits)
_NO_POSITIVES = "No row is of the positive class."
_NO_NEGATIVES = "Every row is of the positive class."
_ONE_CLASS = "It compares classes, and the labels hold only one."
_NOTHING_POSITIVE = "The positive class occurs in neither the labels nor the predictions."
_INFINITE = "It needs rows of both classes, and is infinite if"
_ALL_ALIKE = "Labels and predictions are all of one and the same class."
_CERTAIN = "A probability of exactly 0 or 1 that turns out wrong has no finite logit, so clip any such."
_binary = partial(Metric, scope="binary", reads="positive_class")
_ordinal = partial(Metric, low=-1.0, setting=_ORDER, fewest_classes=3, undefined=_ALL_ALIKE)

# fmt: off
_ENTRIES = (
    Metric("accuracy", "Accuracy", "correct / n", _ACCURACY, aliases=("acc",)),
    Metric("error_rate", "Error rate", "wrong / n",
           Proportion(lambda c: c.wrong, lambda c: c.right, per_row=losses.errors), "lower",
           aliases=("error", "misclassification_rate", "zero_one_loss")),
    Metric("balanced_accuracy", "Balanced accuracy", "mean recall of the classes that occur in the labels",
           ClassAverage(lambda c: c.recalls, lambda c: c.actual.real > 0)),
    Metric("mcc", "Matthews correlation", "(n·correct - Σ tₖpₖ) / √((n² - Σ tₖ²)(n² - Σ pₖ²))",
           OfCounts(mcc, is_root=True, gradient=mcc_gradient), low=-1.0, aliases=("matthews_corrcoef", "phi"),
           undefined="A correlation needs two classes among the labels and two among the predictions."),
    Metric("kappa", "Cohen's kappa", "(n·correct - Σ tₖpₖ) / (n² - Σ tₖpₖ)",
           OfCounts(kappa, gradient=kappa_gradient), low=-1.0, aliases=("cohen_kappa",), undefined=_ALL_ALIKE),
    _ordinal("kappa_linear", "Linear weighted kappa", "1 - mean distance in classes / that of pairing by chance",
             WeightedKappa(1)),
    _ordinal("kappa_quadratic", "Quadratic weighted kappa", "1 - mean squared distance / that of pairing by chance",
             WeightedKappa(2), aliases=("qwk",)),

    _binary("precision", "Precision", "TP / (TP + FP)", _PRECISION, per_class=True,
            aliases=("ppv", "positive_predictive_value"), undefined="No row was predicted positive."),
    _binary("recall", "Recall", "TP / (TP + FN)", _RECALL, per_class=True,
            aliases=("sensitivity", "tpr", "true_positive_rate", "hit_rate"), undefined=_NO_POSITIVES),
    _binary("specificity", "Specificity", "TN / (TN + FP)", _SPECIFICITY, per_class=True,
            aliases=("tnr", "true_negative_rate"), undefined=_NO_NEGATIVES),
    _binary("npv", "Negative predictive value", "TN / (TN + FN)", Proportion(lambda c: c.tn, lambda c: c.fn),
            per_class=True, aliases=("negative_predictive_value",), undefined="No row was predicted negative."),
    _binary("fpr", "False positive rate", "FP / (FP + TN)", _FPR, "lower",
            aliases=("false_positive_rate", "fall_out"), undefined=_NO_NEGATIVES),
    _binary("fnr", "False negative rate", "FN / (FN + TP)", _FNR, "lower",
            aliases=("false_negative_rate", "miss_rate"), undefined=_NO_POSITIVES),
    _binary("far_overall", "False acceptances among all rows", "FP / n",
            Proportion(lambda c: c.fp, lambda c: c.tp + c.fn + c.tn), "lower"),
    _binary("frr_overall", "False rejections among all rows", "FN / n",
            Proportion(lambda c: c.fn, lambda c: c.tp + c.fp + c.tn), "lower"),
    _binary("f1", "F1", "2TP / (2TP + FP + FN)",
            Proportion(lambda c: c.tp, lambda c: c.fp + c.fn, event_weight=2),
            per_class=True, aliases=("f1_score", "f_measure", "dice"), undefined=_NOTHING_POSITIVE),
    _binary("f_beta", "F-beta", "(1 + β²)TP / ((1 + β²)TP + β²FN + FP)", OfCounts(_f_beta),
            setting=_option("beta"), aliases=("fbeta",), undefined=_NOTHING_POSITIVE),
    _binary("youden_j", "Youden's J", "recall + specificity - 1",
            OfCounts(lambda c: c.tp / (c.tp + c.fn) - c.fp / (c.fp + c.tn)),
            low=-1.0, aliases=("informedness",), undefined=_ONE_CLASS),
    _binary("lr_positive", "Positive likelihood ratio", "recall / FPR", Ratio(_RECALL, _FPR), high=None,
            aliases=("positive_likelihood_ratio",),
            undefined=f"{_INFINITE} no row is a false positive. Judge such a model by its recall and specificity."),
    _binary("lr_negative", "Negative likelihood ratio", "FNR / specificity", Ratio(_FNR, _SPECIFICITY), "lower",
            high=None, aliases=("negative_likelihood_ratio",),
            undefined=f"{_INFINITE} no row is a true negative."),
    _binary("positive_rate", "Positive rate", "(TP + FP) / n", _POSITIVE_RATE, None,
            aliases=("alert_rate", "selection_rate")),
    _binary("net_benefit", "Net benefit", "(TP - FP·t / (1 - t)) / n, where the probability reaches the threshold t",
            NetBenefit(losses.net_benefits), needs="probabilities", low=None, setting=_CUTOFF),

    Metric("precision_macro", "Macro precision", "mean of the classes' precisions", _macro(lambda c: c.precisions)),
    Metric("recall_macro", "Macro recall", "mean of the classes' recalls", _macro(lambda c: c.recalls)),
    Metric("f1_macro", "Macro F1", "mean of the classes' F1", _macro(lambda c: c.f1s)),
    Metric("precision_micro", "Micro precision", "Σ TPₖ / Σ (TPₖ + FPₖ); with one class a row, accuracy", _ACCURACY),
    Metric("recall_micro", "Micro recall", "Σ TPₖ / Σ (TPₖ + FNₖ); with one class a row, accuracy", _ACCURACY),
    Metric("f1_micro", "Micro F1", "F1 of the summed counts; with one class a row, accuracy", _ACCURACY),
    Metric("precision_weighted", "Weighted precision", "Σ tₖ·precisionₖ / Σ tₖ", _weighted(lambda c: c.precisions)),
    Metric("recall_weighted", "Weighted recall", "Σ tₖ·recallₖ / Σ tₖ; with one class a row, accuracy", _ACCURACY),
    Metric("f1_weighted", "Weighted F1", "Σ tₖ·F1ₖ / Σ tₖ", _weighted(lambda c: c.f1s)),

    _binary("roc_auc", "ROC AUC", "P(a positive scores above a negative), ties counting one half",
            OfPairs(ranking.roc_auc, influence.roc_auc, drawn.roc_auc, is_smooth=True), needs="scores", per_class=True,
            aliases=("auc", "auroc", "c_statistic"), is_mann_whitney=True, undefined=_ONE_CLASS),
    _binary("gini_coefficient", "Gini coefficient", "2·AUC - 1",
            OfPairs(ranking.gini, influence.gini, drawn.gini, is_smooth=True), needs="scores", low=-1.0,
            aliases=("somers_d", "accuracy_ratio"), undefined=_ONE_CLASS),
    _binary("ks", "KS statistic", "Kolmogorov and Smirnov's greatest abs(recall - FPR) over the thresholds",
            OfRanking(ranking.ks, influence.ks, drawn.ks), needs="scores", aliases=("ks_statistic",),
            undefined=_ONE_CLASS),
    _binary("partial_auc", "Partial AUC", "(1 + (A - f²/2) / (f - f²/2)) / 2, for the area A up to FPR f = max_fpr",
            OfRanking(ranking.partial_auc, influence.partial_auc, drawn.partial_auc), needs="scores",
            setting=_option("max_fpr"), aliases=("pauc",), undefined=_ONE_CLASS),
    _binary("average_precision", "Average precision", "Σ (recallᵢ - recallᵢ₋₁)·precisionᵢ over the thresholds",
            OfRanking(ranking.average_precision, influence.average_precision, drawn.average_precision, is_smooth=True),
            needs="scores", aliases=("ap", "pr_auc", "auprc"), undefined=_NO_POSITIVES),
    _binary("eer", "Equal error rate", "the FPR at which the interpolated ROC curve has FPR = FNR",
            OfRanking(ranking.eer, influence.eer, drawn.eer), "lower", "scores",
            aliases=("equal_error_rate",), undefined=_ONE_CLASS),
    _binary("recall_at_fpr", "Recall at a fixed FPR", "recall at the lowest threshold whose FPR is at most at_fpr",
            AtLevel(_RECALL, _FPR, "before"), needs="scores", setting=_AT_FPR, aliases=("tpr_at_fpr",),
            undefined=_ONE_CLASS),
    _binary("precision_at_recall", "Precision at a fixed recall",
            "precision at the highest threshold whose recall is at least at_recall",
            AtLevel(_PRECISION, _RECALL, "after"), needs="scores", setting=_AT_RECALL, undefined=_NO_POSITIVES),
    _binary("specificity_at_recall", "Specificity at a fixed recall",
            "specificity at the highest threshold whose recall is at least at_recall",
            AtLevel(_SPECIFICITY, _RECALL, "after"), needs="scores", setting=_AT_RECALL, undefined=_ONE_CLASS),
    _binary("precision_at_rate", "Precision at a fixed positive rate",
            "precision among the share at_rate of the rows that score highest; a tie is shared out",
            AtLevel(_PRECISION, _POSITIVE_RATE, "within"), needs="scores", setting=_AT_RATE),
    _binary("recall_at_rate", "Recall at a fixed positive rate",
            "recall among the share at_rate of the rows that score highest; a tie is shared out",
            AtLevel(_RECALL, _POSITIVE_RATE, "within"), needs="scores", setting=_AT_RATE, undefined=_NO_POSITIVES),
    Metric("roc_auc_ovr", "ROC AUC, one against the rest", "mean AUC of each class against the rest",
           OfClassAreas(lambda s: float(s.class_areas.one_vs_rest), lambda s, _: s.class_area_influences.one_vs_rest,
                        lambda batch: batch.class_areas.one_vs_rest),
           needs="scores", scope="multiclass", undefined=_ONE_CLASS),
    Metric("roc_auc_ovo", "ROC AUC, one against one", "mean AUC over the ordered pairs of classes",
           OfClassAreas(lambda s: float(s.class_areas.one_vs_one), lambda s, _: s.class_area_influences.one_vs_one,
                        lambda batch: batch.class_areas.one_vs_one),
           needs="scores", scope="multiclass", aliases=("hand_till",), undefined=_ONE_CLASS),
    Metric("top_k_accuracy", "Top-k accuracy", "share of rows whose class is among the top_k scores; ties are shared",
           RowMean(losses.top_k_hits, is_discrete=True), needs="scores", scope="multiclass", setting=_option("top_k"),
           fewest_classes=3, reads="top_classes"),

    Metric("log_loss", "Log loss", "mean of -ln p(true class), with p clipped at float64 epsilon",
           RowMean(losses.log_losses, is_clipped=True), "lower", "probabilities", high=None,
           reads="true_class", aliases=("cross_entropy", "logloss")),
    Metric("brier", "Brier score", "mean of (p - y)², summed over the classes if there are more than two",
           RowMean(losses.squared_errors), "lower", "probabilities", high=2.0, aliases=("brier_score",)),
    Metric("ece", "Expected calibration error", "Σ (n_b / n)·abs(frequency_b - mean probability_b) over ece_bins bins",
           OfCalibrationBins(lambda s: calibration_error(s.forecasts, s.rows.design),
                             lambda s, value: calibration_influence(s.forecasts, s.rows.design, value), drawn.ece),
           "lower", "probabilities", setting=_option("ece_bins"), reads="decided_class",
           aliases=("expected_calibration_error",)),
    _binary("calibration_slope", "Calibration slope", "b in logit P(positive) = a + b·logit p; ideally 1",
            Recalibration(has_slope=True), None, "probabilities", low=None, high=None,
            undefined=f"It needs two classes whose probabilities overlap. {_CERTAIN}"),
    _binary("calibration_intercept", "Calibration intercept", "a in logit P(positive) = a + logit p; ideally 0",
            Recalibration(has_slope=False), None, "probabilities", low=None, high=None,
            aliases=("calibration_in_the_large",),
            undefined=f"It needs rows of both classes, and logits that are not all in the hundreds. {_CERTAIN}"),
    Metric("aurc", "Area under the risk-coverage curve", "mean, over the coverage, of errors accepted / rows accepted",
           OfRanking(ranking.aurc, influence.aurc, drawn.aurc, "risk", is_smooth=True), "lower", "decided_scores",
           reads="decided_class"),
    Metric("augrc", "Area under the generalised risk-coverage curve", "mean, over the coverage, of errors accepted / n",
           OfRanking(ranking.augrc, influence.augrc, drawn.augrc, "risk", is_smooth=True), "lower", "decided_scores",
           high=0.5, reads="decided_class"),

    Metric("total_cost", "Total cost", "Σ count·cost over the confusion matrix and any priced abstentions",
           Cost(summed=True), "lower", "costs", low=None, high=None),
    Metric("mean_cost", "Mean cost", "total cost / rows priced", Cost(),
           "lower", "costs", low=None, high=None, aliases=("expected_cost",)),
    Metric("rejection_rate", "Rejection rate", "abstentions / all rows",
           Proportion(lambda c: total(c.rejected), lambda c: c.n), "lower", "abstentions",
           aliases=("abstention_rate",), undefined="There are no rows."),
)
# fmt: on

_OF_ONE_LABEL = {metric.name: metric for metric in _ENTRIES}
_JACCARD = _binary("jaccard", "Jaccard index", "TP / (TP + FP + FN)", Proportion(lambda c: c.tp, lambda c: c.fp + c.fn))


def _over_labels(name: str, title: str, formula: str, rule: OverLabels, *aliases: str) -> Metric:
    return Metric(name, title, formula, rule, rule.of.direction, rule.of.needs, aliases=aliases)


# fmt: off
_MULTILABEL_ENTRIES = (
    _over_labels("subset_accuracy", "Subset accuracy", "share of rows whose labels are all right",
                 OverLabels(_OF_ONE_LABEL["accuracy"], "all"), "exact_match"),
    _over_labels("hamming_loss", "Hamming loss", "wrong pairs of a row and a label / all pairs",
                 OverLabels(_OF_ONE_LABEL["error_rate"], "samples")),
    _over_labels("f1_samples", "F1 by row", "mean of the rows' 2TP / (2TP + FP + FN)",
                 OverLabels(_OF_ONE_LABEL["f1"], "samples")),
    _over_labels("jaccard_samples", "Jaccard index by row", "mean of the rows' TP / (TP + FP + FN)",
                 OverLabels(_JACCARD, "samples")),
    *(replace(_OF_ONE_LABEL[f"{rate}_{average}"], rule=OverLabels(_OF_ONE_LABEL[rate], average))
      for average in ("micro", "macro", "weighted") for rate in ("precision", "recall", "f1")),
    _over_labels("roc_auc_micro", "Micro ROC AUC", "the AUC of all pairs of a row and a label",
                 OverLabels(_OF_ONE_LABEL["roc_auc"], "micro", np.nan)),
    _over_labels("roc_auc_macro", "Macro ROC AUC", "mean of the labels' AUCs",
                 OverLabels(_OF_ONE_LABEL["roc_auc"], "macro", np.nan)),
    _over_labels("average_precision_micro", "Micro average precision", "that of all pairs of a row and a label",
                 OverLabels(_OF_ONE_LABEL["average_precision"], "micro")),
    _over_labels("average_precision_macro", "Macro average precision", "mean of the labels' average precisions",
                 OverLabels(_OF_ONE_LABEL["average_precision"], "macro"), "map", "mean_average_precision"),
)
# fmt: on

MULTILABEL_METRICS = {metric.name: metric for metric in _MULTILABEL_ENTRIES}
METRICS: dict[str, Metric] = _OF_ONE_LABEL | {
    name: metric for name, metric in MULTILABEL_METRICS.items() if name not in _OF_ONE_LABEL
}
"""Every metric by its name. Where both tasks have the name, this is the entry for rows of one class each."""

ONE_POINT_AUC = replace(
    METRICS["roc_auc"],
    rule=OfCounts(lambda c: (c.tp / (c.tp + c.fn) + c.tn / (c.tn + c.fp)) / 2),
    needs="predictions",
)
"""What stands for `roc_auc` where there are no scores: the area under the curve through one point."""

_CLASS_REJECTION_RATE = replace(
    METRICS["rejection_rate"],
    rule=Proportion(lambda c: c.rejected, lambda c: c.actual),
    undefined="No row is of this class.",
)


_PER_CLASS = [
    replace(metric, scope="any", undefined=f"{metric.undefined} Here the positive class is this one.")
    for metric in _ENTRIES
    if metric.per_class
] + [_CLASS_REJECTION_RATE]
_PER_LABEL = [
    replace(metric, undefined=f"{metric.undefined} Here the positive class is this label.")
    for metric in (*(metric for metric in _ENTRIES if metric.per_class), METRICS["average_precision"])
]
_BY_ANY_NAME = {name: metric for metric in METRICS.values() for name in (metric.name, *metric.aliases)}


def find_metric(name: str, loc: Loc = ()) -> Metric:
    """The metric with this name or alias."""
    if name not in _BY_ANY_NAME:
        raise InvalidInput(f"There is no metric {name[:60]!r}. Use one of: {', '.join(METRICS)}.", loc)
    return _BY_ANY_NAME[name]


def find_ranking_metric(name: str, loc: Loc = ()) -> Metric:
    """The metric with this name or alias, which must be one that says which of two models is better."""
    metric = find_metric(name, loc)
    if metric.direction is None:
        message = f"Neither a higher nor a lower {metric.name} is better in itself, so it ranks nothing."
        raise InvalidInput(f"{message} Name another metric here, and hold this one to limits in a gate.", loc)
    return metric


def tasks_of(name: str) -> list[str]:
    """The tasks that have a metric of this name."""
    return ["single_label"] * (name in _OF_ONE_LABEL) + ["multilabel"] * (name in MULTILABEL_METRICS)


def metrics_for(sample: AnySample, names: Iterable[str] | None = None) -> list[Metric]:
    """The metrics that this sample allows, out of all or of those named."""
    chosen: Sequence[Metric] = _ENTRIES if names is None else [find_metric(name) for name in names]
    if isinstance(sample, MultilabelSample):
        chosen = _MULTILABEL_ENTRIES if names is None else [MULTILABEL_METRICS.get(each.name, each) for each in chosen]
        return [explained(metric, sample) for metric in chosen if metric.applies_to(sample)]
    if not sample.has_scores:
        chosen = [ONE_POINT_AUC if metric.is_mann_whitney else metric for metric in chosen]
    return [if_known(metric, sample) for metric in chosen if metric.applies_to(sample)]


def measured_metrics(sample: AnySample) -> list[str]:
    """The names of the metrics whose inputs the sample has in full, which leaves out any that stands in for another."""
    if isinstance(sample, MultilabelSample):
        return [metric.name for metric in metrics_for(sample) if is_known(metric, sample)]
    return [metric.name for metric in metrics_for(sample) if metric is METRICS[metric.name]]


def levels_of(sample: AnySample, names: Iterable[str]) -> dict[str, float]:
    """The level of each of these metrics that is at a fixed operating point."""
    row = sample if isinstance(sample, Sample) else sample.take(np.arange(1)).of_label(0)
    return {name: METRICS[name].arguments(row)[0] for name in names if isinstance(METRICS[name].rule, AtLevel)}


def label_metrics_for(sample: MultilabelSample) -> list[Metric]:
    """The metrics that are reported for each label."""
    given = {metric.needs for metric in metrics_for(sample)}
    return [metric for metric in _PER_LABEL if metric.needs in given]


def class_metrics_for(sample: Sample) -> list[Metric]:
    """The metrics that are reported for each class against the rest."""
    return [
        metric
        for metric in _PER_CLASS
        if metric.applies_to(sample) and (metric.from_counts or sample.scores is not None)
    ]
