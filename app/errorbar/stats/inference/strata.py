"""Rows that were drawn at random within strata, whose shares of the population are known or estimated."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errorbar.stats.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Strata:
    """The strata of a whole sample. A part of the sample keeps them all, since its size in each stratum is random."""

    codes: Ints
    weights: Floats
    """Each row's weight, scaled so that every stratum has its share of the total."""
    groups: Ints | None
    estimated_from: float
    """The effective size of the larger sample that gave the shares, which is infinite if they are known."""
    present: Ints
    """The rows of the whole sample that are in the part at hand."""
    is_simple: bool
    """Whether the shares are known, and the rows of each stratum are independent and weigh the same."""

    @classmethod
    def of(
        cls,
        codes: Ints,
        shares: Floats,
        *,
        weights: Floats | None = None,
        groups: Ints | None = None,
        estimated_from: float = math.inf,
    ) -> Self:
        """Raises `ValueError` unless the strata that have rows are exactly those that have a share."""
        is_simple = weights is None and groups is None and math.isinf(estimated_from)
        weights = np.ones(len(codes)) if weights is None else weights
        sampled = np.bincount(codes, weights, len(shares))
        if not np.array_equal(sampled > 0, shares > 0):
            raise ValueError("Every stratum with a share needs rows, and every stratum with rows needs a share.")
        scaled = weights * (shares[codes] / shares.sum()) * (sampled.sum() / sampled[codes])
        group_codes = None if groups is None else np.unique(groups, return_inverse=True)[1]
        return cls(codes, scaled, group_codes, estimated_from, np.arange(len(codes)), is_simple)

    @property
    def totals(self) -> Floats:
        """The weight of each stratum in the whole sample."""
        return np.bincount(self.codes, self.weights).astype(np.float64, copy=False)

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, present=self.present[rows])

    def are_just(self, kinds: Ints) -> bool:
        """Whether the rows at hand are the whole sample, and its strata are two kinds of row whose shares are known."""
        if len(kinds) != len(self.codes) or len(self.totals) != 2 or math.isfinite(self.estimated_from):
            return False
        return np.count_nonzero(self.codes[self.present] == kinds) in (0, len(kinds))

    def has_one_of(self, rows: Bools) -> bool:
        """Whether the marked rows at hand all lie in one stratum, so that the shares do not matter to them."""
        codes = self.codes[self.present[rows]]
        return bool(codes.min() == codes.max())

    def resampled_units(self) -> tuple[Ints, list[int]]:
        """Numbers the rows at hand stratum by stratum, leaving room for the absent ones, and gives the strata's sizes.

        The numbers follow from the order of the rows alone, so that two models of the same rows get the same resamples.
        """
        codes, sizes = self.codes[self.present], np.bincount(self.codes)
        found, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        in_turn = found[np.argsort(firsts)]
        starts = np.zeros_like(sizes)
        starts[in_turn] = sizes[in_turn].cumsum() - sizes[in_turn]
        starts[found] -= counts.cumsum() - counts
        return starts[codes] + np.argsort(np.argsort(codes, kind="stable")), sizes[in_turn].tolist()

    def on_whole(self, of_present: np.ndarray) -> Floats:
        """Spreads a value for each row at hand over the whole sample, with 0 for the absent rows."""
        whole = np.zeros(len(self.codes))
        whole[self.present] = of_present
        return whole

    def split(self, influence: Floats) -> tuple[Floats, float, float]:
        """Splits a figure's error into each row's part within its stratum, and the part that comes from the shares.

        The second is given as a variance and a third moment, which are 0 if the shares are known. This is Cochran's
        (1977, section 12.3) variance under double sampling. A stratum of one row cannot show how its rows vary, so that
        row's whole influence counts.
        """
        whole = self.on_whole(influence)
        rows, totals = np.bincount(self.codes), self.totals
        means = np.bincount(self.codes, whole * self.weights) / np.where(rows > 0, totals, 1)
        stretch = np.sqrt(rows / np.maximum(rows - 1, 1))
        deviations = whole - np.where(rows > 1, means, 0)[self.codes]
        # Where a stratum's rows are all alike, rounding must not pass for a variance that others can be divided by.
        deviations[np.abs(deviations) <= 1e-9 * np.abs(whole)] = 0
        within = self.weights * deviations * stretch[self.codes]
        shares = totals / totals.sum()
        between = (means - shares @ means) * totals.sum()
        size = self.estimated_from
        return within, float(shares @ between**2) / size, float(shares @ between**3) / size**2
