"""Making a data set of an uploaded file, or of two others."""

import hashlib
from dataclasses import asdict
from functools import partial
from pathlib import Path

from errorbar.runs.context import Body, Context
from errorbar.runs.job import DATASET
from errorbar.schemas.datasets import Dataset, JoinedDataset, JoinRequest, JoinSources, Unmatched, UploadOptions
from errorbar.store import ids, resources
from errorbar.tables.files.contents import summarise
from errorbar.tables.files.layout import Layout, ReadOptions
from errorbar.tables.join import join
from errorbar.tables.stored import StoredTable, to_parquet
from errorbar.tables.unpacked import CELL_BYTES, COLUMN_BYTES

_PARSING_FACTOR = 4
"""A file counts as so many times its size, since its cells are first read as Python's objects."""
_LONGEST_NAME = 200


def create_dataset(context: Context, path: Path, options: UploadOptions) -> str:
    """Store the table in the file, and return the data set's id."""
    # The readers' libraries are slow to import, and a server should not wait for them to start.
    from errorbar.tables.files.reading import is_packed, read_file

    project, size = context.caller.project_for(options.project), path.stat().st_size
    context.require_child_for(_PARSING_FACTOR * size)
    with path.open("rb") as file:
        # A small packed file can still ask for any amount of memory, and only a child has a cap on that.
        if is_packed(file):
            context.require_child()
        reading = ReadOptions(**options.model_dump(exclude={"name", "project"}))
        table = read_file(file, reading, context.settings.limits, partial(_count_table, context))
        file.seek(0)
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    id_ = ids.new_id()
    dataset = Dataset(
        id=id_,
        project=project,
        name=options.name,
        created_at=ids.created_at(id_),
        sha256=sha256,
        size=size,
        rows=table.rows,
        columns=table.columns,
        format=table.layout.format,
        **asdict(table.layout),
    )
    resources.create(context.database, resources.NewResource.of("dataset", dataset, {DATASET: table.parquet}))
    return id_


def create_joined(context: Context, body: Body) -> str:
    """Store the join that the body asks for, with its own copy of the rows, and return the data set's id."""
    request = context.parse(JoinRequest, body)
    if request.project is not None:
        context.caller.require_project(request.project)
    sources = {side: context.resource("dataset", getattr(request, side), (side,)) for side in ("left", "right")}
    project = request.project or _shared_project(context, sources["left"].project, sources["right"].project)
    records = [source.read(Dataset) for source in sources.values()]
    for side, record in zip(sources, records, strict=True):
        context.caller.require_same_project(project, record.project, (side,))
        _count_table(context, record.rows, len(record.columns))
    # The cache of tables is passed by, since it would keep every column of both decoded.
    left, right = (StoredTable(context.blob(source.attachments[DATASET])) for source in sources.values())
    made = join(
        left, right, context.settings.limits, on=request.on, right_on=request.right_on, suffixes=request.suffixes
    )
    parquet = to_parquet(made.table, made.decimal_comma, made.left_out)
    id_, layout = ids.new_id(), Layout("join", warnings=tuple(made.warnings))
    dataset = JoinedDataset(
        id=id_,
        project=project,
        name=request.name or " + ".join(record.name or record.id for record in records)[:_LONGEST_NAME],
        created_at=ids.created_at(id_),
        sha256=hashlib.sha256(parquet).hexdigest(),
        size=len(parquet),
        rows=made.table.height,
        columns=summarise(made.table, made.decimal_comma),
        joined=JoinSources.model_validate(request),
        unmatched=Unmatched.model_validate(made.left_out),
        format=layout.format,
        **asdict(layout),
    )
    resources.create(context.database, resources.NewResource.of("dataset", dataset, {DATASET: parquet}))
    return id_


def _shared_project(context: Context, left: str, right: str) -> str:
    """Return the project of a join that names none."""
    return left if left == right else context.caller.project_for(None)


def _count_table(context: Context, rows: int, columns: int) -> None:
    context.require_child_for(columns * (COLUMN_BYTES + CELL_BYTES * rows))
