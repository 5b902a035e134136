"""Writes the files in this folder. Run it by hand, where CatBoost is installed: they came from version 1.2.10."""

import json
from pathlib import Path

import numpy as np
from catboost import CatBoostClassifier

HERE = Path(__file__).parent
rng = np.random.default_rng(0)
features = rng.normal(size=(12, 2)).round(2)
positive = features[:, 0] + rng.normal(scale=0.7, size=12) > 0
expected = {"features": features.tolist()}
for name, (low, high) in {"minus_one_and_one": (-1, 1), "one_and_two": (1, 2)}.items():
    model = CatBoostClassifier(iterations=3, depth=2, learning_rate=0.5, verbose=0, allow_writing_files=False)
    model.fit(features, np.where(positive, high, low))
    model.save_model(str(HERE / f"{name}.onnx"), format="onnx")
    expected[name] = {"predict": model.predict(features).tolist(), "proba": model.predict_proba(features).tolist()}
(HERE / "expected.json").write_text(json.dumps(expected) + "\n")
