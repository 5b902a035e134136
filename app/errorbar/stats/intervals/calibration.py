"""An interval for the calibration error, whose estimate is biased upward: noise in a bin never cancels."""

import numpy as np
from scipy.special import erf

from errorbar.stats.calibration import Forecasts
from errorbar.stats.sample import Sample

_SHIFTS = np.sinh(np.linspace(-3, 3, 61))[:, None]


def calibration_interval(sample: Sample, value: float, z: float, unit_weight: float) -> tuple[float, float]:
    """The true errors under which the observed one would be unremarkable; 0 is among them for a calibrated model.

    Each bin's observed gap is about normal, so its size is a folded normal with a known mean and variance. The true
    gaps tried are the observed ones, all moved towards or away from 0 by the same number of standard errors.
    """
    forecasts, size = Forecasts.of(sample), sample.options.ece_bins
    residuals, probabilities = forecasts.residuals, forecasts.probabilities
    weights = 1.0 if sample.weights is None else sample.weights
    gaps = sample.sum_by(forecasts.bins, size, residuals) / sample.total
    seen = sample.sum_by(forecasts.bins, size, residuals * residuals * weights) / sample.total**2
    promised = sample.sum_by(forecasts.bins, size, probabilities * (1 - probabilities) * weights) / sample.total**2
    units = sample.total / unit_weight
    one_row = 1 / units
    used = seen + promised > 0
    if not used.any():
        return 0.0, z**2 / (units + z**2)
    gaps, seen, promised = gaps[used], seen[used], promised[used]
    errors = np.sqrt(np.maximum(seen - gaps**2 * one_row, promised / 2))
    if sample.group_codes is not None:
        signs = np.zeros(size)
        signs[used] = np.sign(gaps)
        effects = (signs[forecasts.bins] * residuals - value) * weights
        errors *= np.sqrt(max(1, np.square(np.bincount(sample.group_codes, effects)).sum() / (effects @ effects or 1)))
    errors = np.maximum(errors, 1e-12)

    true = np.maximum(np.abs(gaps) + _SHIFTS * errors, 0)
    ratio = true / errors
    means = errors * np.sqrt(2 / np.pi) * np.exp(-(ratio**2) / 2) + true * erf(ratio / np.sqrt(2))
    variance = (true**2 + errors**2 - means**2).sum(axis=1)
    margin = z * np.sqrt(np.maximum(variance, 0))
    truths, expected = true.sum(axis=1), means.sum(axis=1)
    low = np.interp(value, expected + margin, truths)
    high = np.interp(value, np.maximum.accumulate(expected - margin), truths)
    return float(low), float(max(high, value + z**2 / 2 / (units + z**2)))
