"""The parts of the OpenAPI document that FastAPI cannot read off a route's signature."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Path
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from errorbar.api import generators
from errorbar.api.access import is_public
from errorbar.schemas.monitors import AlarmEvent
from errorbar.schemas.problems import Problem
from errorbar.schemas.runs import RunEvent

_REFERENCE = "#/components/schemas/{model}"
_described: set[type[BaseModel]] = {Problem, RunEvent, AlarmEvent}
_examples: dict[str, Mapping[str, Mapping[str, Any]]] = {}
"""The examples of each JSON body, by the name of its schema."""


def _json_content(model: type[BaseModel]) -> dict[str, Any]:
    _described.add(model)
    return {"schema": {"$ref": _REFERENCE.format(model=model.__name__)}}


def json_body(model: type[BaseModel], examples: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that parses its own body.

    Swagger UI shows the first example, and would make up random text without one. Each must work once real ids stand in
    place of its words that end in `_ID`.
    """
    _examples[model.__name__] = examples
    return {"requestBody": {"required": True, "content": {"application/json": _json_content(model)}}}


def shown_as(example: str) -> Any:
    """Return the annotation of a path parameter that Swagger UI fills in with this value."""
    return Path(openapi_examples={example: {"value": example}})


def _add_examples(content: dict[str, Any], schemas: dict[str, Any]) -> None:
    """Give a request's body its examples. They are added last, since FastAPI would drop the nulls in them.

    Each field that a form may leave out gets a blank one, so that Swagger UI makes up no value for it.
    """
    for media_type, media in content.items():
        name = media["schema"]["$ref"].rpartition("/")[2]
        if media_type == "application/json":
            media["examples"] = {title: {"summary": title, "value": value} for title, value in _examples[name].items()}
            continue
        for field in schemas[name]["properties"].keys() - schemas[name]["required"]:
            schema = schemas[name]["properties"][field]
            schema["example"] = [] if any("items" in each for each in schema.get("anyOf", [schema])) else ""


def _webhook(summary: str, event: type[BaseModel]) -> dict[str, Any]:
    body = {"content": {"application/json": _json_content(event)}}
    responses = {"2XX": {"description": "Delivered. Anything else but 410 is tried again."}}
    return {"post": {"summary": summary, "requestBody": body, "responses": responses}}


def install(app: FastAPI) -> None:
    generate = app.openapi

    def document() -> dict[str, Any]:
        if app.openapi_schema is not None:
            return app.openapi_schema
        spec = generate()
        components = spec["components"]
        models = sorted(_described, key=lambda model: model.__name__)
        _, extra = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
        components["schemas"] = dict(sorted({**extra["$defs"], **components["schemas"]}.items()))
        description = "Needed once ERRORBAR_API_KEYS is set."
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer", "description": description}}
        for path, operations in spec["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if is_public(path) else [{"key": []}, {}]
                _add_examples(operation.get("requestBody", {}).get("content", {}), components["schemas"])
        spec["webhooks"] = {
            "run-ended": _webhook("Sent to a request's `webhook` when its run ends", RunEvent),
            "monitor-alarm": _webhook("Sent to a monitor's `webhook` when a window raises an alarm", AlarmEvent),
        }
        generators.adapt(spec)
        return spec

    app.openapi = document  # type: ignore[method-assign]
