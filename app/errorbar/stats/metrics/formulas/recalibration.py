"""Cox's (1958) logistic regression of the labels on the logit of the probability that a model gave them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from errorbar.stats.arrays import Bools, Floats
from errorbar.stats.data.sample import Sample

_CHUNK = 1 << 14
_BINS = 8_192
"""A large sample is summed into this many bins for each class, for the work that need not be exact."""
_MOST_STEPS = 100
_CLOSE = 1e-7
"""After a Newton step as small as this, the error is about its square."""


@dataclass(frozen=True, eq=False)
class Logits:
    """The rows whose probability is neither 0 nor 1. One that is rightly certain adds nothing to the likelihood."""

    x: Floats
    happened: Bools
    weights: Floats | None
    kept: Bools | None = None
    """Marks these rows among those of the sample, unless they are all of them."""

    @classmethod
    @np.errstate(divide="ignore")
    def of(cls, sample: Sample) -> Self:
        """Gives no rows at all if one is certain and wrong, since every fit then has a likelihood of 0."""
        x, happened, weights = sample.positive_scores, sample.is_positive, sample.design.mass
        assert x is not None
        if not sample.positive_scores_are_logits:
            x = np.log(x / (1 - x))
        if (kept := np.isfinite(x)).all():
            return cls(x, happened, weights)
        kept &= np.array_equal(x[~kept] > 0, happened[~kept])
        return cls(x[kept], happened[kept], None if weights is None else weights[kept], kept)

    def take(self, rows: slice) -> "Logits":
        return Logits(self.x[rows], self.happened[rows], None if self.weights is None else self.weights[rows])

    @cached_property
    def coarse(self) -> "Logits":
        """These rows or, if they are many, an entry for each narrow bin of each class, at the mean of its rows."""
        if len(self.x) <= 4 * _BINS:
            return self
        low, span = self.x.min(), np.ptp(self.x) or 1.0
        bins = 2 * ((self.x - low) * (_BINS / span)).astype(np.intp) + self.happened
        weights = np.bincount(bins, self.weights).astype(np.float64)
        sums, used = np.bincount(bins, self.x if self.weights is None else self.x * self.weights), weights.nonzero()[0]
        return Logits(sums[used] / weights[used], used % 2 == 1, weights[used])

    def allow_fit(self, *, has_slope: bool) -> bool:
        """Whether the likelihood has a maximum. For a slope the classes must overlap (Albert and Anderson 1984)."""
        has_both = bool(self.happened.any() and not self.happened.all())
        if not (has_both and has_slope):
            return has_both
        positives, negatives = self.x.compress(self.happened), self.x.compress(~self.happened)
        return bool(positives.min() < negatives.max() and negatives.min() < positives.max())


@dataclass(frozen=True, eq=False)
class LogisticFit:
    rows: Logits
    intercept: float
    slope: float
    has_slope: bool
    """Whether the slope was fitted. Otherwise it is held at 1, which makes the logit an offset."""

    @classmethod
    def of(cls, rows: Logits, *, has_slope: bool) -> "LogisticFit":
        """The maximum likelihood fit by Newton's method. Its coefficients are NaN if there is none."""
        if not rows.allow_fit(has_slope=has_slope):
            return cls(rows, math.nan, math.nan, has_slope)
        fit = cls._start(rows, has_slope=has_slope)
        sums = fit._sums()
        for _ in range(_MOST_STEPS):
            step = np.array(newton_step(sums, has_slope=has_slope))
            if not np.isfinite(step).all():
                break
            if (np.abs(step) < _CLOSE * np.maximum(np.abs([fit.intercept, fit.slope]), 1)).all():
                return fit._moved(step)
            # The likelihood is concave, so a step that is not followed by a steeper way back has not gone too far.
            while step @ (ahead := fit._moved(step)._sums())[:2] < -(step @ sums[:2]) / 2:
                step /= 2
            fit, sums = fit._moved(step), ahead
        return cls(rows, math.nan, math.nan, has_slope)

    @property
    def value(self) -> float:
        return self.slope if self.has_slope else self.intercept

    def residuals(self, rows: Logits) -> tuple[Floats, Floats]:
        """Each row's label less its fitted probability, and the variance that this probability gives the label."""
        half = np.tanh((self.intercept + self.slope * rows.x) / 2) / 2
        return rows.happened - 0.5 - half, 0.25 - half * half

    def terms(self, rows: Logits) -> Floats:
        """What each row adds to the two derivatives of the log likelihood, and to the three sums of the information."""
        terms = np.empty((5, len(rows.x)))
        terms[0], terms[2] = self.residuals(rows)
        for line in (0, 2, 3):
            np.multiply(terms[line], rows.x, out=terms[line + 1])
        return terms

    def _sums(self) -> Floats:
        parts = (self.rows.take(slice(start, start + _CHUNK)) for start in range(0, len(self.rows.x), _CHUNK))
        sums = [self.terms(part) @ (np.ones(len(part.x)) if part.weights is None else part.weights) for part in parts]
        return np.asarray(np.sum(sums, axis=0))

    def _moved(self, step: Floats) -> "LogisticFit":
        return LogisticFit(self.rows, self.intercept + float(step[0]), self.slope + float(step[1]), self.has_slope)

    @classmethod
    def _start(cls, rows: Logits, *, has_slope: bool) -> "LogisticFit":
        if rows.coarse is not rows:
            rough = cls.of(rows.coarse, has_slope=has_slope)
            if math.isfinite(rough.value):
                return cls(rows, rough.intercept, rough.slope, has_slope)
        share = float(np.average(rows.happened, weights=rows.weights))
        base = math.log(share) - math.log1p(-share) if 0 < share < 1 else 0.0
        return cls(rows, base, 0.0, True) if has_slope else cls(rows, base - float(np.median(rows.x)), 1.0, False)


@np.errstate(invalid="ignore", divide="ignore")
def newton_step(sums: Floats, *, has_slope: bool) -> tuple[Floats, Floats]:
    """The change in the intercept and in the slope, from sums of `LogisticFit.terms` along the first axis."""
    by_intercept, by_slope, weight, first, second = sums
    if not has_slope:
        return by_intercept / weight, 0 * weight
    centre = first / weight
    slope = (by_slope - centre * by_intercept) / (second - centre * first)
    return by_intercept / weight - centre * slope, slope
