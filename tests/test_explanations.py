import pickle

import pytest

from errorbar.errors import InvalidInput
from errorbar.explanations import Remedy, RowList, Terms, explain, offer
from errorbar.notices import Notice, dump_notices, load_notices

ROWS = RowList((4, 9), "s")
DROP = 'Or set "missing": "drop".'
MESSAGE = explain(f"`scores` is missing in rows {ROWS}.", offer(DROP), offer("GET /v1/runs lists them."), rows=ROWS)


def test_a_message_keeps_its_data_between_processes_and_in_the_store():
    raised = str(pickle.loads(pickle.dumps(InvalidInput(MESSAGE))))
    (stored,) = load_notices(dump_notices([Notice("a", MESSAGE)]))
    remedies = Remedy(DROP, "missing", "drop"), Remedy("GET /v1/runs lists them.", None)
    for message in raised, stored.message:
        assert (message, message.remedies, message.rows) == (MESSAGE, remedies, ROWS)


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ('`scores.big cat` (column "p") is odd', '--scores (column "p") is odd'),
        ("as `model.classes_` does, set `score_type` to raw", "as `model.classes_` does, set --score-type to raw"),
        ('the class "`scores`" is in `scores`', 'the class "`scores`" is in --scores'),
        ('such as {"model": "a"}, or set "model": "a"', 'such as {"model": "a"}, or set --model to a'),
    ],
)
def test_fields_are_renamed_and_a_users_text_is_not(message, said):
    assert Terms({"scores": "--scores", "score_type": "--score-type", "model": "--model"}).say(message) == said


def test_the_api_gives_remedies_and_rows_as_data(api):
    body = {"labels": [0, 1, 1], "scores": [0.1, None, 0.8]}
    problem = api.refused("evaluations", body)
    (remedy,) = problem["remedies"]
    assert (remedy["field"], remedy["value"]) == ("missing", "drop")
    assert problem["detail"] == f"`scores` is missing in row 1, counting from 0. {remedy['text']}"
    warning = api.run("evaluations", body | {remedy["field"]: remedy["value"]})["warnings"][0]
    assert (warning["code"], warning["rows"]["numbers"]) == ("rows_dropped", [1])
