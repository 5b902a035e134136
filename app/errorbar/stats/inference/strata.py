"""Rows that were drawn at random within strata, whose shares of the population are known or estimated."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from errorbar.stats.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class EstimatedShares:
    """How the units of a larger sample, which gave the strata's shares, lie in the strata."""

    rows: int
    """The number of rows in the larger sample, with those that have no label."""
    of_labelled: "csr_array"
    """The weight in each stratum of each unit that has a label."""
    products: "csr_array"
    """The sum, over the units without a label, of the product of a unit's weights in two strata."""
    powers: Floats
    """Each stratum's sum of squared weights, and in a second line that of the cubes in units without a label."""
    unseen_weights: Floats
    """The weight that a row of each stratum could have had if it had been labelled."""

    @classmethod
    def of(cls, codes: Ints, is_labelled: Bools, weights: Floats, units: Ints, unseen_weights: Floats) -> Self:
        from scipy.sparse import csr_array

        by_unit, has_label = csr_array((weights, (units, codes))), np.bincount(units, is_labelled) > 0
        others = by_unit[np.flatnonzero(~has_label)]
        powers = np.array(
            [np.bincount(codes, weights**2), np.bincount(codes, weights**3 * ~has_label[units])], np.float64
        )
        return cls(len(codes), by_unit[np.flatnonzero(has_label)], (others.T @ others).tocsr(), powers, unseen_weights)


@dataclass(frozen=True, eq=False)
class Strata:
    """The strata of a whole sample. A part of the sample keeps them all, since its size in each stratum is random."""

    codes: Ints
    weights: Floats
    """Each row's weight, scaled so that every stratum has its share of the total."""
    groups: Ints | None
    sizes: Ints
    """The number of independent draws in each stratum."""
    present: Ints
    """The rows of the whole sample that are in the part at hand."""
    is_simple: bool = False
    """Whether the shares are known, and the rows of each stratum are independent and weigh the same."""
    estimated: EstimatedShares | None = None
    """Where the shares come from, unless they are known."""
    taken_from: "Strata | None" = None
    """The strata of the whole sample, if this is a part. All its parts share what it has added up."""

    @classmethod
    def of(cls, codes: Ints, shares: Floats, *, weights: Floats | None = None, groups: Ints | None = None) -> Self:
        """Raises `ValueError` unless the strata that have rows are exactly those that have a share."""
        is_simple = weights is None and groups is None
        weights = np.ones(len(codes)) if weights is None else weights
        sampled = np.bincount(codes, weights, len(shares))
        if not np.array_equal(sampled > 0, shares > 0):
            raise ValueError("Every stratum with a share needs rows, and every stratum with rows needs a share.")
        scaled = weights * (shares[codes] / shares.sum()) * (sampled.sum() / sampled[codes])
        group_codes = None if groups is None else np.unique(groups, return_inverse=True)[1]
        return cls(codes, scaled, group_codes, np.bincount(codes), np.arange(len(codes)), is_simple)

    @classmethod
    @np.errstate(invalid="ignore")
    def of_two_phases(
        cls, codes: Ints, is_labelled: Bools, rates: Floats, sizes: Ints, weights: Floats | None, groups: Ints | None
    ) -> Self:
        """The strata of the labelled ones among some rows, which had these chances of a label.

        The weights add up to those of all the rows. `groups` are numbered from 0 without gaps.
        """
        weights, own = np.ones(len(codes)) if weights is None else weights, codes[is_labelled]
        totals, drawn = np.bincount(codes, weights).astype(np.float64, copy=False), weights / rates
        found = cls.of(own, totals, weights=drawn[is_labelled], groups=None if groups is None else groups[is_labelled])
        scaled = found.weights * (totals.sum() / found.weights.sum())
        # The labels may lack a stratum's most thinly labelled rows, which all the rows show to be there.
        rarity = rates.min() / rates
        lacking = _heavy(codes, rarity, rates) / _heavy(own, rarity[is_labelled], 1.0)
        unseen = np.fmin(_heavy(own, scaled / scaled.max(), 1.0) * scaled.max() * np.fmax(lacking, 1), totals)
        shares = EstimatedShares.of(
            codes, is_labelled, weights, np.arange(len(codes)) if groups is None else groups, unseen
        )
        return replace(found, weights=scaled, sizes=sizes, is_simple=False, estimated=shares)

    @cached_property
    def totals(self) -> Floats:
        """The weight of each stratum in the whole sample."""
        if self.taken_from is not None:
            return self.taken_from.totals
        return np.bincount(self.codes, self.weights).astype(np.float64, copy=False)

    @cached_property
    def _powers(self) -> Floats:
        """The number of the rows at hand in each stratum, and the sums of their weights' squares and cubes."""
        codes, weights = self._at_hand
        return np.array([np.bincount(codes, weights**power, len(self.totals)) for power in (0, 2, 3)], np.float64)

    @cached_property
    def _at_hand(self) -> tuple[Ints, Floats]:
        if self.taken_from is None:
            return self.codes, self.weights
        return self.codes[self.present], self.weights[self.present]

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, present=self.present[rows], taken_from=self.taken_from or self)

    def are_just(self, kinds: Ints) -> bool:
        """Whether the rows at hand are the whole sample, and its strata are two kinds of row whose shares are known."""
        if len(kinds) != len(self.codes) or len(self.totals) != 2 or self.estimated is not None:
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

    def split(self, influence: Floats) -> tuple[Floats, Floats]:
        """Splits the influences into what each row of the whole sample adds within its stratum, and the strata's means.

        A stratum of one draw cannot show how its rows vary, so there the whole influence counts.
        """
        return self._split(self.on_whole(influence), self.codes, self.weights)

    def sums_within(self, influence: Floats) -> tuple[float, float]:
        """The sums of the squares and of the cubes of what `split` gives, from the rows at hand alone.

        The absent rows of a stratum all lie equally far from its mean, so only the sums of their weights are needed.
        """
        effects, means = self._split(influence, *self._at_hand)
        absent = (self.taken_from or self)._powers - self._powers
        of_absent = -means * self._stretches * (self.sizes > 1) * (absent[0] > 0)
        squares = effects * effects
        variance = squares.sum() + of_absent**2 @ absent[1].clip(0)
        return float(variance), float(squares @ effects + of_absent**3 @ absent[2])

    def _split(self, influence: Floats, codes: Ints, weights: Floats) -> tuple[Floats, Floats]:
        sizes = self.sizes
        means = np.bincount(codes, influence * weights, len(sizes)) / np.where(sizes > 0, self.totals, 1)
        deviations = influence - np.where(sizes > 1, means, 0)[codes]
        # Where a stratum's rows are all alike, rounding must not pass for a variance that others can be divided by.
        deviations[np.abs(deviations) <= 1e-9 * np.abs(influence)] = 0
        return weights * deviations * self._stretches[codes], means

    @property
    def _stretches(self) -> Floats:
        """Bessel's factor for each stratum."""
        return np.sqrt(self.sizes / np.maximum(self.sizes - 1, 1))


def _heavy(codes: Ints, weights: Floats, chances: Floats | float) -> Floats:
    """Σw⁴ / Σw³ in each stratum, over rows that are there with these chances. Such rows cause most of the skew."""
    cubes = chances * weights**3
    heavy: Floats = np.bincount(codes, cubes * weights) / np.bincount(codes, cubes)
    return heavy
