"""A training job that has errorbar-client and at most one library. It prints its figures as JSON.

`test_installs.py` runs it in such an environment, with the library's name as the argument.
"""

import importlib
import importlib.util
import json
import sys

from errorbar.client import Client

ROWS = 30_000


def columns(rows):
    """Scores are multiples of 1/128, which 32 bits hold exactly. Every hundredth is missing."""
    labels = [row % 3 == 0 for row in range(rows)]
    scores = [None if row % 100 == 7 else (row * 37 % 96 + 32 * label) / 128 for row, label in enumerate(labels)]
    return {"label": labels, "score": scores, "shop": ["007" if row % 2 else "7" for row in range(rows)]}


def table(library, cells):
    if library == "none":
        return cells
    module = importlib.import_module(library)
    if library == "numpy":
        return {name: module.array(each, "float32" if name == "score" else None) for name, each in cells.items()}
    if library == "pandas":
        return module.DataFrame(cells).astype({"score": "float32", "shop": "category"})
    if library == "polars":
        return module.DataFrame(cells).cast({"score": module.Float32, "shop": module.Categorical})
    score, shop = module.array(cells["score"], module.float32()), module.array(cells["shop"]).dictionary_encode()
    return module.table({**cells, "score": score, "shop": shop})


def score_lists(library, rows):
    """Each row has two scores, in 32 bits where the library has them. Only the first reaches a threshold of 0.7."""
    cells = [[0.7, 0.25]] * rows
    if library == "none":
        return cells
    module = importlib.import_module(library)
    if library == "numpy":
        return module.array(cells, "float32")
    if library == "pandas":
        return module.Series(list(score_lists("numpy", rows)))
    if library == "polars":
        return module.Series(cells, dtype=module.List(module.Float32))
    return module.array(cells, module.list_(module.float32()))


class AlwaysFalse:
    classes_ = (False, True)

    def fit(self, features, labels):
        pass

    def predict(self, features):
        return [False] * len(features)

    def predict_proba(self, features):
        return [[0.75, 0.25]] * len(features)


def main(library):
    figures = {}
    with Client() as client:
        for rows in (300, ROWS):
            data = table(library, columns(rows))
            run = client.evaluate(data["label"], scores=data["score"], slices={"shop": data["shop"]}, missing="drop")
            figures[str(rows)] = run.result.metrics["roc_auc"].value
            tags = {"task": "multilabel", "classes": ["a", "b"], "threshold": 0.7}
            tagged = client.evaluate([{"a"}, {"a", "b"}, {"a"}] * rows, scores=score_lists(library, 3 * rows), **tags)
            figures[f"exact in {rows}"] = tagged.result.metrics["subset_accuracy"].value
        figures["shops"] = sorted(run.result.slices["shop"])
        figures["shown"] = run._repr_html_()
        figures["types"] = [column.type for column in client.upload(data).columns]
        data = table(library, columns(300))
        resampled = client.resample_estimator(AlwaysFalse(), data["shop"], data["label"], method={"type": "kfold"})
        figures["accuracy"] = resampled.result.pooled_metrics["accuracy"].value
    heavy = ("numpy", "pandas", "polars", "pyarrow", "sklearn")
    print(json.dumps({**figures, "installed": [name for name in heavy if importlib.util.find_spec(name)]}))


if __name__ == "__main__":
    main(sys.argv[1])
