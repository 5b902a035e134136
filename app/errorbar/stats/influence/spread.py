"""The moments of a metric's sampling error, from the slopes of the rows."""

from dataclasses import dataclass

import numpy as np

from errorbar.stats.arrays import Bools, Floats
from errorbar.stats.sample import Sample


@dataclass(frozen=True)
class Spread:
    variance: float
    third: float
    """The third central moment."""
    down: float
    """The slope of a row that would lower the metric and could well occur, whether or not the sample has one."""
    up: float
    """The same for a row that would raise it."""


def moments(sample: Sample, slopes: Floats) -> tuple[float, float]:
    """The sums of squares and cubes of what each independent unit adds to the metric."""
    if sample.repeats is not None:
        return repeated_moments(slopes, sample.repeats)
    effects = slopes if sample.weights is None else slopes * sample.weights
    if sample.group_codes is not None:
        effects = np.bincount(sample.group_codes, effects).astype(np.float64, copy=False)
    squares = effects * effects
    return float(squares.sum()), float(squares @ effects)


def repeated_moments(slopes: Floats, times: np.ndarray) -> tuple[float, float]:
    """`moments` of unweighted, independent rows, of which `times[i]` have the slope `slopes[i]`."""
    weighted = times * slopes
    weighted *= slopes
    return float(weighted.sum()), float(weighted @ slopes)


def units_among(sample: Sample, rows: Bools) -> int:
    """How many independent units hold one of these rows."""
    if sample.group_codes is not None:
        return int(np.count_nonzero(np.bincount(sample.group_codes[rows])))
    return int(np.count_nonzero(rows) if sample.repeats is None else sample.repeats[rows].sum())


def bessel(units: int) -> float:
    """The factor on slopes that turns a variance's divisor from n into n - 1."""
    return float(np.sqrt(units / (units - 1))) if units > 1 else 1.0
