"""Areas under the ROC curve where each class has its own column of scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errorbar.stats.arrays import Floats
from errorbar.stats.sample import Sample
from errorbar.stats.sweep import running


@dataclass(frozen=True, eq=False)
class ClassAreas:
    """Classes run along the first axis, and replicates along a second if there is one."""

    each: Floats
    """Each class against the rest; NaN for one without rows."""
    paired: Floats
    """For each class, the mean of its areas against each other class that has rows."""

    @classmethod
    def of(cls, sample: Sample) -> Self:
        size = len(sample.classes)
        support = sample.sum_by(sample.labels, size)
        each, paired = np.full((2, size), np.nan)
        for index in np.flatnonzero(support):
            beaten = sample.sum_by(sample.labels, size, outranked_by(sample, int(index)))
            each[index], paired[index] = areas(beaten, support, int(index))
        return cls(each, paired)

    @property
    def one_vs_rest(self) -> Floats:
        return _mean_of_defined(self.each)

    @property
    def one_vs_one(self) -> Floats:
        """Hand and Till's (2001) M."""
        return _mean_of_defined(self.paired)


def outranked_by(sample: Sample, index: int) -> Floats:
    """For each row, the weight of class `index` that scores above it in that class's column, ties counting half."""
    column = np.ascontiguousarray(sample.class_scores[:, index])
    own = np.flatnonzero(sample.labels == index)
    return weight_below(-column[own], None if sample.mass is None else sample.mass[own], -column)


def weight_below(values: Floats, weights: Floats | None, queries: Floats) -> Floats:
    """The weight of the values under each query, and half that of those equal to it."""
    distinct, places = np.unique(values, return_inverse=True)
    sums = running(np.bincount(places, weights))
    under = np.searchsorted(distinct, queries)
    tied = distinct.take(under, mode="clip") == queries
    return (sums[under] + sums[under + tied]) / 2


def areas(beaten: Floats, support: Floats, index: int) -> tuple[Floats, Floats]:
    """One class's entries of `ClassAreas`, from the weight of the pairs that it wins against each class."""
    others = np.arange(len(support)) != index
    pairs = support[index] * support[others]
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.minimum(beaten[others].sum(0) / pairs.sum(0), 1), _mean_of_defined(beaten[others] / pairs)


def _mean_of_defined(values: Floats) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        mean: Floats = np.minimum(np.nansum(values, axis=0) / np.isfinite(values).sum(0), 1)
    return mean
