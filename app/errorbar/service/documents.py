"""Stored runs, resources and keys as the API shows them. The functions are for `Offloader.answer`."""

from dataclasses import replace

from pydantic import BaseModel

from errorbar.runs.context import Context
from errorbar.schemas.keys import Key
from errorbar.schemas.runs import UNFINISHED, Alias, Page, Paging, ResourceFilter, RunFilter, RunHead, RunPage
from errorbar.store import aliases, keys, listing, resources
from errorbar.store.resources import Model, ResourceType

_ALIAS_BYTES = 256


def run(context: Context, run_id: str) -> str:
    return context.run(run_id).to_json()


def run_as_seen(context: Context, head: RunHead) -> str:
    """Return the run in the state that `head` shows, although it may have ended since."""
    stored = context.run(head.id)
    return replace(stored, head=head, result=None if head.status in UNFINISHED else stored.result).to_json()


def page_of_runs(context: Context, wanted: RunFilter, counted: bool = False) -> RunPage:
    found = listing.page(context.database, wanted, context.require_child_for)
    if counted:
        found.total = listing.count(context.database, wanted.model_copy(update={"cursor": None}))
    return found


def resource(context: Context, type_: ResourceType, model: type[BaseModel], id_: str) -> BaseModel:
    return context.resource(type_, id_).read(model)


def page_of_resources(context: Context, type_: ResourceType, model: type[Model], wanted: ResourceFilter) -> Page[Model]:
    """Return one page of the resources of a type, newest first."""
    found = resources.newest(context.database, type_, wanted)
    shown = found[: wanted.limit]
    context.require_child_for_measured(lambda: resources.size(context.database, shown))
    items = [model.model_validate_json(document) for document in resources.documents(context.database, shown)]
    return Page(items=items, next_cursor=shown[-1] if len(found) > len(shown) else None)


def aliases_of(context: Context, project: str) -> Page[Alias]:
    context.require_child_for_measured(lambda: _ALIAS_BYTES * aliases.count(context.database, project))
    return Page(items=aliases.in_project(context.database, project), next_cursor=None)


def page_of_keys(context: Context, paging: Paging) -> Page[Key]:
    return keys.page(context.database, paging)
