"""The demo's monitor: three made-up weeks in service, from the real scores of two models."""

import csv
import random
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from errorbar.client import Client

NAME = "Deposits in service (simulated)"
STORY = (
    "The monitor's days are simulated: their rows are drawn from bank_validation.csv, and after ten days the "
    "regression's scores take the place of the forest's."
)

_DAYS, _ROWS_A_DAY, _DAY_OF_CHANGE, _DELAY_DAYS = 21, 1500, 10, 4
_LATE_SHARE = 0.03
"""This share of the labels comes after its window was judged."""
_RULES = [{"metric": "roc_auc", "not_worse_by": 0.01}, {"metric": "recall", "at_least": 0.3}]


def replay(client: "Client", project: str, baseline: str, rows_file: Path) -> dict[str, Any]:
    """Make the monitor, play the days up to yesterday into it, and return it. The same rows are drawn every time."""
    with rows_file.open(encoding="utf-8", newline="") as file:
        customers = list(csv.DictReader(file))
    fields = {"name": NAME, "project": project, "baseline": baseline, "rules": _RULES}
    made = client.request("POST", "/v1/monitors", json=fields | {"label_delay": f"{_DELAY_DAYS}d", "advance": "manual"})

    def post(route: str, rows: list[dict[str, Any]], **more: object) -> None:
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        client.request("POST", f"{path}/{route}", json=columns | more)

    path, chance = f"/v1/monitors/{made.json()['id']}", random.Random(0)
    today = datetime.now(timezone.utc).replace(hour=0, minute=0, second=0, microsecond=0)
    predictions, in_time, late, served = [], [], [], chance.choices(customers, k=_DAYS * _ROWS_A_DAY)
    for number, customer in enumerate(served):
        days = number / _ROWS_A_DAY
        score = float(customer["challenger" if days < _DAY_OF_CHANGE else "champion"])
        predictions.append({"ids": number, "times": (today + timedelta(days - _DAYS)).isoformat(), "scores": score})
        if days < _DAYS - _DELAY_DAYS:
            (late if chance.random() < _LATE_SHARE else in_time).append({"ids": number, "labels": customer["label"]})
    features = {name: [each[name] for each in served] for name in ("marital", "education")}
    post("predictions", predictions, features=features | {"age": [int(each["age"]) for each in served]})
    post("labels", in_time)
    while client.request("POST", f"{path}/advance?wait=20", json={"until": today.isoformat()}).status_code == 202:
        pass  # each request waits for the judging
    post("labels", late)
    found: dict[str, Any] = client.request("GET", path).json()
    return found
