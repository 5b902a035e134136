"""Names for runs, so that a pipeline need not carry ids."""

from fastapi import APIRouter

from errorbar.api.dependencies import ServiceDep
from errorbar.api.problems import problems
from errorbar.errors import InvalidInput, NotFound
from errorbar.schemas.base import PathName
from errorbar.schemas.runs import Alias, AliasTarget, Page
from errorbar.store import aliases, runs

router = APIRouter(prefix="/v1/projects/{project}/aliases", tags=["Aliases"], responses=problems(404))


@router.get("")
def list_aliases(project: PathName, service: ServiceDep) -> Page[Alias]:
    return Page(items=aliases.in_project(service.database, project), next_cursor=None)


@router.put("/{name}", responses=problems(413))
def set_alias(project: PathName, name: PathName, target: AliasTarget, service: ServiceDep) -> Alias:
    """Make `project@name` stand for a run wherever a run's id does, or move it to another."""
    try:
        run = runs.get(service.database, target.run)
    except NotFound as error:
        raise InvalidInput(str(error), ("run",)) from None
    if run.status in ("failed", "cancelled"):
        raise InvalidInput(f"Run {run.id} has {run.status}, so it has no result to stand for.", ("run",))
    return aliases.put(service.database, project, name, run.id)


@router.get("/{name}")
def get_alias(project: PathName, name: PathName, service: ServiceDep) -> Alias:
    return aliases.get(service.database, project, name)


@router.delete("/{name}", status_code=204)
def delete_alias(project: PathName, name: PathName, service: ServiceDep) -> None:
    """The run stays."""
    aliases.remove(service.database, project, name)
