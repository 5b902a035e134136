"""A multilabel report with all its intervals, beside scikit-learn's values alone."""

import numpy as np

from tests.stats.multilabel_samples import generate, of_scikit_learn

ROWS, LABELS = 100_000, 100


def measure(bench):
    sample = generate(ROWS, LABELS, rate=0.08, decimals=12)
    truth, scores = (np.ascontiguousarray(table.T) for table in (sample.labels.astype(np.int8), sample.scores))
    dataset = bench.upload({"labels": truth, "scores": scores})
    request = {"task": "multilabel", "dataset": dataset, "labels": "labels", "scores": "scores"}

    (ours, run), (peer, expected) = bench.in_turns(
        lambda: bench.api.run("evaluations", request), lambda: of_scikit_learn(truth, scores >= 0.5, scores), repeats=2
    )
    for name, value in expected.items():
        estimate = run["result"]["metrics"][name]
        np.testing.assert_allclose(estimate["value"], value, rtol=1e-9)
        assert estimate["low"] < estimate["high"], name
    work = f"Multilabel report with intervals, {ROWS:,} rows of {LABELS} labels"
    bench.faster(work, ours, "scikit-learn, values alone", peer, at_least=1)
