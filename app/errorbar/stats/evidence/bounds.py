"""One-sided confidence bounds that hold when mistakes are few.

A bootstrap cannot draw a mistake that the test set happens to lack, so it is most confident where it knows least.
The bounds here are quantiles of the Bayesian bootstrap (Rubin 1981) of the rows plus one unseen row on the side being
bounded. For a proportion that is exactly the Clopper-Pearson bound.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy import special

from errorbar.stats.arrays import Floats
from errorbar.stats.estimate import Estimate

Side = Literal[-1, 1]
BELOW: Side = -1
ABOVE: Side = 1
UNBOUNDED = (-math.inf, math.inf)
_Z_STEPS = (0.0, 1.5, 3.0, 5.0, 9.0, 20.0)
"""A bound is followed outward in steps, since far in the tail its approximation need not keep rising."""


def opposite(side: Side) -> Side:
    return BELOW if side == ABOVE else ABOVE


class Evidence(ABC):
    """What the data say about one figure: a metric, or the difference of two."""

    value: float
    method: str

    @abstractmethod
    def bound(self, side: Side, alpha: float) -> float:
        """The truth lies further than this on `side` with probability `alpha` at most."""

    @abstractmethod
    def grown(self, factor: float) -> "Evidence":
        """The evidence that `factor` times as many rows would give, were they like these."""

    def p_value(self, side: Side, limit: float) -> float:
        """For the hypothesis that the truth is at `limit` or beyond it on `side`: the least alpha that excludes it."""
        from scipy.optimize import brentq

        def overshoot(z: float) -> float:
            return side * (self.bound(side, float(special.ndtr(-z))) - limit)

        if overshoot(0.0) >= 0:
            return 1.0
        for near, far in pairwise(_Z_STEPS):
            if overshoot(far) > 0:
                return float(special.ndtr(-brentq(overshoot, near, far, xtol=1e-9)))
        return float(special.ndtr(-_Z_STEPS[-1]))

    def estimate(self, alpha: float) -> Estimate:
        """Both bounds, each missing with probability `alpha`."""
        return Estimate(self.value, self.bound(BELOW, alpha), self.bound(ABOVE, alpha), self.method)


def margin(n: Floats | float, m2: Floats | float, m3: Floats | float, reach: Floats | float, alpha: float) -> Floats:
    """How far above the mean of n rows its upper bound lies, given their central moments and a row `reach` above it.

    The n + 1 rows are replaced by the two-point distribution with their first three moments, whose Bayesian bootstrap
    is a beta distribution.
    """
    rows = np.asarray(n, dtype=np.float64) + 1
    shift = reach / rows
    second = (n * m2 + reach**2) / rows
    variance = np.maximum(second - shift**2, 1e-200)
    skew = ((n * m3 + reach**3) / rows - 3 * shift * second + 2 * shift**3) / variance**1.5
    high = np.clip((1 - skew / np.hypot(2, skew)) / 2, 1e-12, 1 - 1e-12)
    share = special.betainccinv(rows * high, rows * (1 - high), alpha)
    distance: Floats = shift + (share - high) * np.sqrt(variance / (high * (1 - high)))
    return np.maximum(distance, 0.0)


@dataclass(frozen=True)
class Mean(Evidence):
    """A figure that is, at least to first order, the mean of `n` independent rows."""

    value: float
    method: str
    n: float
    m2: float
    m3: float
    reach: tuple[float, float]
    """How far below and above the mean an unseen row may lie."""
    limits: tuple[float, float] = UNBOUNDED
    df: float = math.inf
    """Finite where the variance comes from few groups."""
    slack: tuple[float, float] = (0.0, 0.0)
    """Room below and above for an estimate's bias."""

    def rows_at(self, alpha: float) -> float:
        """`n`, made smaller so that normal quantiles act as Student's would (Korn and Graubard 1998)."""
        if math.isinf(self.df) or alpha >= 0.5:
            return self.n
        return self.n * float(special.ndtri(alpha) / special.stdtrit(self.df, alpha)) ** 2

    def bound(self, side: Side, alpha: float) -> float:
        distance = float(margin(self.rows_at(alpha), self.m2, side * self.m3, self.reach[side > 0], alpha))
        if math.isnan(distance):
            # SciPy gives up on quantiles very deep in the tail, where the bound has all but reached the unseen row.
            distance = self.reach[side > 0] + math.sqrt(self.m2)
        return _within(self.limits, self.value + side * (distance + self.slack[side > 0]))

    def grown(self, factor: float) -> "Mean":
        slack = (self.slack[0] / math.sqrt(factor), self.slack[1] / math.sqrt(factor))
        return replace(self, n=self.n * factor, df=max((self.df + 1) * factor - 1, 1), slack=slack)


@dataclass(frozen=True)
class Mapped(Evidence):
    """A rising function of another figure, which carries its bounds over exactly."""

    value: float
    method: str
    source: Evidence
    function: Callable[[float], float]

    @classmethod
    def scaled(cls, source: Evidence, factor: float) -> "Mapped":
        return cls(source.value * factor, source.method, source, lambda bound: bound * factor)

    def bound(self, side: Side, alpha: float) -> float:
        return self.function(self.source.bound(side, alpha))

    def grown(self, factor: float) -> "Mapped":
        return replace(self, source=self.source.grown(factor))


@dataclass(frozen=True)
class Student(Evidence):
    """A figure with a standard error above 0."""

    value: float
    method: str
    standard_error: float
    df: float
    limits: tuple[float, float] = UNBOUNDED

    def bound(self, side: Side, alpha: float) -> float:
        distance = -float(special.stdtrit(self.df, alpha)) * self.standard_error
        return _within(self.limits, self.value + side * distance)

    def grown(self, factor: float) -> "Student":
        return replace(self, standard_error=self.standard_error / math.sqrt(factor))

    def p_value(self, side: Side, limit: float) -> float:
        return float(special.stdtr(self.df, side * (self.value - limit) / self.standard_error))


@dataclass(frozen=True)
class Widest(Evidence):
    """Several views of one figure, of which each bound is as far from `value` as the most cautious puts it."""

    value: float
    method: str
    views: tuple[Evidence, ...]
    limits: tuple[float, float] = UNBOUNDED

    def bound(self, side: Side, alpha: float) -> float:
        distance = max(abs(view.bound(side, alpha) - view.value) for view in self.views)
        return _within(self.limits, self.value + side * distance)

    def grown(self, factor: float) -> "Widest":
        return replace(self, views=tuple(view.grown(factor) for view in self.views))


@dataclass(frozen=True)
class Unpaired(Evidence):
    """a minus b on independent rows, from the bounds of each (MOVER: Zou and Donner 2008)."""

    value: float
    method: str
    a: Evidence
    b: Evidence

    @classmethod
    def of(cls, a: Evidence, b: Evidence) -> "Unpaired":
        return cls(a.value - b.value, "unpaired_mover", a, b)

    def bound(self, side: Side, alpha: float) -> float:
        from_a, from_b = self.a.bound(side, alpha) - self.a.value, self.b.bound(opposite(side), alpha) - self.b.value
        return self.value + side * math.hypot(from_a, from_b)

    def grown(self, factor: float) -> "Unpaired":
        return replace(self, a=self.a.grown(factor), b=self.b.grown(factor))


def _within(limits: tuple[float, float], value: float) -> float:
    return min(max(value, limits[0]), limits[1])
