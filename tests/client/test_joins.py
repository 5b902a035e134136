import logging

import numpy as np
import pandas as pd
import pytest

from errorbar.client import ApiError, Client, ClientError

OUTPUTS = pd.DataFrame({"id": ["007", "7", "8", "9", "10"], "score": [0.1, 0.4, 0.35, 0.8, 0.5]})
LABELS = pd.DataFrame({"id": ["9", "8", "7", "007", "11", "12"], "label": [1, 1, 0, 0, 1, 1]})
"""In the four rows that both have, three of the four pairs of a positive and a negative are in order."""


def stored(client, project):
    return {item["id"] for item in client.request("GET", "/v1/datasets", params={"project": project}).json()["items"]}


def test_a_join_takes_any_two_sources_and_keeps_only_what_it_made(client, tmp_path, caplog):
    LABELS.to_csv(tmp_path / "labels.csv", index=False)
    left = client.upload(OUTPUTS, project="joins")
    joined = client.join(left.id, str(tmp_path / "labels.csv"), on="id")
    assert (joined.rows, joined.unmatched.left, joined.unmatched.right) == (4, 1, 2)
    assert "1 row of `left` and 2 rows of `right`" in caplog.text
    assert stored(client, "joins") == {left.id, joined.id}
    assert client.evaluate("label", scores="score", dataset=joined).result.metrics["roc_auc"].value == 3 / 4
    with pytest.raises(ApiError, match="by position"):
        client.join(left, LABELS, on=None)


def test_an_evaluation_takes_its_labels_from_another_table(keyed_server, caplog):
    key = keyed_server.api.new_key("editor", "labelled", "other")["key"]
    with Client(keyed_server.url, api_key=key) as client, caplog.at_level(logging.INFO, "errorbar"):
        run = client.evaluate(dataset=OUTPUTS, labels_file=LABELS, ids="id", project="labelled")
        assert stored(client, "labelled") == set()
    assert run.result.metrics["roc_auc"].value == 3 / 4
    assert "rows_unmatched" in [warning.code for warning in run.warnings]
    assert 'Took the scores from the column "score"' in caplog.text


def test_classes_may_be_an_array(client, tmp_path):
    np.save(tmp_path / "p.npy", [[0.8, 0.2], [0.1, 0.9]])
    run = client.evaluate(dataset=tmp_path / "p.npy", labels_file={"y": ["b", "a"]}, classes=np.array(["b", "a"]))
    assert run.result.metrics["log_loss"].value == pytest.approx(-np.log(0.8 * 0.9) / 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"dataset": OUTPUTS, "labels_file": LABELS}, 'Set `ids` to "id"'),
        ({"dataset": OUTPUTS, "labels_file": LABELS, "ids": OUTPUTS["id"]}, "`ids` names a column"),
        ({"dataset": OUTPUTS, "labels_file": LABELS, "ids": "id", "labels": [0, 1]}, "`labels` names a column"),
        ({"scores": OUTPUTS["score"], "labels_file": LABELS}, "joined to `dataset`"),
        ({"labels": [0, 1], "scores": [0, 1], "by_position": True}, "there is none"),
    ],
)
def test_what_leaves_the_join_open_is_refused(client, arguments, cause):
    with pytest.raises(ClientError, match=cause):
        client.evaluate(**arguments)
