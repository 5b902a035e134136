"""The columns that a search for weak slices can reach, under the names that its conditions give them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from errorbar.errors import InvalidInput, Loc
from errorbar.formatting import listed, shown
from errorbar.runs.job import Job
from errorbar.schemas.base import Cells
from errorbar.schemas.weak_slices import WeakSlicesRequest
from errorbar.tables.columns import Column
from errorbar.tables.stored import StoredTable


class _Source(NamedTuple):
    job: Job[Any]
    value: str | Cells
    loc: Loc


@dataclass(frozen=True, eq=False)
class SearchedColumns:
    """These are the search's own arrays, if it has some. Otherwise they are the columns of its data set, or else those
    of the searched run's, with the arrays that this run was sent as features or slices.
    """

    search: Job[WeakSlicesRequest]
    run: Job[Any]

    @property
    def table(self) -> StoredTable | None:
        return self._with_table.table

    @property
    def names(self) -> list[str]:
        return list(self._sources)

    def in_table(self, name: str) -> str | None:
        """Return the table's own name for one of `names`, unless that is an array."""
        value = self._sources[name].value
        return self.table.resolve(value, ()) if isinstance(value, str) and self.table is not None else None

    def resolve(self, name: str, loc: Loc) -> str:
        """Return the one of `names` that the request means at `loc`."""
        if name in self._sources:
            return name
        if self.table is not None and (found := self.table.resolve(name, loc)) in self._sources:
            return found
        raise InvalidInput(f"There is no feature {shown(name)}. The features are {listed(self.names, 30)}.", loc)

    def __call__(self, name: str) -> Column:
        job, value, loc = self._sources[name]
        return job.column(value, *loc)

    @property
    def _with_table(self) -> Job[Any]:
        return self.run if self.search.request.dataset is None else self.search

    @cached_property
    def _sources(self) -> dict[str, _Source]:
        if isinstance(given := self.search.request.features, Mapping):
            return {
                name: _Source(self._with_table if isinstance(value, str) else self.search, value, ("features", name))
                for name, value in given.items()
            }
        sources = (
            {name: _Source(self._with_table, name, ("features",)) for name in self.table.names} if self.table else {}
        )
        for name, source in self._arrays_of_run() if self.search.request.dataset is None else ():
            if isinstance(source.value, str):
                sources.pop(source.value, None)
            sources.setdefault(name, source)
        return sources

    def _arrays_of_run(self) -> Iterator[tuple[str, _Source]]:
        for field in ("features", "slices"):
            given = getattr(self.run.request, field)
            for name, value in given.items() if isinstance(given, Mapping) else ():
                # The client sends a long array as a column that is named after its place in the request.
                if isinstance(value, Cells) or (isinstance(value, str) and value.startswith(f"{field}.{name} #")):
                    yield name, _Source(self.run, value, (field, name))
