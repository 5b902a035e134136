"""Reads the rows of a run in which each row has one class."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from errorbar.errors import InvalidInput
from errorbar.explanations import explain, offer
from errorbar.formatting import listed, shown
from errorbar.notices import Notice
from errorbar.runs.inputs.class_cells import class_cells, first_column
from errorbar.runs.inputs.costs import cost_matrix
from errorbar.runs.inputs.roles import KeptRows, RoleReader, check_class_count
from errorbar.runs.job import Job
from errorbar.schemas.base import Cells
from errorbar.schemas.rows import RowRoles
from errorbar.stats.arrays import Floats
from errorbar.stats.data.sample import Sample
from errorbar.tables import classes as encoding
from errorbar.tables.classes import Classes
from errorbar.tables.columns import MISSING, Categories, Codes
from errorbar.tables.unpacked import CELL_BYTES


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows(KeptRows):
    """The rows that count, with their classes."""

    classes: Classes
    labels: Codes
    positive: int | None
    costs: Floats | None

    def sample(self, **outputs: Any) -> Sample:
        """Return a `Sample` of these rows, given a model's outputs for them as its other fields."""
        return Sample(
            classes=self.classes.names,
            labels=self.labels,
            positive=self.positive,
            weights=self.weights,
            groups=None if self.groups is None else self.groups.codes,
            costs=self.costs,
            options=self.options,
            **outputs,
        )


class RowReader(RoleReader):
    """Reads a request's labels and settles which rows count.

    Read any further columns through it, since a gap in one may leave a row out; then call `finish`.
    """

    def __init__(self, job: Job[RowRoles], labels: str | Cells | Mapping[str, str | Cells]) -> None:
        super().__init__(job, first_column(job, labels, "labels"))
        remedy, ignored = "Labels are classes; check that this is the right column.", job.request.ignore_labels
        self._found = class_cells(self, labels, self.labels, remedy, ignored)
        if ignored:
            self.ignore(self.is_ignored(self._found))
        self.read_weights()
        self.require(self.labels, self._found.codes == MISSING)

    @property
    def label_names(self) -> tuple[str, ...]:
        """Return the classes of the labels in the rows that have not been left out so far."""
        return self.kept(self._found).names

    @contextmanager
    def doubts_explained(self) -> Iterator[None]:
        """Add to a refusal what looked odd about the labels, which may well be its cause."""
        try:
            yield
        except InvalidInput as error:
            doubts = [notice for notice in self.notices if notice.code == "lists_read_as_text"]
            doubts += encoding.marks_of_no_label(self.label_names, ()) if self.declared is None else []
            if not doubts or len(error.faults) > 1 or error.faults[0].loc != error.loc:
                raise
            raise InvalidInput(explain(str(error), doubts[0].message), error.loc) from None

    def settle(self) -> Categories:
        """Read the last columns whose gaps leave rows out, and give the labels of the rows that stay."""
        return self._settled

    @cached_property
    def _settled(self) -> Categories:
        _ = self.groups_and_ids
        labels = self.kept(self._found)
        if self.declared is not None:
            encoding.check_declared(self.declared, labels, self.labels)
        return labels

    def finish(self, other_classes: Iterable[str] = ()) -> Rows:
        """Settle the classes and return the rows that count. `other_classes` are those that a model's outputs name."""
        request, labels, other_classes = self._request, self._settled, tuple(other_classes)
        classes = self.declared or encoding.infer_classes(labels.names, other_classes)
        check_class_count(len(classes), ("labels",), self.limits)
        # Costs and counts have a cell for each pair of classes.
        self.job.context.require_child_for(CELL_BYTES * len(classes) ** 2)
        if self.declared is None:
            self.notices += encoding.similar_classes(classes) + encoding.marks_of_no_label(labels.names, other_classes)
            self.notices += encoding.joined_classes(classes)
        classes, positive = encoding.with_positive(classes, request.positive_label)
        if positive is not None and len(classes) > 2:
            message = f"There are {len(classes):,} classes: {listed(classes.names)}. The binary metrics set "
            self.notices.append(
                Notice("one_against_rest", f"{message}{shown(classes.names[positive])} against the rest.")
            )
        return Rows(
            **vars(self.kept_rows()),
            classes=classes,
            labels=classes.encode(labels, ("labels",)),
            positive=positive,
            costs=None if request.costs is None else cost_matrix(request.costs, classes),
        )


def binary_metrics_left_out(sample: Sample) -> list[Notice]:
    """Return the warning for two classes of which neither is known to be the positive one."""
    if sample.positive is not None or len(sample.classes) != 2:
        return []
    message = "Binary metrics such as precision, recall and ROC AUC are left out."
    remedy = offer(f"To get them, set `positive_label` to one of {listed(sample.classes)}.")
    return [Notice("no_positive_label", explain(message, remedy))]
