"""The thresholds that are best by the usual criteria, on the sample itself."""

import numpy as np

from errorbar.stats.arrays import Floats, Ints
from errorbar.stats.data.sample import Sample
from errorbar.stats.data.sweep import Sweep, running
from errorbar.vocabulary import Criterion

_ROUNDING = 1e-12
"""Equal fractions can differ in their last bits, and sums of weights in a few more."""
_FEW_POINTS = 1 << 15


def criteria_for(sample: Sample) -> list[Criterion]:
    """The criteria by which a sample has a best threshold. The least cost needs costs."""
    criteria: list[Criterion] = ["youden", "closest_01", "max_f1"]
    return criteria if sample.costs is None else [*criteria, "min_cost"]


def costs_by_cut(sample: Sample, steps: Ints, size: int, mass: Floats | None, power: int = 1) -> Floats:
    """Sums a power of the rows' costs at each cut, where cut `i` calls the rows positive whose step is below `i`."""
    assert sample.positive is not None
    called, passed = (
        np.bincount(
            steps, sample.prices_of(np.full(len(steps), decision)) ** power * (1 if mass is None else mass), size
        )
        for decision in (sample.positive, 1 - sample.positive)
    )
    return running(called) + running(passed[::-1])[::-1]


def row_costs_along(sample: Sample, sweep: Sweep) -> Floats | None:
    """The total cost at each point of a sweep if costs differ by row, so that the counts there do not give it."""
    if sample.row_costs is None or not sample.is_binary:
        return None
    assert sweep.steps is not None
    return costs_by_cut(sample, sweep.steps, len(sweep.thresholds), sample.weights)


def cost_merit(costs: Floats) -> Floats:
    """How much each cut saves on the first, on a scale of about 1."""
    return np.asarray((costs[0] - costs) / (np.abs(costs).max() or 1))


def merit(sample: Sample, tp: Floats, fp: Floats, positives: float, negatives: float, criterion: Criterion) -> Floats:
    """How good each point is, unless it takes costs that differ by row. Higher is better, on a scale of about 1."""
    match criterion:
        case "youden":
            return tp / positives - fp / negatives
        case "closest_01":
            distance: Floats = np.sqrt(np.square(1 - tp / positives) + np.square(fp / negatives))
            return -distance
        case "max_f1":
            return 2 * tp / (tp + fp + positives)
        case "min_cost":
            per_tp, per_fp = _savings(sample)
            return (tp * per_tp + fp * per_fp) / (positives * abs(per_tp) + negatives * abs(per_fp) or 1)


def best_points(sample: Sample, sweep: Sweep, criterion: Criterion) -> Ints:
    """The points of the sweep that tie for best, from the highest threshold down. Both classes must be present.

    Point `i` has the threshold `sweep.thresholds[i - 1]`. Point 0 calls nothing positive, and is given only where it
    is strictly best.
    """
    points: Ints
    if criterion == "min_cost" and (costs := row_costs_along(sample, sweep)) is not None:
        points, merits = np.arange(1, len(costs)), cost_merit(costs)[1:]
    else:
        # A point that only adds false positives to the one before it cannot be better.
        points = np.arange(1, len(sweep.tp)) if _rewards_errors(sample, criterion) else sweep.corners.points
        if criterion != "min_cost" and len(points) > _FEW_POINTS:
            points = points[slice(*points.searchsorted(_promising_stretch(sample, sweep, criterion), "right"))]
        merits = merit(sample, sweep.tp[points], sweep.fp[points], sweep.positives, sweep.negatives, criterion)
    best = merits.max()
    if criterion == "min_cost" and best < -_ROUNDING:
        return np.zeros(1, dtype=np.intp)
    return points.compress(merits >= best - _ROUNDING)


def _promising_stretch(sample: Sample, sweep: Sweep, criterion: Criterion) -> Ints:
    """Two key points, such that every best point lies after the first and no later than the second.

    A point between two neighbours cannot beat the true positives of the later with the false positives of the earlier.
    """
    keys, totals = sweep.key_points, (sweep.positives, sweep.negatives)
    tp, fp = sweep.tp[keys], sweep.fp[keys]
    reached, possible = (merit(sample, tp[1:], wrong, *totals, criterion) for wrong in (fp[1:], fp[:-1]))
    promising = np.flatnonzero(possible >= reached.max() - 2 * _ROUNDING)
    return keys[[promising[0], promising[-1] + 1]]


def _rewards_errors(sample: Sample, criterion: Criterion) -> bool:
    return criterion == "min_cost" and _savings(sample)[1] >= 0


def _savings(sample: Sample) -> tuple[float, float]:
    """What calling a positive row positive saves, and what calling a negative row positive does."""
    assert sample.costs is not None
    assert sample.positive is not None
    saved = sample.costs[:, 1 - sample.positive] - sample.costs[:, sample.positive]
    return float(saved[sample.positive]), float(saved[1 - sample.positive])
