"""The metrics of many small slices at once, for two classes on independent, unweighted rows.

A small slice costs little but the overhead of its many small steps. So slices of like size are stacked along a second
axis, and take those steps together. Whatever is unusual is left out here, and then estimated for that slice alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from errorbar.stats.arrays import Bools, Floats, Ints, dot
from errorbar.stats.data.sample import Sample
from errorbar.stats.data.sweep import Sweep
from errorbar.stats.estimate import Estimate
from errorbar.stats.evaluation.options import Intervals
from errorbar.stats.evaluation.stacked.tables import can_stack, stacked_table_estimates
from errorbar.stats.inference.design import tallied_moments
from errorbar.stats.inference.methods.folded_normal import folded_normal_bounds_of_parts
from errorbar.stats.inference.stacked import (
    StackedEstimates,
    StackedLinearization,
    difference_estimates,
    score_estimates,
    wilson_estimates,
)
from errorbar.stats.metrics.formulas.confidence import confidences
from errorbar.stats.metrics.formulas.losses import cutoff_odds
from errorbar.stats.metrics.formulas.recalibration import LogisticFit, Logits, logits_of
from errorbar.stats.metrics.linearize.of_scores.ranking import step_moments
from errorbar.stats.metrics.linearize.of_scores.recalibration import fit_influence
from errorbar.stats.metrics.linearize.of_scores.rules import unseen_in_mean
from errorbar.stats.metrics.metric import (
    Metric,
    NetBenefit,
    OfCalibrationBins,
    OfRanking,
    Recalibration,
    RowMean,
    RowTerms,
)
from errorbar.stats.metrics.summaries import Summaries

_MOST_ROWS = 8_192
"""A larger slice is estimated by itself, since its time goes into its rows."""
_CELLS = 1 << 17
"""The most rows in one stack, with its padding."""
_FEWEST_SLICES = 3
_CELLS_PER_BIN = 8
"""A bin of the calibration error takes about as much memory as so many rows."""
_FLAT_FIT = 1e6
"""Where rows can move a coefficient this far, the likelihood is so flat that a fit depends on where it starts."""


def stacked_estimates(
    summaries: Summaries, parts: Sequence[Ints], metrics: Sequence[Metric], intervals: Intervals
) -> list[dict[str, Estimate]]:
    """Gives for each part of the rows those of its estimates that can be made together with other parts'."""
    sample = summaries.sample
    found: list[dict[str, Estimate]] = [{} for _ in parts]
    if not can_stack(sample) or sample.listed is not None or intervals.method not in ("auto", "none"):
        return found
    whole = _Whole(summaries)
    for places in _stacks(sample, parts):
        by_metric = _Stack(whole, [parts[place] for place in places], intervals.alpha).estimates(metrics)
        for place, *of_part in zip(places, *by_metric.values(), strict=True):
            found[place] = {name: each for name, each in zip(by_metric, of_part, strict=True) if each is not None}
    if intervals.method == "none":
        return [{name: Estimate(each.value) for name, each in of_part.items()} for of_part in found]
    return found


def _stacks(sample: Sample, parts: Sequence[Ints]) -> Iterator[list[int]]:
    """Groups by size the small parts that have at least two rows of each class."""
    sizes = {
        place: len(rows)
        for place, rows in enumerate(parts)
        if len(rows) <= _MOST_ROWS and 2 <= np.count_nonzero(sample.is_positive[rows]) <= len(rows) - 2
    }
    left = sorted(sizes, key=sizes.__getitem__, reverse=True)
    while len(left) >= _FEWEST_SLICES:
        count = _CELLS // max(sizes[left[0]], _CELLS_PER_BIN * sample.options.ece_bins)
        yield left[:count]
        del left[:count]


class _Whole:
    """What each row of the whole sample is to the metrics, which is worked out once for all the stacks."""

    def __init__(self, summaries: Summaries) -> None:
        self.summaries, self.sample = summaries, summaries.sample
        self._terms: dict[RowTerms, tuple[Floats, Floats]] = {}

    def terms(self, per_row: RowTerms) -> tuple[Floats, Floats]:
        """Each row's term in a mean, and the term that it would have with the wrong label."""
        if per_row not in self._terms:
            self._terms[per_row] = per_row(self.sample), per_row(self.summaries.mislabelled)
        return self._terms[per_row]

    @cached_property
    def confidences(self) -> Floats:
        return confidences(self.sample)

    @cached_property
    def logits(self) -> Floats:
        return logits_of(self.sample)


@dataclass(eq=False)
class _Stack:
    """Estimates some slices together. Each method mirrors the linearization of one kind of rule and its bounds."""

    whole: _Whole
    parts: Sequence[Ints]
    alpha: float

    def __post_init__(self) -> None:
        self.sample, self.sizes = self.whole.sample, np.array([len(rows) for rows in self.parts])
        self.in_turn = np.concatenate(self.parts)
        lines = np.arange(self.sizes.max())[:, None]
        self.present = lines < self.sizes
        # The padding repeats a part's rows, so that it changes no extreme.
        self.rows = self.in_turn[self.sizes.cumsum() - self.sizes + lines % self.sizes]
        self.is_positive = self.sample.is_positive[self.rows]

    def estimates(self, metrics: Sequence[Metric]) -> dict[str, Sequence[Estimate | None]]:
        """Gives an estimate or `None` for each part, for each metric whose kind of rule is stacked."""
        sample, of_counts = self.sample, {}
        if sample.decisions is not None:
            cells = self._cells_of(sample.decisions[self.rows] == sample.positive)
            of_counts = stacked_table_estimates(sample, cells, metrics, self.alpha)
        return {each.name: found for each in metrics if (found := of_counts.get(each.name) or self._of_scores(each))}

    @np.errstate(invalid="ignore", divide="ignore", over="ignore")
    def _of_scores(self, metric: Metric) -> Sequence[Estimate | None]:
        match metric.rule:
            case NetBenefit():
                return self._net_benefit().each()
            case OfCalibrationBins():
                forecasts = self.whole.summaries.forecasts[self.in_turn]
                parts = folded_normal_bounds_of_parts(forecasts, self.sizes, metric.limits)
                return [each.estimate(self.alpha) for each in parts]
            case RowMean(per_row, is_discrete=False):
                figure = self._row_mean(per_row)
            case OfRanking() as rule if rule.influence is not None:
                figure = self._of_ranking(rule, metric.arguments(self.sample))
            case Recalibration(has_slope):
                figure = self._recalibration(has_slope=has_slope)
            case _:
                return []
        return score_estimates(figure, metric.limits, self.sizes, self.alpha).each()

    def _cells_of(self, called: Bools) -> Floats:
        """TP, FP, FN and TN, in this order along the first axis."""
        sides = self.is_positive & self.present, ~self.is_positive & self.present
        return np.array([(side & given).sum(axis=0) for given in (called, ~called) for side in sides], np.float64)

    def _net_benefit(self) -> StackedEstimates:
        assert self.sample.positive_scores is not None
        assert self.sample.cutoff is not None
        tp, fp, _, _ = self._cells_of(self.sample.positive_scores[self.rows] >= self.sample.cutoff)
        gains, costs = (wilson_estimates(events, self.sizes - events, self.alpha) for events in (tp, fp))
        odds = cutoff_odds(self.sample)
        return difference_estimates(gains, costs, odds, (-odds, 1.0))

    def _row_mean(self, per_row: RowTerms) -> StackedLinearization:
        terms, if_mislabelled = (each[self.rows] for each in self.whole.terms(per_row))
        values = dot(terms, self.present) / self.sizes
        influence = (terms - values) / self.sizes
        wrong = (dot(if_mislabelled, self.present) / self.sizes - values) / self.sizes
        unseen = unseen_in_mean(influence, wrong, values / self.sizes)
        values[unseen[0] == unseen[1]] = np.nan
        return StackedLinearization(values, tallied_moments(influence, self.present), unseen)

    @cached_property
    def _roc(self) -> Sweep:
        assert self.sample.positive_scores is not None
        return Sweep.stacked(self.sample.positive_scores[self.rows], self.is_positive, self.present)

    @cached_property
    def _risk(self) -> Sweep:
        return Sweep.stacked(self.whole.confidences[self.rows], self.whole.summaries.errors[self.rows], self.present)

    def _of_ranking(self, rule: OfRanking, arguments: tuple[float, ...]) -> StackedLinearization:
        assert rule.influence is not None
        sweep = self._roc if rule.sweep == "roc" else self._risk
        values = rule.value(sweep, *arguments)
        steps = rule.influence(sweep, values, *arguments)
        unseen = np.array(np.broadcast_arrays(np.minimum(*steps.down), np.maximum(*steps.up)))
        if rule.sweep == "risk":
            return StackedLinearization(values, step_moments(sweep, steps, (1.0, 1.0)), unseen)
        of_positives, of_negatives = (np.sqrt(rows / (rows - 1)) for rows in (sweep.positives, sweep.negatives))
        moments = step_moments(sweep, steps, (of_positives, of_negatives))
        return StackedLinearization(values, moments, unseen, *steps.bias_and_leverage(np.ones(2)))

    @cached_property
    def _logits(self) -> Logits:
        return Logits.stacked(self.whole.logits[self.rows], self.is_positive, self.present)

    def _recalibration(self, *, has_slope: bool) -> StackedLinearization:
        fit = LogisticFit.of(
            self._logits, has_slope=has_slope, near=self.whole.summaries.recalibration(has_slope=has_slope)
        )
        influence = fit_influence(fit)
        assert self._logits.weights is not None
        moments = tallied_moments(influence.by_row, self._logits.weights)
        unseen = np.array(influence.of_positives + influence.of_negatives)
        is_flat = np.maximum(np.sqrt(moments.variance), np.abs(unseen).max(axis=0)) > _FLAT_FIT
        return StackedLinearization(
            np.where(is_flat, np.nan, fit.value),
            moments,
            unseen,
            leverage=influence.leverage,
            is_fitted=True,
        )
