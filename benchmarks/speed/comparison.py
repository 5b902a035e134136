"""A paired comparison of two runs against one evaluation of the same size."""

import numpy as np
from scipy.special import expit

ROWS = 100_000
METRICS = ["roc_auc", "accuracy", "f1", "log_loss", "average_precision"]


def measure(bench):
    rng = np.random.default_rng(0)
    labels = (rng.random(ROWS) < 0.3).astype(int)
    margins = 2 * labels - 1 + rng.standard_normal(ROWS)
    dataset = bench.upload({"y": labels, **{name: expit(margins + rng.normal(0, 0.5, ROWS)) for name in "ab"}})

    def evaluate(scores):
        return bench.api.run("evaluations", {"dataset": dataset, "labels": "y", "scores": scores})["id"]

    one, first = bench.seconds(lambda: evaluate("a"), repeats=7)
    body = {"runs": [first, evaluate("b")], "metrics": METRICS}
    both, run = bench.seconds(lambda: bench.api.run("comparisons", body), repeats=7)
    assert run["result"]["paired"]
    work = f"Paired comparison of two runs, {ROWS:,} rows, {len(METRICS)} metrics"
    bench.within(work, both, "one such evaluation", one, at_most=3)
