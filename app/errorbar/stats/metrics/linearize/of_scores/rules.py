"""Picks the linearization of a metric of scores by its kind of rule, and has that of a mean over the rows."""

import math

import numpy as np

from errorbar.stats.arrays import Floats, Numbers
from errorbar.stats.inference.bounds import NoBounds
from errorbar.stats.inference.linearization import DeferredInfluence, Linearization, RowInfluence, Unseen
from errorbar.stats.inference.methods.folded_normal import CalibrationError
from errorbar.stats.metrics.formulas.losses import cutoff_odds
from errorbar.stats.metrics.linearize.of_counts.shares import net_benefit_linearization
from errorbar.stats.metrics.linearize.of_scores.class_areas import (
    TOO_FEW,
    unseen_halfway,
)
from errorbar.stats.metrics.linearize.of_scores.levels import level_linearization
from errorbar.stats.metrics.linearize.of_scores.ranking import (
    ranking_linearization,
)
from errorbar.stats.metrics.linearize.of_scores.recalibration import recalibration_linearization
from errorbar.stats.metrics.metric import (
    AtLevel,
    Metric,
    NetBenefit,
    OfCalibrationBins,
    OfClassAreas,
    OfRanking,
    OfScores,
    Recalibration,
    RowMean,
)
from errorbar.stats.metrics.summaries import Summaries

_ROUNDING = 1e-11
"""Losses that differ by less than this share of their mean are taken to be equal."""


def score_linearization(summaries: Summaries, metric: Metric, value: float) -> Linearization | NoBounds:
    """Linearizes a metric that counts do not decide, given its value."""
    rule = metric.rule
    if not math.isfinite(value):
        return NoBounds(value, metric.undefined)
    if isinstance(rule, NetBenefit):
        return net_benefit_linearization(summaries.at_cutoff, cutoff_odds(summaries.sample))
    if isinstance(rule, RowMean):
        return _row_mean(summaries, metric, rule, value)
    if metric.scope == "binary" and min(summaries.units_by_side) < 2:
        return NoBounds(value, TOO_FEW)
    if isinstance(rule, OfRanking):
        return ranking_linearization(summaries, metric, rule, value)
    if isinstance(rule, AtLevel):
        return level_linearization(summaries, rule, metric.arguments(summaries.sample)[0], value)
    if isinstance(rule, Recalibration):
        return recalibration_linearization(summaries.sample, summaries.recalibration(has_slope=rule.has_slope))
    assert isinstance(rule, OfScores)
    sample, rows = summaries.sample, summaries.rows
    influence = DeferredInfluence(lambda: sample.on_all_rows(rule.influence(summaries, value)), sample.is_classified)
    unseen = unseen_halfway(value, rows.total)
    if isinstance(rule, OfCalibrationBins):
        return CalibrationError(
            value=value, influence=influence, unseen=unseen, limits=metric.limits, forecasts=summaries.forecasts
        )
    if isinstance(rule, OfClassAreas):
        present = np.count_nonzero(rows.support)
        if len(summaries.class_area_influences.each) <= present / 2:
            return NoBounds(value, TOO_FEW)
        unseen = unseen_halfway(value, np.where(rows.support > 0, present * rows.support, np.inf), sample)
    return Linearization(value=value, influence=influence, unseen=unseen, limits=metric.limits)


def _row_mean(summaries: Summaries, metric: Metric, rule: RowMean, value: float) -> Linearization:
    """Linearizes a mean over the rows, whose unseen rows are a hit and a miss or those of `unseen_in_mean`."""
    sample, rows = summaries.sample, summaries.rows
    by_row = summaries.terms(rule.per_row) - value
    by_row /= rows.total
    if rule.is_discrete:
        down, up = ((limit - value) / rows.total for limit in metric.limits)
    else:
        wrong = summaries.mislabelled_in_brief
        if_mislabelled = (wrong.mean(rule.per_row(wrong)) - value) / rows.total
        down, up = map(float, unseen_in_mean(by_row, if_mislabelled, value / rows.total))
        if down == up:
            by_row[:] = 0
    influence = RowInfluence(sample.on_all_rows(by_row), sample.is_classified)
    return Linearization(
        value=value, influence=influence, unseen=Unseen(down, up), limits=metric.limits, is_discrete=rule.is_discrete
    )


def unseen_in_mean(influence: Floats, if_mislabelled: Numbers, of_typical: Numbers) -> Floats:
    """The influences of the unseen rows that would lower and raise a mean loss, or each mean loss of a stack.

    Each is the most extreme row that was seen or, if that lies further out, a typical row with the wrong label. Both
    are 0 if all of those differ only by the rounding of `of_typical`, which is the mean over the weight of the rows.
    """
    down, up = np.minimum(influence.min(axis=0), if_mislabelled), np.maximum(influence.max(axis=0), if_mislabelled)
    return np.where(up - down > _ROUNDING * abs(of_typical), [down, up], 0.0)
