"""The way from columns to weak slices: part the rows, search one part, and test on the other."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from errorbar.runs.kinds.weak_slices.readings import readings
from errorbar.schemas.conditions import Condition
from errorbar.schemas.weak_slices import WeakSlicesRequest
from errorbar.stats.arrays import Bools
from errorbar.stats.weak_slices.holdout import Finding, Judged, confirmed
from errorbar.tables.columns import Column
from errorbar.tables.conditions import meeting

MOST_SEARCHED_ROWS, MOST_SEARCHED_CELLS = 500_000, 50_000_000
"""Past either, the search takes less than half of the rows, and more are held out."""


class FoundSlice(NamedTuple):
    conditions: list[Condition]
    inside: Bools
    """Marks the rows of the input that meet the conditions."""
    figures: Finding


@dataclass(frozen=True, eq=False)
class Found:
    searched: Judged
    held_out: Judged
    tested: int
    slices: list[FoundSlice]


def find(
    request: WeakSlicesRequest, judged: Judged, columns: Mapping[str, Column], categorical: Collection[str] = ()
) -> Found:
    from errorbar.stats.weak_slices.search import candidates  # numba is slow to import

    searched, held_out = judged.halves(request.seed, min(MOST_SEARCHED_ROWS, MOST_SEARCHED_CELLS // len(columns)))
    ways = [
        reading
        for place, (name, column) in enumerate(columns.items())
        for reading in readings(name, place, column, searched.losses.rows, is_categorical=name in categorical)
    ]
    scores = candidates([each.binned for each in ways], searched.losses, request.max_conditions)
    described = [[ways[each.feature].condition(each.codes) for each in description] for description in scores]
    # From here on the conditions select the rows, as they will in any later run, and the bins play no part.
    marks = [meeting(each, columns.__getitem__) for each in described]
    held = confirmed(held_out, marks, list(scores.values()), request.confidence)
    return Found(searched, held_out, len(marks), [FoundSlice(described[at], marks[at], each) for at, each in held])
