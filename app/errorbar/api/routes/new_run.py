"""The two steps of the form: a file, then its columns."""

import json
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, File, Response, UploadFile

from errorbar.api.access import reads_rows
from errorbar.api.dependencies import ServiceDep
from errorbar.api.pages import FORM_WAIT, FormValuesDep, VisitDep, html_page, page, page_router, see_other
from errorbar.api.uploads import store_upload
from errorbar.errors import ErrorbarError, InvalidInput
from errorbar.runs.context import Context
from errorbar.runs.resources.datasets import create_joined
from errorbar.schemas.datasets import UploadOptions
from errorbar.schemas.problems import validate
from errorbar.service import intake
from errorbar.service.scoped import ScopedService
from errorbar.store import resources
from errorbar.web import form, html
from errorbar.web.form import FormValues
from errorbar.web.html import PageContext

router = page_router()

_OPTIONS = ("separator", "decimal", "encoding", "header_row", "footer_rows", "sheet")
_JOINING = ("labels_file", "match", "on")
_OPTION_BYTES = 32


def _upload_page(visit: PageContext, answers: FormValues, errors: dict[str, str], status: int = 200) -> Response:
    projects = {name: name for name in visit.caller.projects or ()}
    fields = {"options": _OPTIONS, "joining": _JOINING}
    return page("upload.html", visit, status, **fields, projects=projects, answers=answers, errors=errors)


@router.get("/new")
def upload_form(answers: FormValuesDep, visit: VisitDep) -> Response:
    return _upload_page(visit, answers, {})


@router.post("/new")
async def upload_from_form(
    answers: FormValuesDep,
    service: ServiceDep,
    visit: VisitDep,
    file: Annotated[UploadFile | None, File()] = None,
    labels_file: Annotated[UploadFile | None, File()] = None,
    project: str = "",
) -> Response:
    project = answers.one("project") or project
    try:
        if file is None or not file.filename:
            raise InvalidInput("Choose a file.", ("file",))
        options = validate(UploadOptions, {"project": project, **{name: answers.one(name) for name in _OPTIONS}})
        dataset = await store_upload(service, file, options)
        if labels_file is not None and labels_file.filename:
            dataset = await _joined(service, dataset, labels_file, options.project, answers)
    except ErrorbarError as error:
        errors = form.errors_by_field(error, ("file", "project", *_OPTIONS, *_JOINING))
        return _upload_page(visit, answers, errors, error.status)
    return see_other(visit.url(f"/new/{dataset}", project=project))


async def _joined(
    service: ScopedService, outputs: str, file: UploadFile, project: str | None, answers: FormValues
) -> str:
    """Join an uploaded data set with a file of labels. Only the joined one is kept, since it has all that both had."""
    parts, on = [outputs], answers.one("on").strip() or None
    try:
        if (on is None) != (answers.one("match") == "position"):
            raise InvalidInput("Either name the column of ids, or match the rows by position.", ("on",))
        try:
            parts.append(await store_upload(service, file, UploadOptions(project=project)))
        except InvalidInput as error:
            raise InvalidInput(str(error), ("labels_file",)) from None
        body = {"left": parts[0], "right": parts[1], "on": on, "suffixes": ["_model", "_true"]}
        return await service.work(create_joined, json.dumps(body).encode())
    finally:
        for part in parts:
            await to_thread.run_sync(resources.remove, service.database, "dataset", part)


def _columns_page(
    context: Context, dataset: str, answers: FormValues, visit: PageContext, errors: dict[str, str]
) -> str:
    look = form.look(context, dataset, answers.one("labels"))
    by_class = look.classes if 2 < len(look.classes) <= form.MOST_CLASS_SCORES else ()
    # Each choice, and each class that may have scores, lists all the columns.
    listed = sum(len(name) + _OPTION_BYTES for _, name in look.columns) * (len(form.FIELDS) + len(by_class))
    context.require_child_for(listed + 2 * sum(map(len, look.classes)))
    return html.render("columns.html", visit, look=look, by_class=by_class, answers=answers, errors=errors)


@router.get("/new/{dataset}", dependencies=[Depends(reads_rows)])
async def columns_form(dataset: str, answers: FormValuesDep, service: ServiceDep, visit: VisitDep) -> Response:
    return html_page(await service.answer(_columns_page, dataset, answers, visit, {}))


def _accept(context: Context, dataset: str, answers: FormValues) -> intake.Submission:
    look = form.look(context, dataset, answers.one("labels"))
    # The body has a column's name wherever the form has its number.
    context.require_child_for(max(len(name) for _, name in look.columns) * len(answers.class_scores))
    return intake.accept(context, "evaluation", form.request_body(answers, look.dataset, look.classes), None)


@router.post("/new/{dataset}")
async def evaluate_from_form(dataset: str, answers: FormValuesDep, service: ServiceDep, visit: VisitDep) -> Response:
    try:
        run = await service.begin(await service.work(_accept, dataset, answers), wait=FORM_WAIT)
    except ErrorbarError as error:
        errors = form.errors_by_field(error, form.FIELDS)
        return html_page(await service.answer(_columns_page, dataset, answers, visit, errors), error.status)
    return see_other(visit.url(f"/runs/{run.id}"))
