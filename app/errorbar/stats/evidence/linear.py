"""A metric as a sum over rows, from which its variance follows under any weights, groups and pairing."""

import math
from dataclasses import dataclass

import numpy as np

from errorbar.stats.arrays import Bools, Floats, Ints
from errorbar.stats.evidence.bounds import UNBOUNDED, Mean


@dataclass(frozen=True)
class Linear:
    value: float
    pull: Floats
    """The derivative of the metric by each row's weight: its influence function."""
    counted: Bools
    """The rows that the metric is about, such as the positives for recall."""
    steps: tuple[float, float]
    """The pull, downward and upward, of a row that these data may lack."""
    discrete: bool
    limits: tuple[float, float] = UNBOUNDED


def mean_of(
    terms: Floats, counted: Bools, weights: Floats, extremes: tuple[float, float], *, discrete: bool
) -> Linear | None:
    """The weighted mean of the counted terms, where an unseen row may have any term between the `extremes`."""
    total = float(weights[counted].sum())
    if total == 0:
        return None
    value = float(weights[counted] @ terms[counted]) / total
    steps = (max(value - extremes[0], 0) / total, max(extremes[1] - value, 0) / total)
    return Linear(value, np.where(counted, terms - value, 0) / total, counted, steps, discrete)


def subtract(a: Linear, b: Linear) -> Linear:
    """a minus b on the same rows. The unseen row is one that a gets wrong and b right, or the reverse."""
    pull, counted = a.pull - b.pull, a.counted | b.counted
    apart = 1.0
    if not a.discrete:
        apart = independence(pull[counted], a.pull[counted], b.pull[counted])
    steps = (apart * (a.steps[0] + b.steps[1]), apart * (a.steps[1] + b.steps[0]))
    limits = (a.limits[0] - b.limits[1], a.limits[1] - b.limits[0])
    return Linear(a.value - b.value, pull, counted, steps, a.discrete, limits)


def independence(difference: Floats, a: Floats, b: Floats) -> float:
    """From 0 to 1, how fully two models may part on an unseen row.

    Models whose scores move together make their mistakes together. That argument fails where the difference mostly
    has one value, as with the few distinct scores of a tree: there, any change is a rare and large event.
    """
    separate = float(np.var(a) + np.var(b))
    spread = math.sqrt(float(np.var(difference)) / separate) if separate > 0 else 1.0
    commonest = int(np.unique(difference.astype(np.float32), return_counts=True)[1].max()) / len(difference)
    return min(1.0, max(spread, commonest))


def variance(linear: Linear, weights: Floats, groups: Ints | None) -> float:
    """The sandwich variance, with groups as the independent units."""
    units = _by_unit(weights * linear.pull, linear.counted, groups)
    return float(units @ units) * (len(units) / max(len(units) - 1, 1) if groups is not None else 1)


def as_mean(linear: Linear, weights: Floats, groups: Ints | None, method: str) -> Mean:
    """Summarise the rows by their moments and the number of independent rows that they are worth."""
    w = weights[linear.counted]
    total = float(w.sum())
    share, x = w / total, linear.pull[linear.counted] * total
    squares = share * x * x
    m2, m3 = float(squares.sum()), float(squares @ x)
    n, df = 1 / float(share @ share), math.inf
    if groups is not None or np.ptp(w) > 0:
        units = _by_unit(weights, linear.counted, groups) / total
        # With nothing seen to vary, rows of a group are taken to be copies of each other; evidence soon outweighs that.
        unseen = (max(linear.steps) * total) ** 2 / n
        noise = variance(linear, weights, groups) + unseen * float(units @ units)
        n = min(n, (m2 + unseen) / noise) if noise > 0 else n
        df = max(len(units) - 1, 1) if groups is not None else df

    def reach(side: int) -> float:
        """The size-biased mean of this tail, the unseen row included: the size of what drives its variance."""
        step, tail = linear.steps[side > 0] * total, np.maximum(side * x, 0)
        mass = n * share * tail * tail
        bulk = float(mass.sum()) + step**2
        return (float(mass @ tail) + step**3) / bulk if bulk > 0 else 0.0

    return Mean(linear.value, method, n, m2, m3, (reach(-1), reach(1)), linear.limits, df)


def _by_unit(values: Floats, counted: Bools, groups: Ints | None) -> Floats:
    if groups is None:
        return values[counted]
    members = groups[counted]
    return np.asarray(np.bincount(members, values[counted])[np.bincount(members) > 0], dtype=np.float64)
