"""A monitor as its tests drive it, and made-up days of rows."""

from datetime import UTC, datetime, timedelta

import numpy as np

FIRST_DAY = datetime(2025, 3, 1, tzinfo=UTC)
ERRORS = {"metric": "error_rate", "at_most": 0.1}


def day(number, hours=0):
    return (FIRST_DAY + timedelta(days=number, hours=hours)).isoformat().replace("+00:00", "Z")


def scored(rows, seed, shift=1.5, prevalence=0.3):
    """Labels with calibrated probabilities, from two normal classes that lie `shift` apart."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(rows) < prevalence).astype(int)
    logits = shift * (rng.normal(size=rows) + shift * labels - shift / 2) + np.log(prevalence / (1 - prevalence))
    return labels, 1 / (1 + np.exp(-logits))


class Stream:
    def __init__(self, api, *rules, **fields):
        made = api.post("/v1/monitors", json={"advance": "manual", "rules": rules or [ERRORS], **fields})
        assert made.status_code == 201, made.text
        self.api, self.made = api, made.json()
        self.id, self.path = self.made["id"], f"/v1/monitors/{self.made['id']}"

    def send(self, route, **body):
        plain = {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in body.items()}
        return self.api.post(f"{self.path}/{route}", json=plain)

    def post(self, route, **body):
        answer = self.send(route, **body)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def refusal(self, route, status=422, **body):
        answer = self.send(route, **body)
        assert answer.status_code == status, answer.text
        return answer.json()["detail"]

    def fill(self, number, labels, **columns):
        """Post one day's rows, and the labels that are not `None`. Gives the ids."""
        ids = [f"{number}-{row:05}" for row in range(len(labels))]
        self.post("predictions", ids=ids, times=[day(number, 12)] * len(ids), **columns)
        known = {id_: label for id_, label in zip(ids, np.array(labels).tolist(), strict=True) if label is not None}
        if known:
            self.post("labels", ids=list(known), labels=list(known.values()))
        return ids

    def fill_with_errors(self, number, errors, rows=200, **columns):
        return self.fill(number, [1] * rows, predictions=[0] * errors + [1] * (rows - errors), **columns)

    def advance(self, days):
        return self.post("advance?wait=300", until=day(days))

    def get(self):
        return self.api.get(self.path).raise_for_status().json()

    def windows(self, **query):
        return self.api.get(f"{self.path}/windows", params=query).raise_for_status().json()["items"]

    def run_of(self, window):
        return self.api.get(f"/v1/runs/{window['run']}").raise_for_status().json()
