"""The client's ways to define a slice."""

from datetime import date

import numpy as np
import pandas as pd

from errorbar.schemas.conditions import Condition

FRAME = pd.DataFrame(
    {
        "y": [0, 1, 0, 1],
        "p": [0.2, 0.9, 0.6, 0.4],
        "dose": np.float32([0.6, 0.7, 0.7, 0.8]),
        "day": pd.to_datetime(["2024-02-28", "2024-03-01", None, "2024-03-09"]),
        "sex": list("mmfm"),
    }
)


def test_the_arrays_of_bins_and_crosses_reach_the_server(client, route):
    dose = {"column": FRAME.dose, "edges": np.array([-np.inf, 0.7, np.inf])}
    slices = {
        "day": {"column": FRAME.day, "edges": [date(2024, 3, 1)]},
        "both": {"cross": (FRAME.sex, dose)},
        "sex": FRAME.sex,
        "men": {"conditions": [Condition(feature="sex", values=["m"])]},
    }
    run = client.evaluate(labels=FRAME.y, scores=FRAME.p, slices=slices)
    sizes = {name: {value: each.n for value, each in values.items()} for name, values in run.result.slices.items()}
    assert sizes["day"] == {"before 2024-03-01": 1, "2024-03-01 or later": 2, "(missing)": 1}
    assert sizes["both"] == {"f and 0.7 or more": 1, "m and under 0.7": 1, "m and 0.7 or more": 2}
    assert sizes["men"] == {"inside": 3, "outside": 1}
    assert client.curve(run, "roc", slice="both=m and 0.7 or more")["threshold"] == [None, 0.9, 0.4]
