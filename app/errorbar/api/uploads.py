"""From a multipart file to a stored data set or model, for the API and the upload form alike."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from anyio import to_thread
from fastapi import UploadFile

from errorbar.errors import InvalidInput
from errorbar.runs.resources.datasets import create_dataset
from errorbar.schemas.datasets import UploadOptions
from errorbar.service.scoped import ScopedService


async def store_upload(service: ScopedService, file: UploadFile, options: UploadOptions) -> str:
    """Store the file as a data set, and return its id."""
    name = options.name or file_name(file)
    fields = {field: getattr(options, field) for field in UploadOptions.model_fields}
    async with on_disk(file) as path:
        return await service.work(create_dataset, path, UploadOptions(**fields | {"name": name}))


def file_name(file: UploadFile) -> str | None:
    return "".join(filter(str.isprintable, file.filename or ""))[:200] or None


@asynccontextmanager
async def on_disk(file: UploadFile) -> AsyncIterator[Path]:
    """Give the file a path. A child process may do the reading, and cannot open the nameless file of the request."""
    with TemporaryDirectory(prefix="errorbar-") as folder:
        path = Path(folder) / "upload"
        await to_thread.run_sync(_copy, file.file, path)
        await file.close()
        yield path


def _copy(source: IO[bytes], path: Path) -> None:
    source.seek(0)
    with path.open("wb") as target:
        shutil.copyfileobj(source, target, 2**20)


def require_file(fields: object, noun: str, example: str) -> object:
    """Return the fields of a form, unless its `file` is absent or is text."""
    if not isinstance(fields, dict) or isinstance(fields.get("file", ""), str):
        raise InvalidInput(f"Send the {noun} as a multipart file, as `curl -F file=@{example}` does.", ("file",))
    return fields
