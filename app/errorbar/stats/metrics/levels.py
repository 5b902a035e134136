"""Proportions at the threshold where a rate, such as the false positive rate, reaches a given level."""

from bisect import bisect_left, bisect_right

import numpy as np

from errorbar.stats.arrays import Floats
from errorbar.stats.data.counts import Counts
from errorbar.stats.data.sweep import Sweep
from errorbar.stats.metrics.formulas.ranking import point_at
from errorbar.stats.metrics.formulas.replicates import LEVEL_ROUNDING, ScannedSweep
from errorbar.stats.metrics.metric import AtLevel


def level_point(rule: AtLevel, sweep: Sweep, level: float) -> float:
    """The point of the sweep, which is fractional where a tie is shared out. It is NaN if the rate has no rows."""
    per_tp, per_fp = _rate_per_call(rule, sweep.positives, sweep.negatives)
    if not np.isfinite(per_tp + per_fp):
        return np.nan

    def rate(point: int) -> float:
        return float(per_tp * sweep.tp[point] + per_fp * sweep.fp[point])

    points = range(len(sweep.tp))
    if rule.stop == "before":
        return bisect_right(points, level + LEVEL_ROUNDING, key=rate) - 1
    after = min(bisect_left(points, level - LEVEL_ROUNDING, lo=1, key=rate), points[-1])
    if rule.stop == "after" or rate(after) <= level + LEVEL_ROUNDING:
        return after
    return after - (rate(after) - level) / (rate(after) - rate(after - 1))


@np.errstate(invalid="ignore", divide="ignore")
def value_at_point(rule: AtLevel, sweep: Sweep, point: float) -> float:
    if np.isnan(point):
        return np.nan
    tp, fp = np.array(point_at(sweep, point))
    return float(rule.of(Counts.of_cells(tp, fp, sweep.positives - tp, sweep.negatives - fp)))


def drawn_at_level(rule: AtLevel, roc: ScannedSweep, level: float) -> Floats:
    """A batch of bootstrap replicates, each at its own threshold."""
    tp, fp, _ = roc.where(*_rate_per_call(rule, roc.positives, roc.negatives), level, rule.stop)
    return rule.of(Counts.of_cells(tp, fp, roc.positives - tp, roc.negatives - fp))


@np.errstate(invalid="ignore", divide="ignore")
def _rate_per_call(rule: AtLevel, positives: Floats | float, negatives: Floats | float) -> tuple[Floats, Floats]:
    """How much the rate rises for each unit of weight of the positives that are called, and of the negatives."""
    of_positive, of_negative = rule.rate.events(Counts.of_cells(*np.eye(4)))[:2]
    rows = of_positive * positives + of_negative * negatives
    return of_positive / rows, of_negative / rows
