"""The metrics that are read off a sweep. Each is NaN where it is undefined."""

from bisect import bisect_left

import numpy as np

from errorbar.stats.arrays import Floats, Ints
from errorbar.stats.data.sweep import Sweep


def roc_auc(sweep: Sweep) -> float:
    """The share of (positive, negative) pairs in the right order, ties counting one half (Bamber 1975)."""
    if not sweep.has_both:
        return np.nan
    return max(0.0, 1 - sweep.corners.misordered / (sweep.positives * sweep.negatives))


def gini(sweep: Sweep) -> float:
    """Somers's (1962) D: the share of pairs in the right order, less the share in the wrong one."""
    return 2 * roc_auc(sweep) - 1


def ks(sweep: Sweep) -> float:
    """The two-sample Kolmogorov-Smirnov statistic: the greatest distance between the classes' distributions."""
    return float(np.abs(gaps_at_corners(sweep)[1]).max()) if sweep.has_both else np.nan


def gaps_at_corners(sweep: Sweep) -> tuple[Ints, Floats]:
    """The points just after and just before positives are added, where TPR - FPR has its extremes, and its values."""
    points = np.concatenate([sweep.corners.points, sweep.corners.points - 1])
    return points, sweep.tp[points] / sweep.positives - sweep.fp[points] / sweep.negatives


def partial_auc(sweep: Sweep, max_fpr: float) -> float:
    if not sweep.has_both:
        return np.nan
    limit = max_fpr * sweep.negatives
    inside = int(np.searchsorted(sweep.fp, limit))
    last = slice(inside - 1, inside + 1)
    fp = np.append(sweep.fp[:inside], limit)
    tp = np.append(sweep.tp[:inside], np.interp(limit, sweep.fp[last], sweep.tp[last]))
    lost = np.diff(fp) @ (sweep.positives - (tp[1:] + tp[:-1]) / 2)
    return float(mcclish(lost / (sweep.positives * sweep.negatives), max_fpr))


def mcclish(area_above: Floats, max_fpr: float) -> Floats:
    """McClish (1989): the partial area rescaled so that chance gives 1/2 and a perfect ranking 1."""
    return 1 - area_above / (2 * max_fpr - max_fpr**2)


def average_precision(sweep: Sweep) -> float:
    """Σ (Rᵢ - Rᵢ₋₁) Pᵢ, with no interpolation."""
    if not sweep.positives:
        return np.nan
    at = sweep.corners
    return max(0.0, 1 - float(at.rises @ (at.fp / (at.tp + at.fp))) / sweep.positives)


def eer(sweep: Sweep) -> float:
    """The false positive rate where the ROC curve, drawn with straight lines, meets FPR = FNR."""
    if not sweep.has_both:
        return np.nan
    return point_at(sweep, crossing(sweep, 1.0))[1] / sweep.negatives


def crossing(sweep: Sweep, level: float) -> float:
    """The fractional point of the sweep at which TPR + FPR, which only rises, reaches `level`."""
    tp, fp, positives, negatives = sweep.tp, sweep.fp, sweep.positives, sweep.negatives

    def height(point: int) -> float:
        return float(tp[point] / positives + fp[point] / negatives)

    after = min(max(bisect_left(range(len(tp)), level, key=height), 1), len(tp) - 1)
    below, above = height(after - 1), height(after)
    return after - 1 + ((level - below) / (above - below) if above > below else 0.0)


def point_at(sweep: Sweep, point: float) -> tuple[float, float]:
    """The true and false positives at a fractional point."""
    before = min(int(point), len(sweep.thresholds) - 1)
    tp, fp = (
        float(sums[before] + (point - before) * (sums[before + 1] - sums[before])) for sums in (sweep.tp, sweep.fp)
    )
    return tp, fp


def aurc(risk: Sweep) -> float:
    """The error rate among the rows accepted, averaged over the coverage (Geifman et al. 2019).

    The sweep's scores are confidences, and its positives are the errors.
    """
    accepted = risk.tp + risk.fp
    if not accepted[-1]:
        return np.nan
    added = np.diff(accepted)
    return float(added @ np.divide(risk.tp[1:], accepted[1:], out=accepted[1:])) / (risk.positives + risk.negatives)


def augrc(risk: Sweep) -> float:
    """The share of all rows that are accepted and wrong, averaged over the coverage (Traub et al. 2024)."""
    errors, right = risk.positives, risk.negatives
    if not errors + right:
        return np.nan
    return max(0.0, errors * right - risk.corners.misordered + errors**2 / 2) / (errors + right) ** 2
