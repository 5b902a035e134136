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
