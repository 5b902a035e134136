"""The bootstrap of all metrics, beside peers that do a few. Their time is scaled up from fewer replicates."""

from itertools import count

import numpy as np
from rapidstats import Bootstrap

from benchmarks.speed.shared.classifiers import assert_same_values, binary, five_calls, multiclass

ROWS, REPLICATES, CLASSES = 100_000, 2000, 10
RAPIDSTATS_REPLICATES = 200


def measure(bench):
    work = f"{REPLICATES:,} bootstrap replicates of all metrics, {ROWS:,}"
    labels, scores = binary(ROWS)
    assert len(np.unique(scores)) == ROWS
    ours, result = _errorbar(bench, {"label": labels, "score": scores}, "score")
    assert_same_values(result, five_calls(labels, scores))
    peer = _scikit_learn(bench, labels, scores)
    bench.faster(f"{work} distinct scores", ours, "scikit-learn, five calls", peer, at_least=450)

    peer, intervals = bench.seconds(lambda: _rapidstats(labels, scores), repeats=1, warm=False)
    for name, (low, _, high) in intervals.items():
        # A 2.5% quantile of 200 replicates has a standard error of about a twentieth of the interval's width.
        ours_bounds = [result["metrics"][name]["low"], result["metrics"][name]["high"]]
        np.testing.assert_allclose(ours_bounds, [low, high], rtol=0, atol=(high - low) / 4, err_msg=name)
    peer *= REPLICATES / RAPIDSTATS_REPLICATES
    bench.faster(f"{work} distinct scores", ours, "rapidstats, four bootstraps", peer, at_least=50)

    labels, scores = multiclass(ROWS, CLASSES)
    columns = {f"p{code}": scores[:, code] for code in range(CLASSES)}
    ours, result = _errorbar(bench, {"label": labels, **columns}, dict(enumerate(columns)))
    figures = five_calls(labels, scores)
    del figures["average_precision"]  # errorbar gives it for a positive class only
    assert_same_values(result, figures)
    peer = _scikit_learn(bench, labels, scores)
    bench.faster(f"{work} rows of {CLASSES} classes", ours, "scikit-learn, five calls", peer, at_least=50)


def _errorbar(bench, columns, scores):
    request = {"dataset": bench.upload(columns), "labels": "label", "scores": scores}
    request["intervals"] = {"method": "bootstrap", "replicates": REPLICATES}
    seeds = count()
    return bench.seconds(lambda: bench.api.run("evaluations", request | {"seed": next(seeds)})["result"])


def _scikit_learn(bench, labels, scores):
    random = np.random.default_rng(0)

    def replicate():
        rows = random.integers(0, ROWS, ROWS)
        return five_calls(labels[rows], scores[rows])

    return REPLICATES * bench.seconds(replicate, repeats=5)[0]


def _rapidstats(labels, scores):
    """It has no log loss."""
    bootstrap = Bootstrap(RAPIDSTATS_REPLICATES, seed=0)
    return {
        "roc_auc": bootstrap.roc_auc(labels, scores),
        "average_precision": bootstrap.average_precision(labels, scores),
        "brier": bootstrap.brier_loss(labels, scores),
        "accuracy": bootstrap.confusion_matrix(labels, scores >= 0.5).acc,
    }
