"""The linearization of the calibration slope and intercept."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from errorbar.stats.arrays import Floats, Numbers, dot, on_all
from errorbar.stats.data.sample import Sample
from errorbar.stats.inference.bounds import UNBOUNDED
from errorbar.stats.inference.design import tallied_moments
from errorbar.stats.inference.linearization import DeferredInfluence, Linearization
from errorbar.stats.metrics.formulas.recalibration import LogisticFit
from errorbar.stats.metrics.linearize.of_counts.cells import unseen_by_side

_MOST_LEVERAGE = 0.9
"""A row that alone decides the fit has a leverage of 1, by which its residual of 0 cannot be stretched."""


class FitInfluence(NamedTuple):
    """The influences on a coefficient of a calibration fit, for one sample or for each of a stack."""

    by_row: Floats
    leverage: Numbers
    of_positives: list[Numbers]
    """The influence of an unseen positive that would lower the coefficient, and of one that would raise it."""
    of_negatives: list[Numbers]


def recalibration_linearization(sample: Sample, fit: LogisticFit) -> Linearization:
    """Linearizes the coefficient of a fit to the sample's classified rows."""
    counts = fit.rows.coarse.weights if fit.rows.weights is None and fit.is_decided_by_bins else None
    influence = fit_influence(fit if counts is None else replace(fit, rows=fit.rows.coarse))

    def by_row() -> Floats:
        return sample.on_all_rows(on_all(fit.rows.kept, (influence if counts is None else fit_influence(fit)).by_row))

    if_plain = None if counts is None else tallied_moments(influence.by_row, counts)
    return Linearization(
        value=fit.value,
        influence=DeferredInfluence(by_row, sample.is_classified, if_plain),
        unseen=unseen_by_side(sample, influence.of_positives, influence.of_negatives),
        limits=UNBOUNDED,
        leverage=float(influence.leverage),
        is_fitted=True,
    )


def fit_influence(fit: LogisticFit) -> FitInfluence:
    """A row's influence is its residual times its pull on the coefficient, whose squares sum to the sandwich variance.

    An unseen row is a typical one of those that the fit could be wrong about. Where the entries are bins, their
    weights are taken for numbers of rows.
    """
    chunks, coarse = fit.rows.chunks, fit.rows.coarse
    residuals, variances = zip(*map(fit.residuals, chunks), strict=True)
    fitted = coarse.happened - (np.concatenate(residuals) if coarse is fit.rows else fit.residuals(coarse)[0])
    parts = [(rows, rows.weighted(each)) for rows, each in zip(chunks, variances, strict=True)]
    total = sum(information.sum(axis=0) for _, information in parts)
    centre = spread = 0.0
    if fit.has_slope:
        centre = sum(dot(information, rows.x) for rows, information in parts) / total
        spread = sum(dot(information, np.square(rows.x - centre)) for rows, information in parts)

    def pull(x: Floats) -> Numbers:
        return (x - centre) / spread if fit.has_slope else 1 / total

    squares = stretched = 0.0
    for (rows, information), influence in zip(parts, residuals, strict=True):
        pulls = pull(rows.x)
        influence *= pulls
        effects = rows.weighted(influence)
        leverages = information * (1 / total + pulls * pulls * spread)
        if fit.rows.bin_width and rows.weights is not None:
            effects, leverages = effects / np.sqrt(rows.weights), leverages / rows.weights
        longer = effects / (1 - np.minimum(leverages, _MOST_LEVERAGE))
        squares, stretched = squares + dot(effects, effects), stretched + dot(longer, longer)
    pulls = pull(coarse.x)
    return FitInfluence(
        np.concatenate(residuals),
        (stretched - squares) / (squares + (squares == 0)),
        _tails((1 - fitted) * pulls, coarse.weighted(fitted)),
        _tails(-fitted * pulls, coarse.weighted(1 - fitted)),
    )


def _tails(influence: Floats, mass: Floats) -> list[Numbers]:
    """The size-biased mean of each tail of the influences, where `mass` is what the fitted probabilities expect."""
    up = np.maximum(influence, 0)
    both = (tallied_moments(tail, mass) for tail in (influence - up, up))
    return [moments.third / (moments.variance + (moments.variance == 0)) for moments in both]
