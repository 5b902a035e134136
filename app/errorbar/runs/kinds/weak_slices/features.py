"""Which columns a search for weak slices takes, and why it leaves out the others."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from errorbar.errors import InvalidInput
from errorbar.explanations import explain, offer
from errorbar.formatting import listed, shown
from errorbar.notices import Notice
from errorbar.runs.finished.finished_run import FinishedRun
from errorbar.runs.finished.searched_columns import SearchedColumns
from errorbar.runs.job import Job
from errorbar.runs.kinds.weak_slices.look_alikes import Outcomes, is_id
from errorbar.runs.kinds.weak_slices.readings import what_it_holds
from errorbar.schemas.resampling import ResamplingRequest
from errorbar.schemas.weak_slices import MAX_FEATURES, WeakSlicesRequest
from errorbar.tables.columns import texts
from errorbar.tables.saved_index import saved_indexes

_ROLES = {
    "labels": "labels",
    **dict.fromkeys(("predictions", "scores", "score_classes", "confidences"), "outputs"),
    "ids": "ids",
    "groups": "groups",
    "weights": "weights",
}
_HOW_TO_GIVE = explain(
    "Evaluate a data set that has the features beside the labels.",
    offer("Or send them as arrays in `features`, in the order of the run's rows."),
    offer("An uploaded table of those rows can be given as `dataset`."),
)


@dataclass(frozen=True, eq=False)
class FeatureChoice:
    job: Job[WeakSlicesRequest]
    run: FinishedRun
    baseline: FinishedRun | None

    @cached_property
    def columns(self) -> SearchedColumns:
        return SearchedColumns(self.job, self.run.job)

    @cached_property
    def offered(self) -> list[str]:
        """Return the request's features or else all the columns, without those that it excludes."""
        request = self.job.request
        if not self.columns.names:
            cause = f"There are no features to search, since {self.run.title} has no data set."
            raise InvalidInput(explain(cause, _HOW_TO_GIVE), ("features",))
        names = self._named("features") if isinstance(request.features, list) else self.columns.names
        excluded = set(self._named("exclude"))
        return [name for name in dict.fromkeys(names) if name not in excluded]

    @cached_property
    def categorical(self) -> set[str]:
        return set(self._named("categorical"))

    def check(self) -> None:
        """Refuse features that are too many, do not fit the run's rows, or leave nothing to search."""
        rows, wanted = self._input_rows, [name for name in self.offered if name not in self._by_role]
        if len(wanted) > MAX_FEATURES:
            cause = f"There are {len(wanted):,} columns to search, and the limit is {MAX_FEATURES:,}."
            raise InvalidInput(explain(cause, offer("Name fewer in `features`.")), ("features",))
        if (cells := len(wanted) * rows) > self.job.limits.max_cells:
            cause = f"The features have {cells:,} cells, and the limit is {self.job.limits.max_cells:,}."
            raise InvalidInput(f"{cause} Use fewer of them, or raise ERRORBAR_MAX_CELLS.", ("features",))
        self._require_the_same_rows()
        _ = self.categorical
        reasons = []
        for name in self.offered:
            if (reason := self.why_left_out(name)) is not None:
                reasons.append(f"{shown(name)}: {reason}")
            elif self.job.request.features is None:
                return
        if len(reasons) == len(self.offered):
            cause = f"No column is left to search. {' '.join(reasons[:8])}".strip()
            raise InvalidInput(explain(cause, _HOW_TO_GIVE), ("features",))

    def load(self) -> None:
        """Decode the offered columns in one pass, which is much faster than one by one."""
        if (table := self.columns.table) is not None:
            table.load([self.columns.in_table(name) or "" for name in self.offered if name not in self._by_role])

    def warnings(self, left_out: Iterable[str]) -> Iterator[Notice]:
        """Warn of the columns that were left out for what they look like, which is a guess."""
        if guessed := [name for name in left_out if name not in self._by_role]:
            cause = f"Columns that do not look like features were not searched: {listed(guessed)}."
            yield Notice("columns_left_out", explain(cause, offer("To search one, list it in `features`.")))

    def why_left_out(self, name: str) -> str | None:
        """Return the reason for not searching an offered column, if there is one."""
        if name in self._by_role:
            return self._by_role[name]
        column = self.columns(name)
        if len(column) != self._input_rows:
            message = (
                f"{column.title} has {len(column):,} values, but {self.run.title} was given {self._input_rows:,} rows."
            )
            raise InvalidInput(f"{message} Give every feature one value for each row, in the run's order.", column.loc)
        is_named = self.job.request.features is not None
        try:
            holds = what_it_holds(column)
        except InvalidInput:
            if is_named:
                raise
            return "Its cells are not plain numbers, dates or text."
        if column.head(100).values.n_unique() == 1 == column.values.n_unique():
            return "It is the same in every row."
        if is_named or name in self.categorical:
            return None
        in_table, table = self.columns.in_table(name), self.columns.table
        if is_id(name, column, holds) or (table is not None and in_table and saved_indexes(table, [in_table])):
            return "It looks like an id or a row number."
        return None if self._is_input(name) else self._outcomes.resemblance(name, column, holds)

    def _named(self, field: str) -> list[str]:
        return [
            self.columns.resolve(name, (field, place)) for place, name in enumerate(getattr(self.job.request, field))
        ]

    @property
    def _input_rows(self) -> int:
        rows = self.run.predictions.rows
        assert rows is not None
        return len(rows) if rows.keep is None else len(rows.keep)

    @cached_property
    def _outcomes(self) -> Outcomes:
        return Outcomes(self.run.predictions)

    @cached_property
    def _by_role(self) -> dict[str, str]:
        """Return the columns that the default leaves out for their role in either run, with the reasons."""
        table, found = self.columns.table, {}
        if table is None or self.job.request.features is not None:
            return {}
        for whose, run in (("baseline's", self.baseline), ("run's", self.run)):
            for role, name in _roles(run.job.request) if run else ():
                with suppress(InvalidInput):  # the other run's data set may have other columns
                    found[table.resolve(name, ())] = f"It holds the {whose} {role}."
        return found

    def _is_input(self, name: str) -> bool:
        """Return whether the run's own model was given the column, which makes it a feature whatever it looks like."""
        request = self.run.job.request
        if request.features is not None:
            return name in request.features
        return isinstance(request, ResamplingRequest) and request.model is not None and name not in request.exclude

    def _require_the_same_rows(self) -> None:
        """Refuse another data set whose ids show that its rows are not the run's, in the run's order."""
        table, ids = self.job.table, self.run.job.request.ids
        if table is None or not isinstance(ids, str):
            return
        own = self.run.job.column(ids, "ids")
        if own.name in table.names and not texts(own).equals(texts(table.column(own.name, ("dataset",)))):
            message = f"The data set does not have the ids of {self.run.title} in the same order."
            raise InvalidInput(f"{message} Join it to the run's data set, and evaluate the result.", ("dataset",))


def _roles(request: Any) -> Iterator[tuple[str, str]]:
    """Yield the role and the name of each column that a run's request gives one."""
    given = [(role, getattr(request, field, None)) for field, role in _ROLES.items()]
    for role, value in [*given, ("folds", getattr(getattr(request, "method", None), "fold", None))]:
        for name in value.values() if isinstance(value, Mapping) else [value]:
            if isinstance(name, str):
                yield role, name
