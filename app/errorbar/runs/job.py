"""A request together with its data: what `check`, `compute`, `combine` and every later reader of a run work from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar, cast

import polars as pl
from pydantic import BaseModel

from errorbar.errors import Conflict, InvalidInput, Loc, NotFound
from errorbar.limits import Limits
from errorbar.notices import Notice
from errorbar.runs import inline
from errorbar.runs.context import Context
from errorbar.schemas.base import DEFAULT_PROJECT, Cells, InProject, RunRequest, UsesDataset, inline_columns
from errorbar.store import blobs, run_copies, runs
from errorbar.store.resources import Resource, ResourceType
from errorbar.store.runs import StoredRun
from errorbar.tables.columns import Column
from errorbar.tables.stored import StoredTable
from errorbar.tables.unpacked import COLUMN_BYTES, column_bytes

RequestT = TypeVar("RequestT", bound=BaseModel, covariant=True)
Model = TypeVar("Model", bound=BaseModel)
Value = TypeVar("Value")

DATASET = "dataset"
"""The attachment that holds a data set's Parquet, on the data set and on each run that uses it."""
INLINE = "inline"


@dataclass(frozen=True)
class Job(Generic[RequestT]):
    context: Context
    request: RequestT
    """After `check` the request is read back from the store with its defaults filled in, so `model_fields_set` says
    nothing.
    """
    _stored: StoredRun | None = None
    _attachments: Mapping[str, blobs.Blob] | None = None
    _named: "dict[str, Job[Any]]" = field(default_factory=dict)
    _kept: dict[object, Any] = field(default_factory=dict)
    _table: StoredTable | None = None

    @staticmethod
    def load(context: Context, reference: str) -> "Job[Any]":
        """Return the run with this id or alias, in any state."""
        return Job._of(context, context.run(reference))

    @staticmethod
    def _of(context: Context, stored: StoredRun, attachments: Mapping[str, blobs.Blob] | None = None) -> "Job[Any]":
        request_type = context.kind_named(stored.kind).request_type
        return Job(context, request_type.model_validate_json(stored.request), stored, attachments)

    def with_table(self, table: StoredTable) -> Self:
        """Return the job with this table as its data set, where that has not been stored yet."""
        return replace(self, _table=table, _kept={})

    def with_request(self, request: Model) -> "Job[Model]":
        """Return a job that reads the same data by another request, whose arrays must be among this one's."""
        return Job(self.context, request, self._stored, self.attachments, _table=self.table)

    @property
    def limits(self) -> Limits:
        return self.context.settings.limits

    @property
    def stored(self) -> StoredRun:
        """Return the run's record, with its id, kind, name and status. There is none yet during `check`."""
        assert self._stored is not None
        return self._stored

    @property
    def is_new(self) -> bool:
        """Return whether the request is still being checked. Once stored it must stay readable, whatever the rules."""
        return self._stored is None

    def state(self, model: type[Model]) -> Model:
        """Return the state that `check` put in the run's plan, read as `model`."""
        assert self.stored.state is not None
        return model.model_validate_json(self.stored.state)

    def result(self, model: type[Model]) -> Model:
        self.require_result()
        return model.model_validate_json(cast("str", self.stored.result))

    def require_result(self) -> None:
        if self.stored.result is None:
            raise Conflict(f"Run {self.stored.id} has no result: its status is {self.stored.status}.")

    def once(self, prepare: "Callable[[Job[RequestT]], Value]") -> Value:
        """Return `prepare(job)`, and keep it for the run's other tasks in this process.

        Pass a module's function, not a lambda.
        """
        if prepare not in self._kept:
            self._kept[prepare] = prepare(self)
        return cast("Value", self._kept[prepare])

    def run(self, reference: str, loc: Loc) -> "Job[Any]":
        """Return the succeeded run that the request names at `loc`.

        An alias may move, so `check` puts `stored.id` in the plan's state, and later steps ask for that. They get
        every run that `check` asked for as it was then, even if it has since been deleted.
        """
        database = self.context.database
        if self._stored is not None and (copy := run_copies.find(database, self.attachments, reference)):
            return Job._of(self.context, *copy)
        try:
            stored = self.context.run(reference)
            other = Job._of(self.context, stored, runs.attachments_of(database, stored.id))
            other.require_result()
        except (NotFound, Conflict) as error:
            raise InvalidInput(str(error), loc) from None
        self._require_own(stored.head.project, loc)
        self._named[stored.id] = other
        return other

    def copies_of_named_runs(self) -> dict[str, bytes | str]:
        """Return the attachments that keep, for the later steps, each run that `run` has returned."""
        copies: dict[str, bytes | str] = {}
        for other in self._named.values():
            copies |= run_copies.as_attachments(other.stored, other.attachments)
        return copies

    def resource(self, type_: ResourceType, id_: str, loc: Loc) -> Resource:
        found = self.context.resource(type_, id_, loc)
        self._require_own(found.project, loc)
        return found

    def _require_own(self, project: str, loc: Loc) -> None:
        if self._stored is None and isinstance(self.request, RunRequest | InProject):
            self.context.caller.require_same_project(self.request.project or DEFAULT_PROJECT, project, loc)

    @cached_property
    def attachments(self) -> Mapping[str, blobs.Blob]:
        """Return the run's blobs by name. During `check` there is only the data set."""
        if self._attachments is not None:
            return self._attachments
        if self._stored is not None:
            return runs.attachments_of(self.context.database, self._stored.id)
        return {DATASET: self.dataset.attachments[DATASET]} if self.dataset else {}

    def attachment(self, name: str) -> bytes:
        return self.context.blob(self.attachments[name])

    @cached_property
    def dataset(self) -> Resource | None:
        """Return the data set's record, for `check` alone: a run outlives its data set, and keeps `table`."""
        if not isinstance(self.request, UsesDataset) or self.request.dataset is None:
            return None
        return self.resource("dataset", self.request.dataset, ("dataset",))

    @cached_property
    def table(self) -> StoredTable | None:
        """Return the request's data set, if it names one."""
        if self._table is not None or DATASET not in self.attachments:
            return self._table
        return self.context.table(self.attachments[DATASET])

    @property
    def join_warnings(self) -> list[Notice]:
        """Return the warning that the request's data set lost rows in a join, if it did."""
        return self.table.left_out.warnings if self.table else []

    @cached_property
    def inline(self) -> Mapping[Loc, pl.Series]:
        """Return the arrays that came in the request, by their place in it."""
        if self._stored is None:
            return {loc: inline.series_of(cells) for loc, cells in inline_columns(self.request)}
        return inline.unpack(self.attachment(INLINE)) if INLINE in self.attachments else {}

    def column(self, value: str | Cells, *loc: str | int) -> Column:
        """Return the column that the request gives at `loc`: `job.column(request.slices[name], "slices", name)`."""
        column = self._column(value, loc)
        # Each role makes its own copy, and a request may give one column any number of roles.
        self.context.require_child_for_measured(lambda: COLUMN_BYTES + column_bytes(column.values))
        return column

    def _column(self, value: str | Cells, loc: Loc) -> Column:
        if isinstance(value, Cells):
            return Column(self.inline[loc], loc, None)
        if self.table is None:
            raise InvalidInput(
                f"{value[:80]!r} reads as the name of a column, but the request has no `dataset`. "
                "Upload one to /v1/datasets and give its id, or send the values as an array.",
                loc,
            )
        return self.table.column(value, loc)
