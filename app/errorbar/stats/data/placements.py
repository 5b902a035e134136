"""Where the rows stand in each class's column of scores, relative to the rows of that class.

Only pairs with a row of the class matter, so the other rows are looked up among those and never sorted. The
distinct scores of the class's own rows are called its anchors.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from errorbar.stats.arrays import LONG, Floats, Ints
from errorbar.stats.data.sample import Sample
from errorbar.stats.data.sweep import distinct

_TILE_ROWS, _TILE_COLUMNS = 512, 16


@dataclass(frozen=True, eq=False)
class Placements:
    """Holds each row's place among one class's scores, from which DeLong's placement values follow."""

    own: Ints
    """The rows of the class."""
    places: Ints
    """Each row's place from the highest score down, which is odd on a score of the class and even between two."""
    size: int
    """The number of places."""
    beaten: Floats
    """The weight of the pairs that the class wins against each class, and half that of the tied ones."""

    def own_above(self, mass: Floats | None) -> Floats:
        """For each place, the weight of the class's rows that are higher, and half that of those in it."""
        return _own_above(self.places, self.own, self.size, mass)


def placements(sample: Sample) -> dict[int, Placements]:
    """Places the rows in the column of each class that has rows."""
    table, labels, mass = sample.class_scores, sample.labels.astype(np.intp), sample.design.mass
    find = _places_among
    if table.size >= LONG:
        from errorbar.stats.data.kernels import places_among as find
    by_class = np.split(np.argsort(sample.labels, kind="stable"), np.bincount(labels).cumsum())
    found = {}
    for index, (scores, own) in enumerate(zip(_columns(table), by_class, strict=False)):
        if len(own):
            anchors = distinct(scores[own])
            places, size = find(anchors, scores), 2 * len(anchors) + 1
            beaten = sample.sum_by(labels, len(sample.classes), _own_above(places, own, size, mass).take(places))
            found[index] = Placements(own, places.astype(np.min_scalar_type(-size)), size, beaten)
    return found


def higher(at_each: np.ndarray) -> Floats:
    """For each place, the weight in the places above it and half that in it."""
    above: Floats = at_each.cumsum() - at_each / 2
    return above


def _columns(table: Floats) -> Iterator[Floats]:
    """Yields each column in one piece. They are copied in tiles, so that each part of a row is fetched only once."""
    for first in range(0, table.shape[1], _TILE_COLUMNS):
        some = table[:, first : first + _TILE_COLUMNS].T
        columns = np.empty(some.shape)
        for start in range(0, len(table), _TILE_ROWS):
            columns[:, start : start + _TILE_ROWS] = some[:, start : start + _TILE_ROWS]
        yield from columns


def _own_above(places: Ints, own: Ints, size: int, mass: Floats | None) -> Floats:
    return higher(np.bincount(places[own], None if mass is None else mass[own], size))


def _places_among(anchors: Floats, scores: Floats) -> Ints:
    """The places of scores among some distinct and rising ones."""
    below = anchors.searchsorted(scores)
    places: Ints = 2 * (len(anchors) - below) - (anchors.take(below, mode="clip") == scores)
    return places
