"""Bounds on the ratio of two proportions, from the bounds on each."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errorbar.stats.arrays import Bools, Floats, Ints
from errorbar.stats.inference.bounds import ABOVE, Bounds, Side, opposite
from errorbar.stats.inference.design import SamplingDesign
from errorbar.stats.inference.linearization import Linearization, Share
from errorbar.stats.inference.tally import Tally


@dataclass(eq=False, kw_only=True)
class ShareRatio(Linearization):
    """One proportion divided by another, such as a likelihood ratio."""

    numerator: Share
    denominator: Share


@dataclass(frozen=True)
class RatioBounds(Bounds):
    """Donner and Zou's (2012) MOVER for a ratio: the values R for which the bounds on a - R·b just reach 0."""

    numerator: Bounds
    denominator: Bounds
    correlation: float

    @classmethod
    def of(cls, numerator: Bounds, denominator: Bounds, correlation: float) -> Self:
        value = numerator.value / denominator.value if denominator.value else math.inf
        return cls(value, "mover_ratio", (0.0, math.inf), numerator, denominator, correlation)

    def bound(self, side: Side, alpha: float) -> float:
        top, bottom = self.numerator.value, self.denominator.value
        by_top = abs(self.numerator.bound(side, alpha) - top)
        by_bottom = abs(self.denominator.bound(opposite(side), alpha) - bottom)
        square, constant = bottom**2 - by_bottom**2, top**2 - by_top**2
        linear = top * bottom - self.correlation * by_top * by_bottom
        root = linear + math.sqrt(max(linear**2 - square * constant, 0.0))
        if side == ABOVE:
            return max(root / square, self.value) if square > 0 else math.inf
        return min(constant / root, self.value) if root > 0 else 0.0

    def grown(self, factor: float) -> "RatioBounds":
        return replace(self, numerator=self.numerator.grown(factor), denominator=self.denominator.grown(factor))


def odds_across_strata(share: Share, design: SamplingDesign) -> tuple[Share, Share, float, SamplingDesign] | None:
    """Splits a proportion whose events can lie in only one stratum, and whose other rows in only one other.

    That is so for precision where the strata are the classes. Its odds are then the events' share of their stratum,
    divided by the others' share of theirs, times the ratio of the strata's weights. This gives those three,
    and the design of the two shares.
    """
    strata, influence = design.strata, share.influence
    if strata is None or len(strata.totals) != 2:
        return None
    codes = strata.codes[strata.present]
    can_hold = np.array([influence.tally.possible(1.0 * (codes == code))[:, influence.index] > 0 for code in (0, 1)])
    if not np.array_equal(can_hold, can_hold[::-1, ::-1]) or can_hold.sum() != 2:
        return None
    homes = can_hold.argmax(axis=0)
    if strata.is_simple:
        # Four counts then say all, so that a slice need not visit the rows of the whole sample.
        found = np.count_nonzero(influence.outcomes, axis=1)
        repeats = np.concatenate([found, strata.sizes[homes] - found]).astype(np.float64)
        marks, codes, weights = np.eye(2, 4, dtype=np.bool_), np.tile(homes, 2), repeats
        whole = SamplingDesign(len(repeats), repeats=repeats)
    else:
        marks = np.array([strata.on_whole(marked) > 0 for marked in influence.outcomes])
        codes, weights, whole = strata.codes, strata.weights, design.whole
    events, others = (
        Share.of(_MarkedTally(marked, codes == home, weights), 0) for marked, home in zip(marks, homes, strict=True)
    )
    return events, others, float(strata.totals[homes[0]] / strata.totals[homes[1]]), whole


@dataclass(eq=False)
class _MarkedTally(Tally):
    """One proportion: the marked rows among some rows."""

    marked: Bools
    among: Bools
    weights: Floats

    @property
    def sums(self) -> Floats:
        return self.reweighted(self.weights)

    @property
    def width(self) -> int:
        return 2

    def reweighted(self, weights: Floats) -> Floats:
        return np.array([[weights @ rows] for rows in self.outcomes(0)])

    def possible(self, weights: Floats) -> Floats:
        return np.full((2, 1), weights @ self.among)

    def by_group(self, rows: Ints, groups: Ints, size: int) -> Floats:
        return np.array([[np.bincount(groups, self.weights[rows] * each[rows], size)] for each in self.outcomes(0)])

    def outcomes(self, index: int) -> tuple[Bools, Bools]:
        return self.marked, self.among & ~self.marked
