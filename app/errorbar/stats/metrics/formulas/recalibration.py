"""Cox's (1958) logistic regression of the labels on the logit of the probability that a model gave them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from errorbar.stats.arrays import Bools, Floats, Numbers, dot, unwrapped
from errorbar.stats.data.sample import Sample

_CHUNK = 1 << 14
_BINS = 4_096
"""A large sample is condensed into this many bins for each class."""
_NARROW = 0.01
"""Bins that span no more than this of the fitted logit stand in for their rows. The error is of the order of its cube
over 60 at worst, and a thousandth of that where the rows are spread evenly within each bin."""
_MOST_STEPS = 100
_CLOSE = 1e-6
"""After a Newton step as small as this, the error is about its square."""


@np.errstate(divide="ignore")
def logits_of(sample: Sample) -> Floats:
    """The logit of each row's probability of the positive class, which is infinite for one of 0 or 1."""
    scores = sample.positive_scores
    assert scores is not None
    if sample.positive_scores_are_logits:
        return scores
    odds = 1 - scores
    return np.log(np.divide(scores, odds, out=odds), out=odds)


@dataclass(frozen=True, eq=False)
class Logits:
    """The rows whose probability is neither 0 nor 1. One that is rightly certain adds nothing to the likelihood.

    In a stack of samples, every other row and the padding have a weight of 0.
    """

    x: Floats
    happened: Bools
    weights: Floats | None
    kept: Bools | None = None
    """Marks these rows among those of the sample, unless they are all of them."""
    bin_width: float = 0.0
    """Where the entries stand for bins of rows, this is the width of each bin."""

    @classmethod
    def of(cls, sample: Sample) -> Self:
        """Gives no rows at all if one is certain and wrong, since every fit then has a likelihood of 0."""
        x, happened, weights = logits_of(sample), sample.is_positive, sample.design.mass
        if (kept := np.isfinite(x)).all():
            return cls(x, happened, weights)
        kept &= np.array_equal(x[~kept] > 0, happened[~kept])
        return cls(x[kept], happened[kept], None if weights is None else weights[kept], kept)

    @classmethod
    def stacked(cls, x: Floats, happened: Bools, present: Bools) -> Self:
        is_finite = np.isfinite(x)
        is_possible = (is_finite | ((x > 0) == happened) | ~present).all(axis=0)
        return cls(np.where(is_finite, x, 0), happened, 1.0 * (present & is_finite & is_possible))

    @cached_property
    def chunks(self) -> list["Logits"]:
        """These rows in parts that are small enough to stay in the processor's cache."""
        parts = (slice(start, start + _CHUNK) for start in range(0, len(self.x), _CHUNK))
        return [
            Logits(self.x[rows], self.happened[rows], None if self.weights is None else self.weights[rows])
            for rows in parts
        ]

    def weighted(self, values: np.ndarray) -> Floats:
        return values if self.weights is None else values * self.weights

    @cached_property
    def coarse(self) -> "Logits":
        """These rows or, if they are many, two entries for each narrow bin of each class, with its mean and spread."""
        if len(self.x) <= 8 * _BINS:
            return self
        low, width = self.x.min(), (np.ptp(self.x) or 1.0) / _BINS
        sums = np.zeros((3, 2 * _BINS + 2))
        for part in self.chunks:
            within = (part.x - low) / width
            bins = within.astype(np.intp)
            within -= bins
            bins += bins + part.happened
            for line, terms in zip(sums, (part.weights, part.weighted(within), part.weighted(within**2)), strict=True):
                line += np.bincount(bins, terms, len(line))
        used = sums[0].nonzero()[0]
        weights, (means, squares) = sums[0, used], sums[1:, used] / sums[0, used]
        points = used // 2 + means + np.sqrt(np.maximum(squares - means**2, 0)) * [[-1], [1]]
        return Logits(low + width * points.ravel(), np.tile(used % 2 == 1, 2), np.tile(weights / 2, 2), None, width)

    def allow_fit(self, *, has_slope: bool) -> Numbers:
        """Whether the likelihood has a maximum. For a slope the classes must overlap (Albert and Anderson 1984)."""
        lowest: Numbers = np.inf
        highest: Numbers = -np.inf
        allows = np.False_
        for part in self.chunks:
            sides = np.array([part.happened, ~part.happened]) & (True if part.weights is None else part.weights > 0)
            lowest = np.minimum(lowest, np.where(sides, part.x, np.inf).min(axis=1))
            highest = np.maximum(highest, np.where(sides, part.x, -np.inf).max(axis=1))
            if (allows := (lowest < (highest[::-1] if has_slope else np.inf)).all(axis=0)).all():
                break
        return allows


@dataclass(frozen=True, eq=False)
class LogisticFit:
    """The coefficients a and b of logit P(positive) = a + b·logit p, for one sample or for each of a stack."""

    rows: Logits
    intercept: Numbers
    slope: Numbers
    has_slope: bool
    """Whether the slope was fitted. Otherwise it is held at 1, which makes the logit an offset."""

    @classmethod
    @np.errstate(invalid="ignore", over="ignore")
    def of(cls, rows: Logits, *, has_slope: bool, near: "LogisticFit | None" = None) -> "LogisticFit":
        """The maximum likelihood fit by Newton's method. Its coefficients are NaN if there is none.

        `near` is a fit to similar rows, which saves some steps.
        """
        if not (allowed := rows.allow_fit(has_slope=has_slope)).any():
            return cls(rows, math.nan, math.nan, has_slope)
        if near is None and rows.coarse is not rows:
            near = replace(cls.of(rows.coarse, has_slope=has_slope), rows=rows)
            if near.is_decided_by_bins:
                return near
        if near is None or math.isnan(near.value):
            near = cls._from_shares(rows, has_slope=has_slope)
        fit = cls(rows, near.intercept, near.slope, has_slope)._moved(np.zeros((2, *allowed.shape)))
        sums = fit._sums()
        for _ in range(_MOST_STEPS):
            step = np.array(newton_step(sums, has_slope=has_slope))
            is_close = (np.abs(step) < _CLOSE * np.maximum(np.abs([fit.intercept, fit.slope]), 1)).all(axis=0)
            if not (goes_on := allowed & ~is_close & np.isfinite(step[0] + step[1])).any():
                break
            step *= goes_on
            # The likelihood is concave, so a step that is not followed by a steeper way back has not gone too far.
            while np.any(too_far := dot(step, (ahead := fit._moved(step)._sums())[:2]) < -dot(step, sums[:2]) / 2):
                step /= 1 + too_far
            fit, sums = fit._moved(step), ahead
        return fit._moved(np.where(allowed & is_close, step, np.nan))

    @property
    def value(self) -> Numbers:
        return self.slope if self.has_slope else self.intercept

    @property
    def is_decided_by_bins(self) -> bool:
        """Whether the rows are condensed into bins so narrow that sums over those are as good as sums over the rows."""
        return bool(0 < abs(self.slope) * self.rows.coarse.bin_width <= _NARROW)

    @np.errstate(over="ignore")
    def residuals(self, rows: Logits) -> tuple[Floats, Floats]:
        """Each row's label less its fitted probability, and the variance that this probability gives the label."""
        fitted = rows.x * -self.slope
        fitted -= self.intercept
        np.exp(fitted, out=fitted)
        fitted += 1
        np.reciprocal(fitted, out=fitted)
        return rows.happened - fitted, fitted * (1 - fitted)

    def terms(self, rows: Logits) -> Floats:
        """What each row adds to the two derivatives of the log likelihood, and to the three sums of the information."""
        terms = np.empty((5, len(rows.x)))
        terms[0], terms[2] = self.residuals(rows)
        for line in (0, 2, 3):
            np.multiply(terms[line], rows.x, out=terms[line + 1])
        return terms

    def _sums(self) -> Floats:
        """The weighted sums of `terms`."""
        found = []
        for part in self.rows.chunks:
            residuals, variances = map(part.weighted, self.residuals(part))
            by_x = variances * part.x
            found.append([residuals.sum(0), dot(residuals, part.x), variances.sum(0), by_x.sum(0), dot(by_x, part.x)])
        sums: Floats = np.array(found).sum(axis=0)
        return sums

    def _moved(self, step: Floats) -> "LogisticFit":
        return LogisticFit(
            self.rows, unwrapped(self.intercept + step[0]), unwrapped(self.slope + step[1]), self.has_slope
        )

    @classmethod
    @np.errstate(divide="ignore")
    def _from_shares(cls, rows: Logits, *, has_slope: bool) -> "LogisticFit":
        """A start that gives a typical row the share of the positives as its probability."""
        positives, negatives = (rows.weighted(side).sum(axis=0) for side in (rows.happened, ~rows.happened))
        base = np.log(positives) - np.log(negatives)
        if has_slope:
            return cls(rows, base, 0.0, True)
        middle = np.partition(rows.x, len(rows.x) // 2, axis=0)[len(rows.x) // 2]
        return cls(rows, base - middle, 1.0, False)


@np.errstate(invalid="ignore", divide="ignore")
def newton_step(sums: Floats, *, has_slope: bool) -> tuple[Floats, Floats]:
    """The change in the intercept and in the slope, from sums of `LogisticFit.terms` along the first axis."""
    by_intercept, by_slope, weight, first, second = sums
    if not has_slope:
        return by_intercept / weight, 0 * weight
    centre = first / weight
    slope = (by_slope - centre * by_intercept) / (second - centre * first)
    return by_intercept / weight - centre * slope, slope
