"""The linearization of the calibration slope and intercept."""

import numpy as np

from errorbar.stats.arrays import Floats
from errorbar.stats.data.sample import Sample
from errorbar.stats.inference.bounds import UNBOUNDED
from errorbar.stats.inference.linearization import Linearization, RowInfluence, Unseen
from errorbar.stats.metrics.formulas.recalibration import LogisticFit


def recalibration_linearization(sample: Sample, fit: LogisticFit) -> Linearization:
    """A row's influence is its residual times its pull on the coefficient, whose squares sum to the sandwich variance.

    An unseen row is a typical one of those that the fit could be wrong about.
    """
    rows = fit.rows
    residuals, variances = fit.residuals(rows)
    weights = np.ones(len(residuals)) if rows.weights is None else rows.weights
    information = weights * variances
    pull = np.full(len(residuals), 1 / information.sum())
    leverages = information * pull
    if fit.has_slope:
        centred = rows.x - leverages @ rows.x
        pull = centred / (information @ (centred * centred))
        leverages += information * centred * pull
    influence = residuals * pull
    squares = np.square(weights * influence)
    leverage = float(squares @ np.maximum(1 - leverages, 0.1) ** -2 / squares.sum()) - 1 if squares.any() else 0.0
    return Linearization(
        value=fit.value,
        influence=RowInfluence(sample.on_all_rows(_on_classified(fit, influence)), sample.is_classified),
        unseen=_unseen(sample, rows.happened - residuals, pull, weights),
        limits=UNBOUNDED,
        leverage=leverage,
        is_fitted=True,
    )


def _unseen(sample: Sample, fitted: Floats, pull: Floats, weights: Floats) -> Unseen:
    """For each class, the size-biased mean of each tail of the influences that the fitted probabilities expect."""

    def tails(influence: Floats, chance: Floats) -> list[float]:
        up = np.maximum(influence, 0)
        return [float(chance * tail @ (tail * tail) / (chance * tail @ tail or 1)) for tail in (influence - up, up)]

    of_positives, of_negatives = (
        tails((1 - fitted) * pull, fitted * weights),
        tails(-fitted * pull, (1 - fitted) * weights),
    )
    downs, ups = np.where(np.arange(len(sample.classes))[:, None] == sample.positive, of_positives, of_negatives).T
    return Unseen(downs, ups, sample.labels)


def _on_classified(fit: LogisticFit, influence: Floats) -> Floats:
    if fit.rows.kept is None:
        return influence
    spread = np.zeros(len(fit.rows.kept))
    spread[fit.rows.kept] = influence
    return spread
