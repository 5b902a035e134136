"""How the rows were sampled, and so how much evidence they hold."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from errorbar.stats.arrays import Bools, Floats, Ints, dot
from errorbar.stats.inference.strata import Strata

Amount = TypeVar("Amount", float, Floats)
Value = TypeVar("Value")


class Moments(NamedTuple):
    """The central moments of a figure's sampling error."""

    variance: float
    third: float
    ungrouped: float
    """The variance that the figure would have if the rows of a group were independent."""

    @property
    def design_effect(self) -> float:
        """The factor by which groups multiply the variance."""
        return self.variance / self.ungrouped if self.ungrouped > 0 else 1.0


@dataclass(frozen=True, eq=False)
class SamplingDesign:
    """The weights, groups and strata of some rows. The independent unit is the group or, without groups, the row."""

    entries: int
    """The length of every array that has a value for each row."""
    weights: Floats | None = None
    """Sampling weights, all above 0."""
    groups: Ints | None = None
    """Any integers. Rows that share one depend on each other."""
    repeats: Ints | Floats | None = None
    """How many independent, unweighted rows each entry stands for, where the entries are the cells of a table."""
    strata: Strata | None = None
    _remembered: dict[str, tuple[object, Any]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def rows(self) -> int:
        return self.entries if self.repeats is None else int(self.repeats.sum())

    @cached_property
    def mass(self) -> Floats | None:
        """What each entry counts for in a figure's value, or `None` if each counts once."""
        return self.weights if self.repeats is None else self.repeats.astype(np.float64)

    @cached_property
    def total(self) -> float:
        return float(self.entries if self.mass is None else self.mass.sum())

    @property
    def is_plain(self) -> bool:
        """Whether the rows are independent and unweighted, so that their order and identity say nothing."""
        return self.weights is None and self.groups is None

    @property
    def is_two_phase(self) -> bool:
        """Whether the rows are the labelled ones of a larger sample, from which their strata's shares come."""
        return self.strata is not None and self.strata.estimated is not None

    @cached_property
    def group_codes(self) -> Ints | None:
        """The groups, numbered from 0 without gaps."""
        return None if self.groups is None else np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def units(self) -> int:
        return self.rows if self.group_codes is None else int(self.group_codes.max(initial=-1)) + 1

    @property
    def can_resample(self) -> bool:
        """Whether a bootstrap can keep any strata at their shares, as it does where it draws like rows within each."""
        return self.strata is None or self.strata.is_simple

    def resampled_units(self) -> tuple[Ints, list[int]]:
        """The unit that a bootstrap draws each row with, and how many units each stratum has, in their order."""
        if self.strata is None:
            return np.arange(self.entries) if self.group_codes is None else self.group_codes, [self.units]
        assert self.can_resample
        return self.strata.resampled_units()

    def sum_by(self, codes: NDArray[Any], size: int, values: Floats | None = None) -> Floats:
        """The weighted sum of `values`, or the weight itself, for each code below `size`."""
        if self.mass is not None:
            values = self.mass if values is None else values * self.mass
        return np.bincount(codes, values, size).astype(np.float64, copy=False)

    def take(self, rows: Ints | Bools) -> "SamplingDesign":
        """The design of some of the rows, given as indices or as a mask."""
        return SamplingDesign(
            int(np.count_nonzero(rows)) if rows.dtype == np.bool_ else len(rows),
            None if self.weights is None else self.weights[rows],
            None if self.groups is None else self.groups[rows],
            None if self.repeats is None else self.repeats[rows],
            None if self.strata is None else self.strata.take(rows),
        )

    @cached_property
    def unstratified(self) -> "SamplingDesign":
        return replace(self, strata=None)

    @cached_property
    def whole(self) -> "SamplingDesign":
        """The design, without its strata, of the whole sample that these rows were taken from."""
        assert self.strata is not None
        return SamplingDesign(len(self.strata.codes), self.strata.weights, self.strata.groups)

    def among(self, rows: Bools | None) -> "SamplingDesign":
        """The design of the rows that a figure is about, where `None` means all of them."""
        return self if rows is None else self.remember("among", rows, lambda: self.take(rows))

    def units_among(self, rows: Bools) -> int:
        """The number of independent units that hold one of these rows."""
        if self.group_codes is not None:
            return int(np.count_nonzero(np.bincount(self.group_codes[rows])))
        return int(np.count_nonzero(rows) if self.repeats is None else self.repeats[rows].sum())

    @cached_property
    def effective_rows(self) -> float:
        """The number of rows of equal weight that these are worth, if groups are ignored."""
        return self.total if self.weights is None else kish_size(self.total, float(self.weights @ self.weights))

    @cached_property
    def effective_units(self) -> float:
        """The number of units of equal weight that these are worth."""
        if self.group_codes is None:
            return self.effective_rows
        weights = self.sum_by(self.group_codes, 0)
        return kish_size(self.total, float(weights @ weights))

    @np.errstate(invalid="ignore")
    def effective_units_by(self, kinds: Ints, size: int) -> Floats:
        """The effective units among the rows of each kind below `size`, or NaN for a kind without rows."""
        units = np.arange(self.entries) if self.group_codes is None else self.group_codes
        pairs, places = np.unique(kinds.astype(np.int64) * self.entries + units, return_inverse=True)
        squares = np.bincount(pairs // self.entries, self.sum_by(places, 0) ** 2, size)
        return kish_size(self.sum_by(kinds, size), squares.astype(np.float64))

    def typical_weights(self, kinds: Ints | Bools, size: int) -> Floats:
        """Σw² / Σw for each kind of row, which is the weight of the rows from which most of the variance comes."""
        if self.weights is None:
            return np.ones(size)
        totals = self.sum_by(kinds, size)
        return np.divide(self.sum_by(kinds, size, self.weights), totals, out=np.ones(size), where=totals > 0)

    @cached_property
    def skew_weights(self) -> Floats:
        """The cube of each row's weight, on a scale where it cannot overflow."""
        assert self.weights is not None
        scaled: Floats = self.weights / self.weights.max()
        return scaled * scaled * scaled

    def heavy_weights(self, kinds: Ints | None = None, size: int = 1) -> Floats:
        """Σw⁴ / Σw³ for each kind of row: the weight of the rows from which most of the skew comes.

        Kinds are kept apart because they are often sampled at very different rates.
        """
        weights = self.weights
        if weights is None:
            return np.ones(size)

        def compute() -> Floats:
            cubes = self.skew_weights
            heavy = np.full(size, cubes @ weights / cubes.sum())
            if kinds is not None:
                thirds = np.bincount(kinds, cubes, size)
                np.divide(self.sum_by(kinds, size, cubes), thirds, out=heavy, where=thirds > 0)
            return heavy

        return self.remember("heavy" if kinds is None else "heavy by kind", kinds, compute)

    def moments(self, influence: Floats) -> Moments:
        """The sums of squares and cubes of what each independent unit adds to a figure, given each row's influence."""
        if self.repeats is not None:
            return tallied_moments(influence, self.repeats)
        strata, groups = self.strata, self.group_codes
        if strata is not None and strata.groups is None and strata.estimated is None:
            variance, third = strata.sums_within(influence)
            return Moments(variance, third, variance)
        if strata is None:
            effects = influence if self.weights is None else influence * self.weights
        else:
            (effects, means), groups = strata.split(influence), strata.groups
        ungrouped, variance, third = float(effects @ effects), 0.0, 0.0
        if groups is None and strata is None:
            return Moments(ungrouped, float(np.einsum("i,i,i->", effects, effects, effects)), ungrouped)
        if groups is not None:
            effects = np.bincount(groups, effects).astype(np.float64, copy=False)
        if strata is not None and (shares := strata.estimated) is not None:
            # Every unit, labelled or not, also moves the figure through the shares (Cochran 1977, section 12.3).
            means = means - strata.totals @ means / strata.totals.sum()
            effects = effects + shares.of_labelled @ means
            variance, third = float(means @ (shares.products @ means)), float(shares.powers[1] @ means**3)
            ungrouped += float(shares.powers[0] @ means**2)
        squares = effects * effects
        return Moments(float(squares.sum()) + variance, float(squares @ effects) + third, ungrouped)

    def covariance(self, first: Floats, second: Floats) -> float:
        """The covariance of two figures' errors, given each row's influence on them."""
        return (self.moments(first + second).variance - self.moments(first - second).variance) / 4

    def correlation(self, first: Floats, second: Floats) -> float:
        """The correlation of two figures' errors, which is 0 if either has none."""
        spread = math.sqrt(self.moments(first).variance * self.moments(second).variance)
        return min(max(self.covariance(first, second) / spread, -1.0), 1.0) if spread > 0 else 0.0

    def remember(self, name: str, key: object, compute: Callable[[], Value]) -> Value:
        """Gives `compute()`, which is kept under `name` for as long as calls bring the very same `key`."""
        if name not in self._remembered or self._remembered[name][0] is not key:
            self._remembered[name] = key, compute()
        return cast("Value", self._remembered[name][1])


def tallied_moments(influence: Floats, rows: np.ndarray) -> Moments:
    """The moments from independent, unweighted rows, of which `rows[i]` have the influence `influence[i]`."""
    weighted = rows * influence
    variance = dot(weighted, influence)
    weighted *= influence
    return Moments(variance, dot(weighted, influence), variance)


def kish_size(total: Amount, squares: Amount) -> Amount:
    """Kish's (1965) effective sample size, (Σw)² / Σw², from the sum of some weights and the sum of their squares."""
    return total / squares * total


def effective_size(row_variance: Amount, variance: Amount, unseen: Amount, units: Amount) -> Amount:
    """Korn and Graubard's (1998) effective sample size: the independent rows whose mean would have this `variance`.

    That is `row_variance / variance`, which has no value where nothing is seen to vary. So `unseen` is added to the
    variance of a row, as if it came from whole units, and the size then tends to their effective number, `units`.
    """
    return (row_variance + unseen) / (variance + unseen / units)
