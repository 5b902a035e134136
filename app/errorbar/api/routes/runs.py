"""Making runs of every kind, and reading, changing and deleting them."""

import inspect
import operator
from functools import reduce
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import Field, RootModel, create_model

from errorbar.api.dependencies import RawBody, RunId, ServiceDep
from errorbar.api.openapi import json_body
from errorbar.api.problems import problems
from errorbar.api.responses import respond
from errorbar.errors import InvalidQuery
from errorbar.runs.catalogue import all_kinds
from errorbar.runs.context import Body, Context
from errorbar.runs.kind import RunKind
from errorbar.schemas.base import ONE_LINE
from errorbar.schemas.runs import UNFINISHED, Run, RunChanges, RunPage, RunQuery
from errorbar.service import documents
from errorbar.store import runs

router = APIRouter(prefix="/v1")

Wait = Annotated[float, Query(ge=0, le=300, description="Seconds to hold the answer for the run to end.")]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        pattern=ONE_LINE,
        description="Repeating the request with the same key returns the first run.",
    ),
]


def _add_collection(kind: RunKind[Any]) -> type[Run]:
    """The kind's `POST` route. Returns the type of its runs."""
    fields: dict[str, Any] = {
        "kind": Literal[kind.name],
        "request": (kind.request_type, Field(description="With defaults filled in, and arrays shown as `[]`.")),
        "result": kind.result_type | None,
    }
    run_type = create_model(f"{kind.name.title().replace('_', '')}Run", __base__=Run, **fields)
    location = {"Location": {"description": "The run's path.", "schema": {"type": "string"}}}

    @router.post(
        f"/{kind.collection}",
        name=f"create_{kind.name}",
        summary=kind.summary,
        description=inspect.getdoc(kind),
        tags=["Compute"],
        status_code=201,
        responses={
            201: {"model": run_type, "description": "The run has ended.", "headers": location},
            202: {"model": run_type, "description": "The run is accepted, and still under way.", "headers": location},
            **problems(409, 413, 429, 507),
        },
        openapi_extra=json_body(kind.request_type, kind.examples),
    )
    async def create(
        request: Request, body: RawBody, service: ServiceDep, wait: Wait = 30, idempotency_key: IdempotencyKey = None
    ) -> Response:
        run = await service.submit(kind.name, body, idempotency_key, wait=wait)
        request.state.run_id = run.id
        path = f"{request.scope['root_path']}/v1/runs/{run.id}"
        answer = await service.answer(documents.run_as_seen, run)
        return respond(answer, 202 if run.status in UNFINISHED else 201, {"Location": path})

    return run_type


_RUN_TYPES: Any = reduce(operator.or_, [_add_collection(kind) for kind in all_kinds()])


class AnyRun(RootModel[_RUN_TYPES]):
    """A run of any kind; `kind` says which."""


# Generated clients know the answer by this name.
@router.get("/runs", tags=["Runs"], response_model=create_model("Page[RunSummary]", __base__=RunPage))
async def list_runs(wanted: Annotated[RunQuery, Query()], service: ServiceDep) -> Response:
    """Summaries, newest first unless `sort` says otherwise."""
    names = [kind.name for kind in all_kinds()]
    if wanted.kind is not None and wanted.kind not in names:
        raise InvalidQuery(f"{wanted.kind!r} is not a kind of run. They are {', '.join(names)}.", ("kind",))
    return respond(await service.answer(documents.page_of_runs, wanted, wanted.count))


@router.get("/runs/{id}", tags=["Runs"], response_model=AnyRun, responses=problems(404))
async def get_run(run_id: RunId, service: ServiceDep, wait: Wait = 0) -> Response:
    if wait:
        await service.wait(run_id, wait)
    return respond(await service.answer(documents.run, run_id))


_CHANGES: dict[str, dict[str, Any]] = {
    "A new name": {"name": "Renamed run"},
    "New tags in place of the old": {"tags": {"stage": "review"}},
}


def _change(context: Context, run_id: str, body: Body) -> None:
    runs.change(context.database, run_id, context.parse(RunChanges, body))


@router.patch(
    "/runs/{id}",
    tags=["Runs"],
    response_model=AnyRun,
    responses=problems(404, 413),
    openapi_extra=json_body(RunChanges, _CHANGES),
)
async def change_run(run_id: RunId, body: RawBody, service: ServiceDep) -> Response:
    """Rename or retag. The run's `request` keeps what was first sent."""
    await service.work(_change, run_id, body)
    return respond(await service.answer(documents.run, run_id))


@router.delete("/runs/{id}", tags=["Runs"], status_code=204, responses=problems(404))
def delete_run(run_id: RunId, service: ServiceDep) -> None:
    """Stops it if it is under way, and removes its aliases and any rows that nothing else uses."""
    service.delete(run_id)


@router.post("/runs/{id}/cancel", tags=["Runs"], response_model=AnyRun, responses=problems(404, 409))
async def cancel_run(run_id: RunId, service: ServiceDep) -> Response:
    """Kills the processes that are working on it. A run that has succeeded or failed is a 409."""
    await to_thread.run_sync(service.cancel, run_id)
    return respond(await service.answer(documents.run, run_id))
