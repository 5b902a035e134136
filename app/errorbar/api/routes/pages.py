"""The pages that show runs."""

import json
from collections import Counter
from contextlib import suppress
from typing import Annotated, get_args

from fastapi import Query, Request, Response
from fastapi.responses import FileResponse

from errorbar.api.dependencies import RunId, ServiceDep
from errorbar.api.pages import FORM_WAIT, FormValuesDep, VisitDep, html_page, page, page_router, see_other
from errorbar.errors import Conflict, InvalidInput, NotFound
from errorbar.metric_titles import metric_in_sentence
from errorbar.runs.catalogue import all_kinds
from errorbar.runs.context import Context
from errorbar.schemas.base import PathName
from errorbar.schemas.problems import validate
from errorbar.schemas.runs import Page, RunFilter, RunSummary, Status
from errorbar.service import documents
from errorbar.service.scoped import ScopedService
from errorbar.stats.metrics.registry import METRICS
from errorbar.store import listing
from errorbar.web import history, reports, text
from errorbar.web.form import FormValues, errors_by_field
from errorbar.web.html import STATIC, PageContext, render

router = page_router()

_USUAL_COLUMNS = ("accuracy", "roc_auc", "mean_cost", "f1", "f1_macro", "subset_accuracy", "average_precision_macro")

_STATIC_FILES = frozenset(path.name for path in STATIC.iterdir())


@router.get("/static/{name}")
def static_file(name: str) -> Response:
    if name not in _STATIC_FILES:
        raise NotFound("There is no such file.")
    return FileResponse(STATIC / name)


def _filter(answers: FormValues) -> RunFilter:
    given = {name: [value for value in answers.every(name) if value] for name in RunFilter.model_fields}
    return validate(RunFilter, {n: v if n in ("tag", "metric") else v[0] for n, v in given.items() if v})


@router.get("/")
async def list_page(request: Request, answers: FormValuesDep, service: ServiceDep, visit: VisitDep) -> Response:
    origin = f"{request.url.scheme}://{request.url.netloc}"
    try:
        return html_page(await service.answer(_list, _filter(answers), answers, {}, visit, origin))
    except InvalidInput as error:
        errors = errors_by_field(error, ("project", "name", "tag", "metric"))
        return html_page(await service.answer(_list, None, answers, errors, visit, origin), 422)


def _list(
    context: Context,
    wanted: RunFilter | None,
    answers: FormValues,
    errors: dict[str, str],
    visit: PageContext,
    origin: str,
) -> str:
    runs = Page[RunSummary](items=[], next_cursor=None) if wanted is None else documents.page_of_runs(context, wanted)
    present = dict.fromkeys(name for run in runs.items for name in run.metrics)
    asked = [] if wanted is None else [name for name in listing.asked_metrics(wanted) if name in present]
    primary = [name for name, _ in Counter(run.primary_metric for run in runs.items).most_common() if name]
    usual = [name for name in _USUAL_COLUMNS if name in present]
    return render(
        "list.html",
        visit,
        runs=runs,
        answers=answers,
        filters={name: values for name in RunFilter.model_fields if any(values := answers.every(name))},
        errors=errors,
        columns=list(dict.fromkeys([*asked, *primary, *usual]))[:3],
        kinds={kind.name: text.words(kind.name) for kind in all_kinds()},
        statuses={status: text.words(status) for status in get_args(Status)},
        sorts={
            "-" * METRICS[name].higher_is_better + name: f"Best {metric_in_sentence(name)}"
            for name in (*listing.HEADLINE, *primary, *asked)
        },
        origin=origin,
    )


@router.get("/history")
async def history_page(
    service: ServiceDep, visit: VisitDep, project: Annotated[PathName | None, Query()] = None, metric: str | None = None
) -> Response:
    project = project or service.caller.project_for(None)
    return html_page(await service.answer(history.page, project, metric, visit))


@router.get("/runs/{id}")
async def run_page(run_id: RunId, service: ServiceDep, visit: VisitDep) -> Response:
    return html_page(await service.answer(reports.page, run_id, visit))


@router.post("/runs/{id}/cancel")
def cancel_from_page(run_id: RunId, service: ServiceDep, visit: VisitDep) -> Response:
    with suppress(Conflict):  # it ended first, as its page will say
        service.cancel(run_id)
    return see_other(visit.url(f"/runs/{run_id}"))


async def _comparison(service: ScopedService, answers: FormValues) -> str:
    runs = answers.every("run")
    if len(runs) < 2:
        raise InvalidInput("Tick at least two runs to compare.")
    first = await service.wait(runs[0], 0)
    pair_by = answers.one("pair_by") or "auto"
    body = json.dumps({"runs": runs, "project": first.project, "pair_by": pair_by}).encode()
    return (await service.submit("comparison", body, wait=FORM_WAIT)).id


@router.post("/compare")
async def compare_from_page(answers: FormValuesDep, service: ServiceDep, visit: VisitDep) -> Response:
    try:
        run_id = await _comparison(service, answers)
    except InvalidInput as error:
        return page("error.html", visit, error.status, title="These runs cannot be compared", message=str(error))
    return see_other(visit.url(f"/runs/{run_id}"))
