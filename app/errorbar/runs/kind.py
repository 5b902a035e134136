"""What a kind of run has to provide: check a request, plan tasks, compute one, combine them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from numpy.typing import NDArray
from pydantic import BaseModel, JsonValue
from sqlalchemy import Connection

from errorbar.notices import Notice
from errorbar.runs.job import Job
from errorbar.schemas.base import Estimate, RunRequest
from errorbar.store.resources import NewResource

RequestT = TypeVar("RequestT", bound=RunRequest)

Part = Mapping[str, NDArray[Any]]
"""One task's output: named arrays of numbers or text, not of objects. It is stored until the run ends."""

Write = Callable[[Connection, str], BaseModel | None]
"""A kind's own change to the database, given the transaction that accepts a run and that run's id."""


@dataclass(frozen=True)
class Plan:
    """What `check` settled. It is committed with the run, before the caller gets an answer."""

    tasks: Sequence[JsonValue] = (None,)
    """One spec for each call of `compute`, such as a range of splits. Size them in seconds, not one per fold."""
    seconds: float = 0.0
    """A rough guess at all the work on one core, which decides between the small and the big slots."""
    state: BaseModel | None = None
    """Whatever later steps need and the request does not say; `Job.state` gives it back."""
    warnings: Sequence[Notice] = ()
    hashes: Mapping[str, str] = field(default_factory=dict)
    """These hashes go into the provenance, beside those of the data, which are added for every kind."""
    attachments: Mapping[str, bytes | str] = field(default_factory=dict)
    """Bytes to keep with the run, or the address of a blob that is already stored and must outlive its owner."""
    subject: str | None = None
    """The runs or models that this run is about, in a few words. They stand in for its name if it has none."""
    write: Write | None = None
    """This is committed with the run or not at all, and may refuse the run by raising. Whatever it returns is the
    run's state in place of `state`. It holds the database's write lock, so it must be quick.
    """


@dataclass(frozen=True)
class Outcome:
    """What `combine` found. All of it is committed at once, or none."""

    result: BaseModel | str
    """The result is a model or, if the kind has a quicker way to write it, its JSON."""
    warnings: Sequence[Notice] = ()
    """These warnings are added to those of the plan."""
    metrics: Mapping[str, Estimate] = field(default_factory=dict)
    """The list of runs can show, filter and sort by these metrics."""
    verdict: str | None = None
    """The conclusion in a few words, for the list of runs."""
    hashes: Mapping[str, str] = field(default_factory=dict)
    attachments: Mapping[str, bytes] = field(default_factory=dict)
    resources: Sequence[NewResource] = ()
    """These resources are stored beside the run and are independent of it, as a fitted tree is."""
    primary_metric: str | None = None
    """This one of the metrics leads the run's row in the list."""


class RunKind(ABC, Generic[RequestT]):
    """The base of every kind of run.

    A subclass's docstring describes its `POST` route, which is made from the attributes below.
    """

    name: ClassVar[str]
    """The kind's name is singular and in snake case: `learning_curve`."""
    collection: ClassVar[str]
    """The kind's route is this path under `/v1/`: `learning-curves`."""
    summary: ClassVar[str]
    request_type: type[RequestT]
    result_type: ClassVar[type[BaseModel]]
    examples: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """These example request bodies, by title, must each succeed once runs' ids replace `RUN_ID` and `OTHER_RUN_ID`."""

    @abstractmethod
    def check(self, job: Job[RequestT]) -> Plan:
        """Raise `InvalidInput` for all that can be seen to be wrong. The caller waits for this, so it fits nothing."""

    def compute(self, job: Job[RequestT], spec: JsonValue) -> Part:
        """Compute one task, in a worker's child process. It may run twice, and must give the same part each time.

        A kind with a single task can leave this alone and do all its work in `combine`.
        """
        return {}

    def warm_up(self) -> None:
        """Load what the kind's first run should not wait for. A new child process calls this while it is idle."""
        return

    @abstractmethod
    def combine(self, job: Job[RequestT], parts: Sequence[Part]) -> Outcome:
        """Make the result from the parts, which come in the order of `Plan.tasks`.

        This runs in a worker's child process.
        """
