"""Imputing, one-hot encoding and scaling, learnt from the training rows alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errorbar.models.learners.precision import TREE_RESOLUTION, merges, spread_out
from errorbar.stats.arrays import Floats, Ints
from errorbar.tables.features import Features

MOST_CATEGORIES = 100
"""Only a feature's commonest categories get a column, so that a column of ids cannot square the matrix."""

_ABSENT = -1.0
"""A missing category has this code, and is a category of its own."""


def is_plain(features: Features) -> bool:
    """Return whether all features are numeric and complete, so that only scaling could change them."""
    return not any(features.categories) and not np.isnan(features.values).any()


@dataclass(frozen=True, eq=False)
class Encoding:
    """Turns features into a numeric matrix.

    Numeric features come first, in their order, then the indicators of each text feature.
    """

    numeric: Ints
    medians: Floats | None
    """These medians fill in missing numbers. They are `None` where the data has none missing."""
    standard: tuple[Floats, Floats] | None
    """These means and standard deviations standardise the numeric features."""
    indicated: tuple[tuple[int, Floats], ...]
    """Each text feature's column, and the codes that have an indicator. Any other code gives all zeros."""
    spread: tuple[tuple[int, Floats, Floats], ...] = ()
    """Each numeric feature that single precision would merge: its place, its distinct values and what they become."""

    @classmethod
    def fit(cls, features: Features, rows: Ints, *, scale: bool, impute: bool, full_rank: bool) -> Self:
        """Learn the encoding from `rows`.

        Two categories share one indicator. With `full_rank`, every feature goes without its first category's.
        """
        values = features.values[rows]
        numeric = np.flatnonzero([levels is None for levels in features.categories])
        numbers = values if len(numeric) == values.shape[1] else values[:, numeric]
        medians = None
        if impute:
            # A column that is empty in these rows says nothing, whatever fills it.
            medians = np.nanmedian(np.where(np.isnan(numbers).all(axis=0), 0.0, numbers), axis=0)
            numbers = np.where(np.isnan(numbers), medians, numbers)
        standard = None
        if scale:
            varies = (numbers != numbers[0]).any(axis=0)
            standard = numbers.mean(axis=0), np.where(varies, numbers.std(axis=0), 1.0)
        indicated = []
        for column in np.setdiff1d(np.arange(values.shape[1]), numeric):
            codes, counts = np.unique(np.nan_to_num(values[:, column], nan=_ABSENT), return_counts=True)
            codes = np.sort(codes[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]])
            indicated.append((int(column), codes[1:] if len(codes) == 2 or (full_rank and len(codes) > 1) else codes))
        return cls(numeric, medians, standard, tuple(indicated))

    def for_single_precision(self, features: Features, rows: Ints) -> Self:
        """Return the encoding with the values of `rows` kept apart in single precision, for scikit-learn's trees.

        Each feature keeps its order, which is all that a tree learns from.
        """
        numbers = self.apply(features, rows).T[: len(self.numeric)]
        merged = {place: np.unique(column) for place, column in enumerate(numbers) if merges(column, TREE_RESOLUTION)}
        return replace(self, spread=tuple((place, values, spread_out(values)) for place, values in merged.items()))

    def apply(self, features: Features, rows: Ints) -> Floats:
        values = features.values[rows]
        numbers = values[:, self.numeric] if self.indicated else values
        if self.medians is not None:
            numbers = np.where(np.isnan(numbers), self.medians, numbers)
        if self.standard is not None:
            numbers = (numbers - self.standard[0]) / self.standard[1]
        for place, distinct, spread in self.spread:
            numbers[:, place] = np.interp(numbers[:, place], distinct, spread)
        if not self.indicated:
            return numbers
        indicators = [np.nan_to_num(values[:, [column]], nan=_ABSENT) == codes for column, codes in self.indicated]
        return np.hstack([numbers, *indicators])
