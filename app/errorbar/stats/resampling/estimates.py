"""One estimate of each metric from all the splits."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from errorbar.stats.data.sample import Sample
from errorbar.stats.estimate import Estimate
from errorbar.stats.inference.bounds import ABOVE, BELOW, NoBounds, Student
from errorbar.stats.inference.methods.overlap import corrected_t
from errorbar.stats.metrics.metric import Metric
from errorbar.stats.metrics.registry import METRICS, metrics_for
from errorbar.stats.resampling.bounds import over_splits
from errorbar.stats.resampling.intervals import IntervalChoice
from errorbar.stats.resampling.pooled import Pooled
from errorbar.stats.resampling.split_sample import Figures, SplitSample, terms_of_means
from errorbar.stats.resampling.standard_errors import (
    conservative_standard_error,
    nested_estimates,
)
from errorbar.stats.splitting.draws import PairedSubsampling
from errorbar.stats.splitting.folds import LeavePOut, NestedKFold
from errorbar.stats.splitting.scheme import Scheme
from errorbar.vocabulary import Aggregate

_ROWS_PER_BIN = 10
"""With fewer rows to a bin, a split's calibration error is mostly upward bias, which averaging does not remove."""
_FEWEST_WEIGHTED_ROWS = 10
_UNEVEN_WEIGHTS = 2
"""Where one class's rows weigh more than this many times as much as another's, most metrics are pooled."""
_NO_SPREAD = "Every split gave the same value, which does not make it certain. The `auto` interval allows for that."


@dataclass(unsafe_hash=True)
class Aggregated(Estimate):
    """An estimate that says how the splits were combined into it."""

    aggregate: Aggregate = "mean"


@dataclass(frozen=True, eq=False)
class Resampled:
    """Holds a resampling's predictions and figures, and decides which metrics are averaged over its splits."""

    scheme: Scheme
    tested: SplitSample
    """The predictions of all splits, including those that only serve an interval."""
    figures: Figures
    """The figures of the test sets, for at least the splits that give the estimate."""
    test_train_ratio: float

    @cached_property
    def estimating(self) -> SplitSample:
        return self.tested.within(range(self.scheme.count))

    @cached_property
    def averaged(self) -> frozenset[str]:
        """The metrics for which every test set is large enough; the others are pooled."""
        if self.scheme.count == 1:
            return frozenset(self.figures)
        sample = self.estimating.sample
        by_row, found = frozenset(terms_of_means(sample.take(np.arange(1)))), self._large_enough()
        is_tiny = isinstance(self.scheme, LeavePOut) or sample.n < _FEWEST_WEIGHTED_ROWS * self.scheme.count
        # A mean of the splits' weighted means forgets how much each split weighs, which matters where they are tiny.
        found = found - by_row if is_tiny and sample.weights is not None else found | by_row
        if _weighs_classes_apart(sample):
            # One heavy false alarm outweighs many hits, so the many splits without one would flatter precision.
            return frozenset(name for name in found if METRICS[name].is_unbiased)
        return found

    def _large_enough(self) -> frozenset[str]:
        """The metrics that have a value in every test set, if each of those has every class."""
        tested, sample = self.estimating, self.estimating.sample
        if all(METRICS[name].per_row for name in self.figures):
            return frozenset()
        sizes = np.bincount(tested.splits, minlength=self.scheme.count)
        held = np.zeros((self.scheme.count, len(sample.classes)), dtype=bool)
        held[tested.splits, sample.labels] = True
        if not held[sizes > 0][:, held.any(axis=0)].all():
            return frozenset()
        defined = {name for name, each in self.figures.items() if np.isfinite(each[: len(sizes)][sizes > 0]).all()}
        if sizes.mean() < _ROWS_PER_BIN * sample.options.ece_bins:
            defined = {name for name in defined if not METRICS[name].is_binned}
        return frozenset(defined)


def _weighs_classes_apart(sample: Sample) -> bool:
    weights = sample.design.typical_weights(sample.labels, len(sample.classes))[sample.support > 0]
    return sample.strata is not None or bool(weights.max() > _UNEVEN_WEIGHTS * weights.min())


class ResamplingEstimator:
    """Gives each metric one estimate from all the splits, as their mean or from their predictions pooled."""

    def __init__(self, resampled: Resampled, choice: IntervalChoice, names: Collection[str] | None = None) -> None:
        self.resampled, self.scheme, self.choice = resampled, resampled.scheme, choice
        self.pooled = Pooled(resampled.estimating, choice, names)

    @cached_property
    def metrics(self) -> dict[str, Aggregated]:
        metrics = metrics_for(self.resampled.estimating.sample, self.pooled.names)
        return {metric.name: self._estimate(metric) for metric in metrics}

    def _estimate(self, metric: Metric) -> Aggregated:
        name, method = metric.name, self.choice.method
        if name not in self.resampled.averaged:
            return _marked(self.pooled.estimates[name], "pooled")
        if self.scheme.count == 1:
            return _marked(self.pooled.estimates[name], "mean")
        figures = self.resampled.figures[name][: self.scheme.count]
        value = metric.within_range(float(np.nanmean(figures)))
        if method is None or method.name in ("wilson", "corrected_rows"):
            return _marked(self.pooled.around(name, value, self._mass), "mean")
        across = self._across_splits(method.name, metric, value)
        aggregate: Aggregate = "bias_corrected" if method.name == "bates" and name in self._nested else "mean"
        if not self.choice.auto:
            return _marked(across.estimate(self.choice.alpha), aggregate)
        if isinstance(across, NoBounds):
            across, aggregate = self._across_splits("corrected_t", metric, value), "mean"
        return _marked(self._with_floor(name, across), aggregate)

    @cached_property
    def _mass(self) -> float:
        return self.resampled.estimating.sample.total / self.scheme.count

    @cached_property
    def _nested(self) -> Mapping[str, tuple[float, float]]:
        assert isinstance(self.scheme, NestedKFold)
        return nested_estimates(self.scheme, self.resampled.tested)

    def _across_splits(self, method: str, metric: Metric, value: float) -> Student | NoBounds:
        """The bounds that a published method gives from the spread of the splits."""
        figures, count = self.resampled.figures[metric.name], self.scheme.count
        if method == "corrected_t":
            found = corrected_t(figures[:count], self.resampled.test_train_ratio, metric.limits)
            return found or NoBounds(value, _NO_SPREAD)
        if method == "conservative_z":
            assert isinstance(self.scheme, PairedSubsampling)
            if math.isnan(error := conservative_standard_error(figures[count:], self.scheme.repeats)):
                return NoBounds(value, "The metric is undefined in a test set of one of the halves.")
        elif metric.name in self._nested:
            value, error = self._nested[metric.name]
            value = metric.within_range(value)
        else:
            return NoBounds(value, "Nested cross-validation takes only metrics that are a mean over rows.")
        if error <= 1e-12 * max(1.0, abs(value)):
            return NoBounds(value, _NO_SPREAD)
        return Student(value, method, metric.limits, error)

    def _with_floor(self, name: str, across: Student | NoBounds) -> Estimate:
        """Widens the interval to that of a fixed model on the same rows, and names that floor if it sets a limit."""
        if isinstance(across, NoBounds):
            return self.pooled.around(name, across.value, self._mass)
        rows, alpha = self.pooled.of_fixed_model(name, across.value, self._mass), self.choice.alpha
        if isinstance(rows, NoBounds):
            return across.estimate(alpha)
        widest = over_splits(rows, METRICS[name], self.pooled.tested.once.design, across)
        is_binding = any(
            side * (widest.bound(side, alpha) - across.bound(side, alpha)) > 1e-12 for side in (BELOW, ABOVE)
        )
        return widest.estimate(alpha) if is_binding else replace(widest.estimate(alpha), method=across.method)


def _marked(estimate: Estimate, aggregate: Aggregate) -> Aggregated:
    return Aggregated(estimate.value, estimate.low, estimate.high, estimate.method, estimate.reason, aggregate)


def training_estimates(figures: Figures, aggregate: Aggregate) -> dict[str, Aggregated]:
    """The mean of each training figure over the splits that have it."""
    reason = "A figure on the training rows is optimistic, so it has no interval."
    return {
        name: Aggregated(None, reason=METRICS[name].undefined, aggregate=aggregate)
        if np.isnan(each).all()
        else Aggregated(float(np.nanmean(each)), reason=reason, aggregate=aggregate)
        for name, each in figures.items()
    }
