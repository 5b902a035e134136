"""Intervals for a binomial proportion. Events and trials may be arrays, and need not be whole."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, gammaincinv, ndtri

from errorbar.stats.arrays import Floats

_FEW_EVENTS = 3


def critical_value(level: float) -> float:
    return float(ndtri((1 + level) / 2))


def wilson(events: ArrayLike, trials: ArrayLike, level: float) -> tuple[Floats, Floats]:
    """Wilson (1927): the proportions that a score test would not reject."""
    x, n = np.asarray(events, dtype=np.float64), np.asarray(trials, dtype=np.float64)
    z = critical_value(level)
    centre, margin = x + z**2 / 2, z * np.sqrt(x * (n - x) / n + z**2 / 4)
    return (centre - margin) / (n + z**2) * (x > 0), np.where(x < n, (centre + margin) / (n + z**2), 1.0)


def modified_wilson(x: Floats, n: Floats, level: float, unevenness: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval, mended where its coverage dips.

    With up to three events the near bound is a Poisson one (Brown, Cai and DasGupta 2001). Uneven weights skew a
    proportion more than they would a binomial one, so each bound then moves out by up to ¾z² events times that excess.
    """
    z = critical_value(level)
    excess = unevenness * 0.75 * z**2 * np.array([np.maximum(x / n, 0.5), np.maximum(1 - x / n, 0.5)])
    (low, _), (_, high) = wilson(np.clip([x - excess[0], x + excess[1]], 0, n), n, level)
    ends = np.array([x, n - x])
    few = (ends > 0) & (ends <= _FEW_EVENTS + 1e-9)
    if not few.any():
        return low, high
    poisson = np.full(ends.shape, np.inf)
    poisson[few] = gammaincinv(ends[few], 1 - level)
    return np.minimum(low, poisson[0] / n), np.maximum(high, 1 - poisson[1] / n)


def clopper_pearson(events: ArrayLike, trials: ArrayLike, level: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson (1934): never less than the stated coverage, and usually more."""
    x, n = np.asarray(events, dtype=np.float64), np.asarray(trials, dtype=np.float64)
    tail = (1 - level) / 2
    low = betaincinv(np.where(x > 0, x, 1), n - x + 1, tail)
    high = betaincinv(x + 1, np.where(x < n, n - x, 1), 1 - tail)
    return np.where(x <= 0, 0.0, low), np.where(x >= n, 1.0, high)
