"""The linearization of the calibration slope and intercept."""

import numpy as np

from errorbar.stats.arrays import Floats, on_all
from errorbar.stats.data.sample import Sample
from errorbar.stats.inference.bounds import UNBOUNDED
from errorbar.stats.inference.linearization import Linearization, RowInfluence, Unseen
from errorbar.stats.metrics.formulas.recalibration import LogisticFit
from errorbar.stats.metrics.linearize.cells import unseen_by_side

_MOST_LEVERAGE = 0.9
"""A row that alone decides the fit has a leverage of 1, by which its residual of 0 cannot be stretched."""


def recalibration_linearization(sample: Sample, fit: LogisticFit) -> Linearization:
    """A row's influence is its residual times its pull on the coefficient, whose squares sum to the sandwich variance.

    An unseen row is a typical one of those that the fit could be wrong about.
    """
    rows, coarse = fit.rows, fit.rows.coarse
    residuals, information = fit.residuals(rows)
    if rows.weights is not None:
        information *= rows.weights
    total = float(information.sum())
    centre = float(information @ rows.x) / total
    spread = float(information @ np.square(rows.x - centre)) if fit.has_slope else np.inf

    def pull(x: Floats) -> Floats:
        return (x - centre) / spread if fit.has_slope else np.full(len(x), 1 / total)

    influence = np.multiply(residuals, pull(rows.x), out=residuals)
    squares = np.square(influence if rows.weights is None else influence * rows.weights)
    leverages = information * (1 / total + np.square(rows.x - centre) / spread if fit.has_slope else 1 / total)
    stretched = squares / np.square(1 - np.minimum(leverages, _MOST_LEVERAGE))
    return Linearization(
        value=fit.value,
        influence=RowInfluence(sample.on_all_rows(on_all(rows.kept, influence)), sample.is_classified),
        unseen=_unseen(sample, coarse.happened - fit.residuals(coarse)[0], pull(coarse.x), coarse.weights),
        limits=UNBOUNDED,
        leverage=float(stretched.sum() / squares.sum()) - 1 if squares.any() else 0.0,
        is_fitted=True,
    )


def _unseen(sample: Sample, fitted: Floats, pull: Floats, weights: Floats | None) -> Unseen:
    """For each class, the size-biased mean of each tail of the influences that the fitted probabilities expect."""

    def tails(influence: Floats, chance: Floats) -> list[float]:
        mass, up = chance if weights is None else chance * weights, np.maximum(influence, 0)
        return [float(mass * tail @ (tail * tail) / (mass * tail @ tail or 1)) for tail in (influence - up, up)]

    of_positives, of_negatives = tails((1 - fitted) * pull, fitted), tails(-fitted * pull, 1 - fitted)
    return unseen_by_side(sample, of_positives, of_negatives)
