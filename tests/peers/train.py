"""Run by a peer's own Python: trains models with its scikit-learn, and saves them as that peer serves them."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def for_mlflow(folder, plain, mixed, table):
    import mlflow.sklearn
    from mlflow.models import infer_signature

    numbers = table[["radius", "texture", "concavity"]].to_numpy()
    example = table[["radius", "gappy", "band"]]
    options = {"pip_requirements": [], "serialization_format": "cloudpickle"}
    mlflow.sklearn.save_model(plain, folder / "classes", signature=infer_signature(numbers), **options)
    signature = infer_signature(example)
    mlflow.sklearn.save_model(
        mixed, folder / "mixed", signature=signature, pyfunc_predict_fn="predict_proba", **options
    )


def for_mlserver(folder, plain, mixed, _):
    import joblib

    declared = [{"name": "measurements", "datatype": "FP32", "shape": [-1, 3]}]
    for name, estimator, inputs in (("plain", plain, []), ("declared", plain, declared), ("mixed", mixed, [])):
        (folder / name).mkdir()
        joblib.dump(estimator, folder / name / "model.joblib")
        settings = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel", "inputs": inputs}
        (folder / name / "model-settings.json").write_text(json.dumps(settings))


def main(peer, data, folder):
    table = pd.read_csv(data)
    labels, numbers = table["label"], table[["radius", "texture", "concavity"]].to_numpy()
    example = table[["radius", "gappy", "band"]]
    plain = make_pipeline(StandardScaler(), LogisticRegression()).fit(numbers, labels)
    encode = make_column_transformer((SimpleImputer(), ["radius", "gappy"]), (OneHotEncoder(), ["band"]))
    mixed = make_pipeline(encode, LogisticRegression(max_iter=1000)).fit(example, labels)
    {"mlflow": for_mlflow, "mlserver": for_mlserver}[peer](folder, plain, mixed, table)
    expected = {
        "accuracy": accuracy_score(labels, plain.predict(numbers)),
        "plain_auc": roc_auc_score(labels, plain.predict_proba(numbers)[:, 1]),
        "single_precision_auc": roc_auc_score(labels, plain.predict_proba(numbers.astype(np.float32))[:, 1]),
        "mixed_auc": roc_auc_score(labels, mixed.predict_proba(example)[:, 1]),
    }
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
