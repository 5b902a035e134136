"""Multilabel samples for tests, and scikit-learn's values for them."""

import warnings

import numpy as np
from sklearn import metrics as sk

from errorbar.stats.data.multilabel import MultilabelSample


def generate(rows=120, labels=5, seed=0, *, weighted=False, grouped=False, decimals=2, rate=0.3):
    """Labels that go wrong together, since a row's noise is shared, with scores that tie."""
    rng = np.random.default_rng(seed)
    truth = rng.random((labels, rows)) < np.linspace(rate, rate / 3, labels)[:, None]
    noise = rng.normal(size=truth.shape) + rng.normal(size=rows)
    scores = (1 / (1 + np.exp(1.6 - 2.6 * truth - noise))).round(decimals)
    return MultilabelSample(
        classes=tuple(f"l{index}" for index in range(labels)),
        labels=truth,
        scores=scores,
        thresholds=np.linspace(0.4, 0.6, labels),
        weights=rng.uniform(0.2, 3, rows) if weighted else None,
        groups=rng.integers(rows // 3, size=rows) if grouped else None,
    )


def of_scikit_learn(truth, given, scores=None, weights=None):
    """Every multilabel metric, from tables with a line for each row."""
    common = {"sample_weight": weights}
    with warnings.catch_warnings(action="ignore"):
        found = {
            "subset_accuracy": sk.accuracy_score(truth, given, **common),
            "hamming_loss": sk.hamming_loss(truth, given, **common),
            "f1_samples": sk.f1_score(truth, given, average="samples", **common),
            "jaccard_samples": sk.jaccard_score(truth, given, average="samples", **common),
        }
        for average in ("micro", "macro", "weighted"):
            rates = sk.precision_recall_fscore_support(truth, given, average=average, **common)
            found |= {f"{name}_{average}": rates[place] for place, name in enumerate(("precision", "recall", "f1"))}
        for average in ("micro", "macro") if scores is not None else ():
            found[f"roc_auc_{average}"] = sk.roc_auc_score(truth, scores, average=average, **common)
            found[f"average_precision_{average}"] = sk.average_precision_score(truth, scores, average=average, **common)
    return found
