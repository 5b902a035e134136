"""The linearization of a metric that is read off a sweep, such as the AUC or the average precision."""

from dataclasses import dataclass

import numpy as np

from errorbar.stats.arrays import Bools, Floats, Numbers
from errorbar.stats.data.sample import Sample
from errorbar.stats.data.sweep import Sweep
from errorbar.stats.inference.critical_values import bessel
from errorbar.stats.inference.design import Moments, SamplingDesign, tallied_moments
from errorbar.stats.inference.linearization import Influence, Linearization, Unseen
from errorbar.stats.metrics.formulas.ranking_influence import StepInfluence
from errorbar.stats.metrics.linearize.of_scores.finite_differences import by_finite_differences
from errorbar.stats.metrics.metric import (
    Metric,
    OfPairs,
    OfRanking,
)
from errorbar.stats.metrics.summaries import Summaries

_CHUNK = 1 << 14


def ranking_linearization(summaries: Summaries, metric: Metric, rule: OfRanking, value: float) -> Linearization:
    """Linearizes a metric of a sweep by the rule's own influence or, if it has none, by finite differences."""
    sample, rows, arguments = summaries.sample, summaries.rows, metric.arguments(summaries.sample)
    sweep = summaries.roc if rule.sweep == "roc" else summaries.risk
    if summaries.may_thin and rule.is_smooth and sweep.steps is None:
        sweep = sweep.thinned
    if rule.influence is None:
        steps = by_finite_differences(sweep, lambda other: rule.value(other, *arguments))
    else:
        steps = rule.influence(sweep, value, *arguments)
    if rule.sweep == "risk":
        influence = _SweepInfluence(sample, sweep, summaries.errors, steps)
        unseen = Unseen(float(min(steps.down)), float(max(steps.up)))
        return Linearization(value=value, influence=influence, unseen=unseen, limits=metric.limits)
    assert sample.positive is not None
    is_positive, (positives, negatives) = np.arange(len(sample.classes)) == sample.positive, summaries.units_by_side
    down, up = np.array([steps.down, steps.up]).take(~is_positive, axis=1) * (rows.support > 0)
    (least, most), leverage = steps.bias_and_leverage(rows.design.typical_weights(~rows.is_positive, 2))
    return Linearization(
        value=value,
        influence=_SweepInfluence(sample, sweep, rows.is_positive, steps, (bessel(positives), bessel(negatives))),
        unseen=Unseen(down, up, sample.labels, steps.is_extreme),
        limits=metric.limits,
        bias=(float(least), float(most)),
        leverage=float(leverage),
        is_mann_whitney=isinstance(rule, OfPairs),
    )


@dataclass(frozen=True, eq=False)
class _SweepInfluence(Influence):
    """The influence on a figure of a sweep, which is the same for the positives of a step, and for its negatives."""

    sample: Sample
    sweep: Sweep
    is_positive: Bools
    steps: StepInfluence
    factors: tuple[float, float] = (1.0, 1.0)
    """Bessel's factors for the positives and for the negatives, with which the variance of an AUC is DeLong's."""

    @property
    def counted(self) -> Bools | None:
        return self.sample.is_classified

    def by_row(self) -> Floats:
        assert self.sweep.steps is not None
        by_step = np.empty((2, len(self.sweep.thresholds)))
        for start in range(0, len(self.sweep.thresholds), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            by_step[1, chunk], by_step[0, chunk] = self.steps.at(chunk)
        return self.sample.on_all_rows(by_step[self.is_positive.view(np.int8), self.sweep.steps])

    def moments(self, design: SamplingDesign) -> Moments:
        if not design.is_plain:
            return design.moments(self.by_row() * self.sample.on_all_rows(np.where(self.is_positive, *self.factors)))
        return step_moments(self.sweep, self.steps, self.factors)


def step_moments(sweep: Sweep, steps: StepInfluence, factors: tuple[Numbers, Numbers]) -> Moments:
    """The moments of a figure of a sweep of independent, unweighted rows, with a factor on each side's influences."""
    size = len(sweep.thresholds)
    first, last = (0, size) if steps.changes_within is None or size <= _CHUNK else map(int, steps.changes_within)
    # Each part has the steps at which the influences are read, and the points between which their rows are counted.
    parts = [
        (slice(at, min(at + _CHUNK, last)), slice(at, min(at + _CHUNK, last) + 1)) for at in range(first, last, _CHUNK)
    ]
    parts += [(slice(at, at + 1), slice(at, end + 1, end - at)) for at, end in ((0, first), (last, size)) if at < end]
    variance = third = 0.0
    for read, points in parts:
        for influence, sums, factor in zip(steps.at(read), (sweep.tp[points], sweep.fp[points]), factors, strict=True):
            part = tallied_moments(influence, sums[1:] - sums[:-1])
            variance, third = variance + part.variance * factor**2, third + part.third * factor**3
    return Moments(variance, third, variance)
