"""Classifiers whose true metrics are known exactly."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit, ndtr, ndtri

from errorbar.stats.data.sample import Sample

PREVALENCE = 0.3
COSTS = np.array([[0.0, 1.0], [10.0, 0.0]])
CORRELATION = 0.5
"""Between the noise of two models on one row."""


@dataclass(frozen=True)
class Rows:
    """Labels, and standard normal noise for each model, such as a run and its baseline."""

    labels: np.ndarray
    noise: np.ndarray

    @classmethod
    def draw(cls, n, rng, correlation=CORRELATION, models=2):
        own = rng.standard_normal((models, n))
        noise = np.sqrt(correlation) * rng.standard_normal(n) + np.sqrt(1 - correlation) * own
        return cls((rng.random(n) < PREVALENCE).astype(np.int8), noise)


def separation(auc):
    """The distance between two unit normals that gives this AUC."""
    return max(np.sqrt(2) * ndtri(auc), 0.0)


def model(kind, rate, rows, which=0):
    """A sample from one of three kinds of model.

    `labels` is right with probability `rate` in each class. `smooth` has calibrated binormal scores with AUC `rate`.
    `two_point` is `labels` with a probability of `rate` on each prediction: the hardest case for log loss, which is
    then all in the rare mistakes.
    """
    noise, common = rows.noise[which], {"classes": ("0", "1"), "labels": rows.labels, "positive": 1, "costs": COSTS}
    if kind == "smooth":
        return Sample(scores=expit(_logit(noise, rows.labels, rate)), **common)
    predictions = np.where(noise < ndtri(rate), rows.labels, 1 - rows.labels)
    if kind == "labels":
        return Sample(predictions=predictions, **common)
    return Sample(scores=np.where(predictions == 1, _stated(rate), 1 - _stated(rate)), **common)


def _stated(rate):
    """A calibrated model that knows nothing would give every row one score, and leave nothing to estimate."""
    return max(rate, 0.7)


def _logit(noise, labels, rate):
    return np.log(PREVALENCE / (1 - PREVALENCE)) + separation(_stated(rate)) * (
        noise + separation(rate) * (labels - 0.5)
    )


@cache
def truth(kind, metric, rate):
    p = PREVALENCE
    match metric:
        case "accuracy" | "recall" | "roc_auc":
            return rate
        case "f1":
            return 2 * p * rate / (2 * p * rate + 1 - rate)
        case "mean_cost":
            return (1 - rate) * (p * COSTS[1, 0] + (1 - p) * COSTS[0, 1])
        case "log_loss" if kind == "two_point":
            return -rate * np.log(_stated(rate)) - (1 - rate) * np.log(1 - _stated(rate))
        case "log_loss":
            nodes, weights = np.polynomial.hermite_e.hermegauss(120)
            positive, negative = np.logaddexp(0, -_logit(nodes, 1, rate)), np.logaddexp(0, _logit(nodes, 0, rate))
            return float(weights @ (p * positive + (1 - p) * negative) / weights.sum())
    raise ValueError(metric)


def binormal(n, auc, rng):
    """Raw scores: standard normal for the negatives, and shifted for the positives."""
    labels = (rng.random(n) < PREVALENCE).astype(np.int8)
    scores = rng.standard_normal(n) + separation(auc) * labels
    return Sample(classes=("0", "1"), labels=labels, scores=scores, score_type="raw", positive=1, costs=COSTS)


def at_threshold(metric, auc, threshold, p=PREVALENCE):
    """The true metric of `binormal` scores that are called positive from `threshold` up."""
    recall, fpr = ndtr(separation(auc) - threshold), ndtr(-threshold)
    tp, fp, fn = p * recall, (1 - p) * fpr, p * (1 - recall)
    return {
        "recall": recall,
        "specificity": 1 - fpr,
        "precision": tp / (tp + fp),
        "npv": (1 - p - fp) / (1 - tp - fp),
        "positive_rate": tp + fp,
        "lr_positive": recall / fpr,
        "lr_negative": (1 - recall) / (1 - fpr),
        "accuracy": 1 - fp - fn,
        "f1": 2 * tp / (2 * tp + fp + fn),
        "mean_cost": fn * COSTS[1, 0] + fp * COSTS[0, 1],
    }[metric]
