"""The parts of the OpenAPI document that FastAPI cannot read off a route's signature."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Path
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from errorbar.api import generators
from errorbar.api.access import is_public
from errorbar.schemas.problems import Problem
from errorbar.schemas.runs import RunEvent

_REFERENCE = "#/components/schemas/{model}"
_described: set[type[BaseModel]] = {Problem, RunEvent}


def _json_content(model: type[BaseModel]) -> dict[str, Any]:
    _described.add(model)
    return {"schema": {"$ref": _REFERENCE.format(model=model.__name__)}}


def json_body(model: type[BaseModel], examples: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that parses its own body.

    Swagger UI shows the first example, and would make up random text without one. Each must work once real ids stand in
    place of its words that end in `_ID`.
    """
    shown = {title: {"summary": title, "value": value} for title, value in examples.items()}
    content = _json_content(model) | {"examples": shown}
    return {"requestBody": {"required": True, "content": {"application/json": content}}}


def shown_as(example: str) -> Any:
    """Return the annotation of a path parameter that Swagger UI fills in with this value."""
    return Path(openapi_examples={example: {"value": example}})


def _leave_form_fields_blank(spec: dict[str, Any]) -> None:
    """Give each form field that may be left out a blank example, so that Swagger UI makes up no value for it."""
    for operations in spec["paths"].values():
        for operation in operations.values():
            if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
                schema = spec["components"]["schemas"][form["schema"]["$ref"].rpartition("/")[2]]
                for name in schema["properties"].keys() - schema["required"]:
                    field = schema["properties"][name]
                    field["example"] = [] if any("items" in each for each in field.get("anyOf", [field])) else ""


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
        spec["webhooks"] = {
            "run-ended": {
                "post": {
                    "summary": "Sent to a request's `webhook` when its run ends",
                    "requestBody": {"content": {"application/json": _json_content(RunEvent)}},
                    "responses": {"2XX": {"description": "Delivered. Anything else but 410 is tried again."}},
                }
            }
        }
        generators.adapt(spec)
        _leave_form_fields_blank(spec)
        return spec

    app.openapi = document  # type: ignore[method-assign]
