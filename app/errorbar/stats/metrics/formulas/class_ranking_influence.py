"""Each row's influence on the areas under the ROC curves of several classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from errorbar.stats.arrays import Floats
from errorbar.stats.data.placements import Placements, higher
from errorbar.stats.data.sample import Sample
from errorbar.stats.inference.critical_values import bessel
from errorbar.stats.inference.design import Moments


@dataclass(frozen=True, eq=False)
class ClassAreaInfluences:
    """Holds each row's influence on the two mean areas, and the moments of each class's own area."""

    one_vs_rest: Floats
    one_vs_one: Floats
    each: dict[int, Moments]
    """DeLong's moments of each class against the rest, for the classes with at least two units on both sides."""

    @classmethod
    def of(cls, sample: Sample, placements: Mapping[int, Placements]) -> Self:
        design, support, labels = sample.design, sample.support, sample.labels.astype(np.intp)
        rivals, divisors = max(len(placements) - 1, 1), np.where(support > 0, support, 1)
        of_class = 1 / support[labels]
        shares = of_class if design.mass is None else of_class * design.mass
        one_vs_rest, one_vs_one = np.zeros((2, design.entries))
        areas_against = np.zeros(len(support))
        each: dict[int, Moments] = {}
        for index, placed in placements.items() if len(placements) > 1 else ():
            influence, own = ClassInfluence(sample, index, placed), placed.own
            against_rest = influence.against_rest()
            one_vs_rest += against_rest
            # The areas of the pairs are taken off after the loop, once for all the rows of a class.
            pair_areas = influence.beaten / divisors
            areas_against += pair_areas
            of_own = one_vs_one[own] + (rivals - influence.rest_above(shares) - pair_areas.sum())
            one_vs_one += influence.is_beaten
            one_vs_one[own] = of_own
            is_own = np.equal(sample.labels, index)
            if min(sides := (design.units_among(is_own), design.units_among(~is_own))) > 1:
                against_rest *= bessel(sides[1])
                against_rest[own] *= bessel(sides[0]) / bessel(sides[1])
                each[index] = design.moments(against_rest)
        one_vs_one -= areas_against[labels]
        return cls(one_vs_rest / len(placements), one_vs_one * of_class / (rivals * len(placements)), each)


class ClassInfluence:
    """Holds DeLong's placement values of the rows in one class's column of scores."""

    def __init__(self, sample: Sample, index: int, placed: Placements) -> None:
        self._mass, self._own, self._size = sample.design.mass, placed.own, placed.size
        self._weight, self._rest = sample.support[index], np.delete(sample.support, index).sum()
        self._places = placed.places.astype(np.intp)
        self.is_beaten = (placed.own_above(self._mass) / self._weight).take(self._places)
        """For each row, the share of the class that scores higher, and half of the share that ties with it."""
        self.beaten = placed.beaten / self._weight
        """The weighted sum of `is_beaten` over each other class."""
        self.beaten[index] = 0
        self._own_places, self._places[self._own] = self._places[self._own], self._size

    def rest_above(self, mass: Floats | None) -> Floats:
        """For each row of the class, the mass of the other classes' rows above it, and half that level with it."""
        return higher(np.bincount(self._places, mass))[self._own_places]

    def against_rest(self) -> Floats:
        """Each row's influence on the class's area against the rest."""
        area = self.beaten.sum() / self._rest
        influence: Floats = self.is_beaten - area
        influence /= self._rest
        influence[self._own] = (1 - self.rest_above(self._mass) / self._rest - area) / self._weight
        return influence
