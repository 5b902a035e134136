"""What a metric is: its description, and one of a few kinds of rule for computing it.

Values, linearizations, bootstrap replicates and curves are written once for each kind of rule, not for each metric.
Whatever else is special about a metric is a field here, so that no other code has to know its name.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from errorbar.stats.arrays import Floats, Numbers
from errorbar.stats.data.counts import Counts, total
from errorbar.stats.data.multilabel import AnySample, MultilabelSample
from errorbar.stats.data.sample import Sample
from errorbar.stats.inference.linearization import plain_share
from errorbar.stats.metrics.formulas.agreement import weighted_kappa
from errorbar.stats.metrics.formulas.ranking_influence import StepInfluence
from errorbar.stats.metrics.formulas.replicates import ScannedBatch, Stop
from errorbar.stats.metrics.summaries import Summaries
from errorbar.vocabulary import Direction, Needs, Scope

RowTerms = Callable[[Sample], Floats]
Reads = Literal["every_class", "positive_class", "decided_class", "true_class", "top_classes"]


@dataclass(frozen=True)
class Proportion:
    """The share of some rows among others, or a rising function of that share."""

    events: Callable[[Counts], Floats]
    others: Callable[[Counts], Floats]
    """The rest of the denominator."""
    event_weight: int = 1
    """How many times each event counts. F1 is the share of true positives with a weight of 2."""
    per_row: RowTerms | None = None
    """Gives 1 for each event and 0 for any other row, if the share is of all the rows."""

    def __call__(self, counts: Counts) -> Floats:
        events = self.event_weight * self.events(counts)
        return events / (events + self.others(counts))

    @cached_property
    def by_cell(self) -> Floats:
        """For TP, FP, FN and TN, 1 if the cell is among the events, and in a second line if among the trials."""
        cells = Counts.of_cells(*np.eye(4))
        return np.array([self.events(cells), self.events(cells) + self.others(cells)])

    def unweighted(self, value: float) -> float:
        """The share of events, each counted once, at which the metric has this value."""
        return plain_share(value, self.event_weight)


@dataclass(frozen=True)
class ClassAverage:
    """A weighted mean of one rate for each class. A class's rate and weight depend on its own counts alone."""

    rates: Callable[[Counts], Floats]
    weights: Callable[[Counts], np.ndarray]

    def __call__(self, counts: Counts) -> Floats:
        weights = self.weights(counts)
        return total(weights * self.rates(counts)) / total(weights)


@dataclass(frozen=True)
class Cost:
    """The mean price of the rows that have one or, with `summed`, the sum of their prices."""

    summed: bool = False

    def __call__(self, counts: Counts) -> Floats:
        if not self.summed:
            return counts.cost / counts.priced
        return counts.cost if counts.size is None else counts.cost / counts.priced * counts.size

    @staticmethod
    def prices(sample: Sample) -> Floats:
        """The price of each row's decision."""
        assert sample.decisions is not None
        return sample.prices_of(sample.decisions)


@dataclass(frozen=True)
class OfCounts:
    """Any other function of the confusion matrix. It is differentiated by a complex step, so it uses no `abs`."""

    formula: Callable[[Counts], Floats]
    is_root: bool = False
    """Whether, near 0, it is the square root of a count. Its variance then does not shrink towards 0."""
    gradient: Callable[[Counts], Floats] | None = None
    """Gives the derivatives by each class's hits, misses and false alarms. That saves time where classes are many."""

    def __call__(self, counts: Counts) -> Floats:
        return self.formula(counts)


@dataclass(frozen=True)
class Ratio:
    """A proportion of the positives, divided by one of the negatives that must be above 0."""

    numerator: Proportion
    denominator: Proportion

    def __call__(self, counts: Counts) -> Floats:
        below = self.denominator(counts)
        return self.numerator(counts) / np.where(below == 0, np.nan, below)


@dataclass(frozen=True)
class WeightedKappa:
    """Kappa for ordered classes, in which an error counts for its distance in classes to this power."""

    power: Literal[1, 2]

    def __call__(self, counts: Counts) -> Floats:
        return weighted_kappa(counts, self.power)


@dataclass(frozen=True)
class RowMean:
    """The weighted mean of one number per row."""

    per_row: RowTerms
    is_discrete: bool = False
    """Whether rows count as hits and misses, so that the mean moves in steps."""
    is_clipped: bool = False
    """Whether a row's term would be infinite at a probability of 0, which is therefore clipped."""


@dataclass(frozen=True)
class NetBenefit(RowMean):
    """The share of true positives at the cutoff, less that of false positives times the cutoff's odds."""


@dataclass(frozen=True)
class OfRanking:
    """A figure that is read off a sweep. Each function also gets the metric's `setting`, if it has one.

    Only `value` is needed. The others save time: without them it is computed again on reweighted rows.
    Where there is an `influence`, both it and `value` must also take a stack of sweeps.
    """

    value: Callable[..., Numbers]
    """Gives the figure from the `Sweep`."""
    influence: Callable[..., StepInfluence] | None = None
    """Gives the influence of a row at each step, from the `Sweep` and the value."""
    drawn: Callable[..., Floats] | None = None
    """Gives a batch of bootstrap replicates from a `ScannedSweep`."""
    sweep: Literal["roc", "risk"] = "roc"
    is_smooth: bool = False
    """Whether the influences change only as the rates do, so that those of a `thinned` sweep give the interval."""


@dataclass(frozen=True)
class OfPairs(OfRanking):
    """A mean over the pairs of a positive and a negative, for which DeLong's variance is the textbook's."""


@dataclass(frozen=True)
class AtLevel:
    """A proportion at the threshold where a rate reaches the level that the metric's `setting` gives."""

    of: Proportion
    rate: Proportion
    """A share of fixed rows that rises as the threshold falls."""
    stop: Stop


@dataclass(frozen=True)
class OfScores:
    """Any other figure that depends on the scores as a whole."""

    value: Callable[[Summaries], float]
    influence: Callable[[Summaries, float], Floats]
    """Gives the derivative by the weight of each classified row, from the summaries and the value."""
    drawn: Callable[[ScannedBatch], Floats] | None = None


@dataclass(frozen=True)
class OfClassAreas(OfScores):
    """A mean of the classes' areas under the ROC curve, in which a row counts as a part of its own class."""


@dataclass(frozen=True)
class OfCalibrationBins(OfScores):
    """The sum of the absolute gaps in the bins of a calibration curve, which noise can only raise."""


@dataclass(frozen=True)
class Recalibration:
    """A coefficient of the logistic regression of the labels on the logit of the positive class's probability."""

    has_slope: bool
    """Whether it is the slope. Otherwise it is the intercept of the regression whose slope is held at 1."""


@dataclass(frozen=True)
class OverLabels:
    """A metric of two classes, carried over to rows that have any number of labels."""

    of: "Metric"
    average: Literal["micro", "macro", "weighted", "samples", "all"]
    """`micro` pools every pair of a row and a label. `macro` is the mean over the labels, and `weighted` weighs each by
    its rows. `samples` is the mean over the rows, and `all` the share of rows in which the metric is 1."""
    if_undefined: float = 0.0
    """What a label or a row counts as where the metric has no value for it. NaN leaves the average without one."""


CountRule = Proportion | Ratio | ClassAverage | Cost | WeightedKappa | OfCounts
Rule = CountRule | RowMean | OfRanking | AtLevel | OfScores | Recalibration | OverLabels


class Setting(NamedTuple):
    """Something in a request that a metric's meaning depends on, so that runs which differ in it do not compare."""

    name: str
    """The words for it in a message."""
    read: Callable[[Sample], Any]
    """Gives its value, or `None` for a sample that lacks it and so does not have the metric."""
    needed: str | None = None
    """What a request must have for there to be a value, if it has no default."""


@dataclass(frozen=True, eq=False)
class Metric:
    """An entry of the registry, which names a metric and says how to compute it and what input it needs."""

    name: str
    title: str
    formula: str
    rule: Rule
    direction: Direction | None = "higher"
    """The way in which the metric is better, or `None` if neither is."""
    needs: Needs = "predictions"
    scope: Scope = "any"
    low: float | None = 0.0
    high: float | None = 1.0
    aliases: tuple[str, ...] = ()
    undefined: str = "No row was classified."
    """The reason that is given when there is no value."""
    per_class: bool = False
    """Whether it is also reported for each class against the rest, as any `Proportion` or the AUC can be."""
    setting: Setting | None = None
    fewest_classes: int = 0
    reads: Reads = "every_class"
    """Whose scores it takes, if it takes any. That matters where some of them are unknown."""
    is_mann_whitney: bool = False
    """Whether it is the share of (positive, negative) pairs in the right order, to which DeLong's methods apply."""

    @property
    def higher_is_better(self) -> bool | None:
        return None if self.direction is None else self.direction == "higher"

    @property
    def also_needs(self) -> str | None:
        """What a request must have for it beyond its input, in words."""
        return None if self.setting is None else self.setting.needed

    @cached_property
    def limits(self) -> tuple[float, float]:
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high

    @cached_property
    def from_counts(self) -> bool:
        """Whether the confusion matrix decides it, so that it has a value at every threshold."""
        return isinstance(self.rule, CountRule)

    @property
    def is_total(self) -> bool:
        """Whether it is a sum, which grows with the weight of the rows."""
        return isinstance(self.rule, Cost) and self.rule.summed

    @property
    def is_area(self) -> bool:
        """Whether it is an area under the ROC curve or a mean of such areas, for which chance gives one half."""
        return self.is_mann_whitney or isinstance(self.rule, OfClassAreas)

    @property
    def averages_classes(self) -> bool:
        """Whether it is a mean over classes or labels, so that its meaning depends on which of them the rows have."""
        if isinstance(self.rule, OverLabels):
            return self.rule.average in ("macro", "weighted")
        return isinstance(self.rule, ClassAverage | OfClassAreas)

    @property
    def is_binned(self) -> bool:
        """Whether it adds up absolute gaps in bins, so that noise raises it, and the more so on few rows."""
        return isinstance(self.rule, OfCalibrationBins)

    @property
    def is_curved(self) -> bool:
        """Whether it is not a mean, a ratio of means or an AUC, so that its influence may understate its spread."""
        return not (isinstance(self.rule, Proportion | Cost | RowMean | OfPairs) or self.is_mann_whitney)

    @property
    def is_unbiased(self) -> bool:
        """Whether it is a mean over rows or over pairs of rows, so that the size of a test set does not shift it."""
        return self.per_row is not None or self.is_total or self.is_area or isinstance(self.rule, OfPairs)

    @property
    def is_mean(self) -> bool:
        """Whether it is the mean of one term for each row that it is about, as recall is for the positives."""
        if isinstance(self.rule, OverLabels):
            return self.rule.average in ("samples", "all")
        return self.per_row is not None or (isinstance(self.rule, Proportion) and self.rule.event_weight == 1)

    @property
    def is_ratio_of_sums(self) -> bool:
        """Whether each row adds to its numerator and its denominator, whatever the other rows are."""
        if isinstance(self.rule, OverLabels) and self.rule.average == "micro":
            return self.rule.of.is_ratio_of_sums
        return self.is_mean or isinstance(self.rule, Proportion)

    @property
    def counts_abstentions(self) -> bool:
        return self.needs == "abstentions"

    @property
    def per_row(self) -> RowTerms | None:
        """Gives each row's term if the metric is a mean over all rows, and so means something on any number of them."""
        if isinstance(self.rule, Cost):
            return None if self.rule.summed else self.rule.prices
        return self.rule.per_row if isinstance(self.rule, Proportion | RowMean) else None

    def within_range(self, value: float) -> float:
        """Undoes the rounding that can carry a value just past its limit."""
        return min(max(value, self.limits[0]), self.limits[1])

    def arguments(self, sample: Sample) -> tuple[float, ...]:
        """The value of its setting, if it has one."""
        return () if self.setting is None else (self.setting.read(sample),)

    def applies_to(self, sample: AnySample) -> bool:
        if isinstance(sample, MultilabelSample) or isinstance(self.rule, OverLabels):
            if not (isinstance(sample, MultilabelSample) and isinstance(self.rule, OverLabels)):
                return False
            deciding = sample.predictions if sample.thresholds is None else sample.thresholds
            return (sample.scores if self.needs == "scores" else deciding) is not None
        if self.scope == "binary" and sample.positive is None:
            return False
        if self.scope == "multiclass" and (sample.is_binary or not sample.is_scored):
            return False
        if len(sample.classes) < self.fewest_classes or None in self.arguments(sample):
            return False
        scored = sample.is_scored if self.reads == "decided_class" else sample.has_scores
        match self.needs:
            case "predictions":
                return sample.decisions is not None
            case "scores":
                return scored
            case "probabilities":
                return scored and sample.score_type != "raw"
            case "decided_scores":
                return sample.has_confidences or sample.listed is not None
            case "costs":
                return sample.decisions is not None and sample.prices is not None
            case "abstentions":
                return sample.decisions is not None and sample.may_abstain
