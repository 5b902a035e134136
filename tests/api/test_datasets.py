import gzip
import hashlib

import pytest

from tests.servers import EXAMPLES

SAVED = "Ensaio\n\nrótulo;nota;região\nnão;0,1;NA\nnão;0,4;EU\nsim;0,35;NA\nsim;0,8;\n".encode("utf-16")


def post(api, data, name="data.csv", **options):
    return api.post("/v1/datasets", files={"file": (name, data)}, data=options)


def test_the_reply_describes_the_table_and_how_it_was_read(api):
    response = post(api, SAVED, "ensaio ç.csv")
    dataset = response.json()
    assert response.status_code == 201
    assert response.headers["location"] == f"/v1/datasets/{dataset['id']}"
    assert (dataset["name"], dataset["rows"], dataset["size"]) == ("ensaio ç.csv", 4, len(SAVED))
    assert dataset["sha256"] == hashlib.sha256(SAVED).hexdigest()
    assert [dataset[field] for field in ("encoding", "separator", "decimal", "header_row")] == ["utf-16", ";", ",", 3]
    assert dataset["columns"] == [
        {"name": "rótulo", "type": "text", "missing": 0},
        {"name": "nota", "type": "number", "missing": 0},
        {"name": "região", "type": "text", "missing": 1},
    ]


def test_a_run_reads_its_columns_and_outlives_it(api):
    dataset = api.upload(gzip.compress(SAVED))
    run = api.run("evaluations", {"dataset": dataset, "labels": "rótulo", "scores": "nota", "positive_label": "sim"})
    assert run["result"]["metrics"]["roc_auc"]["value"] == 3 / 4
    assert api.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert api.get(f"/v1/runs/{run['id']}/curves/roc").status_code == 200


def test_data_sets_are_listed_newest_first_fetched_and_deleted(api):
    older, newer = (post(api, (EXAMPLES / "iris.csv").read_bytes()).json() for _ in range(2))
    first = api.get("/v1/datasets", params={"limit": 1}).json()
    second = api.get("/v1/datasets", params={"limit": 1, "cursor": first["next_cursor"]}).json()
    assert first["items"] + second["items"] == [newer, older]
    assert api.delete(f"/v1/datasets/{older['id']}").status_code == 204
    assert api.get(f"/v1/datasets/{older['id']}").status_code == 404
    assert api.delete(f"/v1/datasets/{older['id']}").status_code == 404
    assert api.get(f"/v1/datasets/{newer['id']}").json() == newer


def test_options_come_as_form_fields_and_blank_ones_are_unset(api):
    dataset = post(api, b"a\t1,234\nb\t5\n", separator="tab", decimal=",", header_row="0", encoding="", sheet="").json()
    assert (dataset["separator"], dataset["decimal"], dataset["rows"]) == ("\t", ",", 2)


@pytest.mark.parametrize(
    ("data", "options", "field"),
    [
        (b"label;x\na;1,234\nb;12\n", {}, "decimal"),
        (b"a,b\nx,1\n", {"delimiter": ","}, "delimiter"),
        (b"a,b\nx,1\n", {"separator": "ab"}, "separator"),
        (b"a,b\nx,1\n", {"header_row": "-1"}, "header_row"),
        (b"", {}, "file"),
        (gzip.compress(b"a,a\nx,y\n"), {}, "file"),
    ],
)
def test_a_refusal_points_to_the_field(api, data, options, field):
    response = post(api, data, **options)
    assert response.status_code == 422
    assert response.json()["errors"][0]["loc"] == ["body", field]


@pytest.mark.parametrize("body", [{"content": b"a,b\n1,2\n"}, {"json": {"file": "x"}}, {"data": {"file": "iris.csv"}}])
def test_a_body_that_is_not_a_multipart_file_is_told_how_to_send_one(api, body):
    response = api.post("/v1/datasets", **body)
    assert response.status_code == 422
    assert "-F file=@" in response.json()["detail"]


def test_a_table_past_a_limit_is_refused_by_the_settings_name_and_not_stored(api):
    response = post(api, b"a," * 20_000 + b"a\n", name="too wide", separator=",")
    assert response.status_code == 413
    assert "ERRORBAR_MAX_COLUMNS" in response.json()["detail"]
    assert "too wide" not in [dataset["name"] for dataset in api.get("/v1/datasets").json()["items"]]


def test_a_joined_data_set_is_like_an_upload_and_outlives_its_sources(api):
    left = api.upload(b"id,score\n007,0.9\n7,0.2\n8,0.6\n9,0.7\n", "scores.csv")
    right = api.upload(b"id;label;score\n9;0;0,50\n10;1;0,10\n8;1;0,20\n7;0;0,30\n007;1;0,40\n", "labels.csv")
    response = api.post("/v1/datasets/join", json={"left": left, "right": right, "on": "id"})
    dataset = response.json()
    assert (response.status_code, response.headers["location"]) == (201, f"/v1/datasets/{dataset['id']}")
    assert (dataset["rows"], dataset["unmatched"]) == (4, {"left": 0, "right": 1})
    assert (dataset["name"], dataset["format"], dataset["file_type"]) == ("scores.csv + labels.csv", "parquet", "join")
    assert [column["name"] for column in dataset["columns"]] == ["id", "score_left", "label", "score_right"]
    assert [warning["code"] for warning in dataset["warnings"]] == ["rows_unmatched"]
    for source in left, right:
        api.delete(f"/v1/datasets/{source}").raise_for_status()
    assert api.get(response.headers["location"]).json() == dataset
    run = api.run("evaluations", {"dataset": dataset["id"], "labels": "label", "scores": "score_left"})
    assert run["result"]["metrics"]["roc_auc"]["value"] == 3 / 4


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({}, "on"),
        ({"on": None, "right_on": "id"}, "on"),
        ({"on": "y"}, "on"),
        ({"on": "id", "right_on": "case"}, "right_on"),
        ({"on": "id", "right": "gone"}, "right"),
        ({"on": "id", "suffixes": ["", ""]}, "suffixes"),
    ],
)
def test_a_refused_join_points_to_the_field(api, fields, field):
    dataset = api.upload(b"id,y\n1,a\n2,a\n")
    response = api.post("/v1/datasets/join", json={"left": dataset, "right": dataset, **fields})
    assert (response.status_code, response.json()["errors"][0]["loc"]) == (422, ["body", field])


def test_a_join_stays_in_the_project_of_its_sources_and_is_in_its_trail(holder):
    client = holder("editor", "join-a", "join-b")
    a, b = (post(client, b"id,y\n1,a\n2,b\n", project=project).json()["id"] for project in ("join-a", "join-b"))
    made = client.post("/v1/datasets/join", json={"left": b, "right": b, "on": None}).json()
    entry = client.get("/v1/audit", params={"project": "join-b"}).json()["items"][0]
    assert (made["project"], entry["action"], entry["target"]) == ("join-b", "dataset.create", made["id"])
    mixed = client.post("/v1/datasets/join", json={"left": a, "right": b, "on": "id", "project": "join-a"})
    assert (mixed.status_code, mixed.json()["errors"][0]["loc"]) == (422, ["body", "right"])
