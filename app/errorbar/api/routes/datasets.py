"""Tables that are uploaded once and named in any number of runs."""

from typing import Annotated

from fastapi import APIRouter, File, Request, Response, UploadFile
from pydantic import model_validator

from errorbar.api.dependencies import PageQuery, ServiceDep
from errorbar.api.problems import problems
from errorbar.api.uploads import require_file, store_upload
from errorbar.schemas.datasets import Dataset, UploadOptions
from errorbar.schemas.runs import Page
from errorbar.store import resources

router = APIRouter(prefix="/v1/datasets", tags=["Data sets"])


class DatasetUpload(UploadOptions):
    """Only `file` is needed. Set another field to override what is inferred, or when a refusal asks for it."""

    file: UploadFile
    """CSV, TSV, Parquet, JSON Lines or xlsx, plain or gzipped."""

    @model_validator(mode="before")
    @classmethod
    def _has_a_file(cls, fields: object) -> object:
        return require_file(fields, "table", "data.csv")


@router.post("", status_code=201, responses=problems(413))
async def upload_dataset(
    upload: Annotated[DatasetUpload, File()], service: ServiceDep, request: Request, response: Response
) -> Dataset:
    """Store a table. The reply says how it was read; a run names it in `dataset`, and its columns by name."""
    dataset = await store_upload(service, upload.file, upload)
    response.headers["Location"] = request.url_for("get_dataset", id=dataset.id).path
    return dataset


@router.get("")
def list_datasets(paging: PageQuery, service: ServiceDep) -> Page[Dataset]:
    """Newest first."""
    return resources.page(service.database, "dataset", Dataset, paging.limit, paging.cursor)


@router.get("/{id}", responses=problems(404))
def get_dataset(id: str, service: ServiceDep) -> Dataset:
    return resources.get(service.database, "dataset", id).read(Dataset)


@router.delete("/{id}", status_code=204, responses=problems(404))
def delete_dataset(id: str, service: ServiceDep) -> None:
    """Runs that used it keep its rows until they are deleted too."""
    resources.remove(service.database, "dataset", id)
