"""Weak slices among 20 features.

Sliceline is handed the features ready in five bins. Both go to two conditions, since at three it asks for 104 GiB.
"""

from functools import partial

import numpy as np
from sliceline import Slicefinder

ROWS, FEATURES = 200_000, 20
PLANTED = [{"feature": "x3", "low": 0.8}, {"feature": "x7", "high": 0.2}]


def measure(bench):
    (few, *_), (many, x, wrong) = _search(bench, ROWS // 10), _search(bench, ROWS)
    (smaller, _), (larger, _), (ours, run) = bench.in_turns(
        partial(few, 3), partial(many, 3), partial(many, 2), repeats=3
    )
    first = run["result"]["slices"][0]["conditions"]
    assert [{name: value for name, value in each.items() if value is not None} for each in first] == PLANTED
    bench.within(f"Weak slices of three conditions, {ROWS:,} rows", larger, f"{ROWS // 10:,} rows", smaller, at_most=13)

    finder = Slicefinder(alpha=0.95, k=5, max_l=2, min_sup=ROWS // 1000, verbose=False)
    theirs, _ = bench.seconds(partial(finder.fit, (5 * x).astype(int), wrong.astype(float)), repeats=1, warm=False)
    bench.faster(f"Weak slices of two conditions, {ROWS:,} rows of 20 features", ours, "Sliceline", theirs, at_least=15)
    named = [[(place, each) for place, each in enumerate(found) if each is not None] for found in finder.top_slices_]
    assert [(3, 4), (7, 0)] in named


def _search(bench, rows):
    """Returns a call that searches a stored evaluation to a depth, with that one's features and errors."""
    rng = np.random.default_rng(0)
    x, labels = rng.random((rows, FEATURES)), rng.integers(0, 2, rows)
    wrong = rng.random(rows) < np.where((x[:, 3] >= 0.8) & (x[:, 7] < 0.2), 0.25, 0.1)
    columns = {f"x{place}": each for place, each in enumerate(x.T)} | {"label": labels, "guess": labels ^ wrong}
    run = bench.api.run("evaluations", {"dataset": bench.upload(columns), "labels": "label", "predictions": "guess"})
    return lambda depth: bench.api.run("weak-slices", {"run": run["id"], "max_conditions": depth}), x, wrong
