"""NannyML's default alerts on realised accuracy, beside ours on the same streams.

NannyML needs older libraries than errorbar, so `NANNYML_PYTHON` names a Python that has it, which runs this file.
"""

import json
import os
import subprocess
import sys

import numpy as np

ROWS, REFERENCE, YEAR, AFTER, TRIALS = 1000, 30, 365, 60, 20
RATES = (0.1, 0.11, 0.12)


def streams():
    """The errors in each window: of the reference, of a year on the limit, and after each of two changes."""
    rng = np.random.default_rng(6)
    sizes = zip((RATES[0], *RATES), (REFERENCE, YEAR, AFTER, AFTER), strict=True)
    return list(zip(*(rng.binomial(ROWS, rate, (TRIALS, size)).tolist() for rate, size in sizes), strict=True))


def _first(flags):
    return next((place + 1 for place, flag in enumerate(flags) if flag), None)


def ours(trial):
    from benchmarks.monitors.streams import hypothesis, watch
    from errorbar.stats.decisions.performance import EventCounts

    def first_alarm(errors, after=0):
        alarm = watch(
            ((None, EventCounts(each, ROWS), None) for each in errors), "error_rate", hypothesis("error_rate", 0.1)
        )
        return alarm and alarm.window + 1 - after

    _, year, *changed = trial
    return [first_alarm(year), *(first_alarm(year[:180] + each, 180) for each in changed)]


def theirs():
    """The first alert in each stream of each trial, or `None` without NannyML."""
    if not (python := os.environ.get("NANNYML_PYTHON")):
        return None
    # NannyML would report its use over the network.
    quiet = os.environ | {"NML_DISABLE_USAGE_LOGGING": "1"}
    done = subprocess.run([python, "-I", __file__], env=quiet, capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def _with_nannyml(trial):
    import nannyml
    import pandas as pd

    def table(errors):
        labels = np.arange(ROWS * len(errors)) % 2
        is_wrong = (np.arange(ROWS) < np.array(errors)[:, None]).ravel()
        return pd.DataFrame({"label": labels, "prediction": labels ^ is_wrong, "score": 0.25 + (labels ^ is_wrong) / 2})

    calculator = nannyml.PerformanceCalculator(
        ["accuracy"],
        y_true="label",
        y_pred="prediction",
        y_pred_proba="score",
        problem_type="classification_binary",
        chunk_size=ROWS,
    ).fit(table(trial[0]))
    found = calculator.calculate(table(np.concatenate(trial[1:]))).filter(period="analysis").to_df()["accuracy"]
    # An alert that accuracy is too high is not held against it.
    flags = (found["alert"] & (found["value"] < found["lower_threshold"])).tolist()
    return [_first(flags[:YEAR]), _first(flags[YEAR : YEAR + AFTER]), _first(flags[YEAR + AFTER :])]


if __name__ == "__main__":
    json.dump(list(map(_with_nannyml, streams())), sys.stdout)
