"""The OpenAPI document. Run as a module, this prints it for `make generate`."""

import json
import re

import pytest

from errorbar.api import generators
from errorbar.api.app import describe_app
from tests.servers import ROOT

SPEC = describe_app().openapi()
SCHEMAS = SPEC["components"]["schemas"]


def text():
    return json.dumps(SPEC, indent=1, ensure_ascii=False) + "\n"


def json_bodies():
    """Of the routes whose path holds no stored id."""
    for path, operations in SPEC["paths"].items():
        content = operations.get("post", {}).get("requestBody", {}).get("content", {})
        if "application/json" in content and "{" not in path:
            yield path, content["application/json"]


def test_the_committed_file_is_current():
    current = (ROOT / "openapi" / "openapi.json").read_text() == text()
    assert current, "run `make generate`"


def test_every_reference_leads_to_a_schema_with_a_plain_name():
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', text())) <= set(SCHEMAS)
    assert [name for name in SCHEMAS if "errorbar__" in name] == []


def test_every_fields_default_is_shown(monkeypatch):
    monkeypatch.setattr(generators, "adapt", lambda _: None)
    defaults = {
        (schema_name, name): field["default"]
        for schema_name, schema in describe_app().openapi()["components"]["schemas"].items()
        for name, field in schema.get("properties", {}).items()
        if field.get("default") is not None
    }
    assert defaults["KFoldMethod", "folds"] == 10
    for (schema_name, name), default in defaults.items():
        field = SCHEMAS[schema_name]["properties"][name]
        described = re.search(r"Default: `(.*)`\.$", field.get("description", ""))
        assert (json.loads(described[1]) if described else field["default"]) == default, (schema_name, name)


def test_a_request_gets_no_default_from_the_document():
    for path, body in json_bodies():
        fields = SCHEMAS[body["schema"]["$ref"].rpartition("/")[2]]["properties"]
        assert [name for name, field in fields.items() if "default" in field] == [], path


def test_swagger_ui_is_left_nothing_to_make_up():
    for path, operations in SPEC["paths"].items():
        for operation in operations.values():
            content = operation.get("requestBody", {}).get("content", {})
            assert "application/json" not in content or content["application/json"]["examples"], path
            if form := content.get("multipart/form-data"):
                fields = SCHEMAS[form["schema"]["$ref"].rpartition("/")[2]]["properties"]
                assert [name for name, field in fields.items() if field.get("example") not in ("", [])] == ["file"]


@pytest.fixture(scope="module")
def stored(api, listed_peer):
    """What a reader would put in place of each blank in the examples."""
    rows = {"dataset": api.upload(b"id,y,score\n1,0,0.1\n2,0,0.6\n3,1,0.4\n4,1,0.9\n"), "labels": "y"}
    run, other = (api.run("evaluations", rows | {"scores": "score"})["id"] for _ in range(2))
    blanks = {"OTHER_RUN_ID": other, "RUN_ID": run, "http://models.example": listed_peer.origin}
    return blanks | dict.fromkeys(("OTHER_DATASET_ID", "DATASET_ID"), rows["dataset"])


@pytest.mark.parametrize(
    ("path", "example"),
    [
        pytest.param(path, example["value"], id=f"{path} {title}")
        for path, body in json_bodies()
        for title, example in body.get("examples", {}).items()
    ],
)
def test_an_example_succeeds_once_its_ids_are_filled_in(api, keyed_server, stored, path, example):
    example = json.loads(re.sub("|".join(stored), lambda blank: stored[blank[0]], json.dumps(example)))
    if path == "/v1/keys":
        response = keyed_server.api.post(path, json=example)
    else:
        response = api.post(path, params={} if path.endswith(("/join", "/monitors")) else {"wait": 300}, json=example)
    assert response.status_code == 201, response.text
    assert "kind" not in response.json() or response.json()["status"] == "succeeded"


def test_the_docs_page_loads_nothing_from_elsewhere(api):
    sources = re.findall(r'(?:src|href)="([^"]+)"', api.get("/docs").text)
    assert len(sources) >= 2
    for source in sources:
        assert re.match("/[^/]", source)
        assert api.get(source).status_code == 200


if __name__ == "__main__":
    print(text(), end="")
