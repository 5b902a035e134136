"""Run by a peer's own Python: trains models with its scikit-learn, and saves them as that peer serves them."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

NUMBERS, GAPPY = ["radius", "texture", "concavity"], ["radius", "gappy", "concavity"]
MIXED, CODED = ["radius", "gappy", "band"], ["radius", "postcode"]


def for_mlflow(folder, models, table):
    import mlflow.sklearn
    from mlflow.models import infer_signature

    numbers = table[NUMBERS].to_numpy()
    options = {"pip_requirements": [], "serialization_format": "cloudpickle"}
    mlflow.sklearn.save_model(models["plain"], folder / "classes", signature=infer_signature(numbers), **options)
    for name, features in (("mixed", MIXED), ("coded", CODED)):
        signature = infer_signature(table[features])
        mlflow.sklearn.save_model(
            models[name], folder / name, signature=signature, pyfunc_predict_fn="predict_proba", **options
        )


def for_mlserver(folder, models, _):
    import joblib

    declared = [{"name": "measurements", "datatype": "FP32", "shape": [-1, 3]}]
    for name, estimator in {**models, "declared": models["gappy"]}.items():
        (folder / name).mkdir()
        joblib.dump(estimator, folder / name / "model.joblib")
        inputs = declared if name == "declared" else []
        settings = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel", "inputs": inputs}
        (folder / name / "model-settings.json").write_text(json.dumps(settings))


def for_script(folder, models, _):
    import joblib

    joblib.dump(models, folder / "models.joblib")


def main(peer, data, folder):
    table = pd.read_csv(data, dtype={"postcode": str})
    labels = table["label"]
    mixed = make_column_transformer((SimpleImputer(), ["radius", "gappy"]), (OneHotEncoder(), ["band"]))
    coded = make_column_transformer(
        (StandardScaler(), ["radius"]), (OneHotEncoder(handle_unknown="ignore"), ["postcode"])
    )
    steps = {
        "plain": (StandardScaler(), table[NUMBERS].to_numpy()),
        "gappy": (SimpleImputer(), table[GAPPY].to_numpy()),
        "mixed": (mixed, table[MIXED]),
        "coded": (coded, table[CODED]),
        "words": (TfidfVectorizer(), table["band"]),
    }
    models, expected = {}, {}
    for name, (step, features) in steps.items():
        models[name] = make_pipeline(step, LogisticRegression(max_iter=1000)).fit(features, labels)
        expected[f"{name}_auc"] = roc_auc_score(labels, models[name].predict_proba(features)[:, 1])
    {"mlflow": for_mlflow, "mlserver": for_mlserver}.get(peer, for_script)(folder, models, table)
    single = table[GAPPY].to_numpy(np.float32)
    expected["single_precision_auc"] = roc_auc_score(labels, models["gappy"].predict_proba(single)[:, 1])
    expected["accuracy"] = accuracy_score(labels, models["plain"].predict(steps["plain"][1]))
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
