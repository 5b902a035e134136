"""Each row's influence on the metrics that are read off a sweep."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from errorbar.stats.arrays import Floats, Ints
from errorbar.stats.data.sweep import Sweep
from errorbar.stats.metrics.formulas import ranking

Steps = Ints | slice

# The constants below are tuned. docs/methods.md says how they were chosen.
_PARTIAL_DOWN, _PARTIAL_UP = 0.9, 0.5
"""How far an unseen row goes towards the worst and the best that a row can do to a partial area."""
_PRECISION_LEVERAGE = 11
"""Average precision's variance is raised by this many times its bias, taken as a share of what it lacks of 1."""
_PRECISION_DOWN = 1.5
"""An unseen row that lowers average precision counts for this many, as a negative may outscore most positives."""
_PRECISION_UP = 1 / 3
"""How far an unseen positive goes towards a precision of 1."""
_EER_UP = 1.4
"""An unseen error counts for this many rows, as the ROC curve may be much flatter or steeper beyond the sample's."""
_NEAR_THE_PEAK = 2.0
"""A threshold could be the true peak if its gap falls short of the best by this many standard errors or fewer."""
_CHERNOFF_MAXIMUM = 0.7907
"""The mean of the maximum of W(t) - t² for a two-sided Brownian motion (Groeneboom 1989)."""


@dataclass(frozen=True)
class StepInfluence:
    at: Callable[[Steps], tuple[Floats, Floats]]
    """Gives the influence of a positive row and of a negative row at each of some steps."""
    down: tuple[float, float]
    """The influence of a positive and of a negative row that would lower the metric, seen or not."""
    up: tuple[float, float]
    bias: tuple[float, float] = (0.0, 0.0)
    """The estimate's upward bias, as so much for each unit of a positive's weight and so much for a negative's."""
    leverage: tuple[float, float] = (0.0, 0.0)
    """The share by which the influences understate the variance, in the same two parts."""
    is_extreme: bool = False
    """Whether the unseen rows are the worst that there can be, and not merely bad ones."""
    optimism: Callable[[Floats], float] | None = None
    """For a maximum over the thresholds, gives its upward bias from the weights of a typical positive and negative."""


def roc_auc(sweep: Sweep, value: float) -> StepInfluence:
    """The placement values of DeLong, DeLong and Clarke-Pearson (1988), centred and divided by their class's size."""
    positives, negatives = sweep.positives, sweep.negatives

    def at(steps: Steps) -> tuple[Floats, Floats]:
        beats = 1 - _middle(sweep.fp, steps) / negatives
        is_beaten = _middle(sweep.tp, steps) / positives
        return (beats - value) / positives, (is_beaten - value) / negatives

    down, up = -value / 2, (1 - value) / 2
    return StepInfluence(at, (down / positives, down / negatives), (up / positives, up / negatives))


def gini(sweep: Sweep, value: float) -> StepInfluence:
    area = roc_auc(sweep, (value + 1) / 2)

    def at(steps: Steps) -> tuple[Floats, Floats]:
        of_positive, of_negative = area.at(steps)
        return 2 * of_positive, 2 * of_negative

    return StepInfluence(at, (2 * area.down[0], 2 * area.down[1]), (2 * area.up[0], 2 * area.up[1]))


def ks(sweep: Sweep, value: float) -> StepInfluence:
    """The influence on the gap at the best threshold, since to first order moving that threshold changes nothing.

    The best of many noisy gaps is too high. Near a peak the noise is a Brownian motion against a parabola, and the
    mean of its maximum follows from the variance across the thresholds that the rows cannot tell from the best.
    """
    (points, gaps), sizes = ranking.gaps_at_corners(sweep), np.array([sweep.positives, sweep.negatives])
    best = int(np.argmax(np.abs(gaps) >= value - 1e-12))
    point, sign = points[best], math.copysign(1, gaps[best])
    rates = np.array([sweep.tp[points], sweep.fp[points]]) / sizes[:, None]
    (tpr, fpr), scales = rates[:, best], np.array([sign, -sign]) / sizes

    def at(steps: Steps) -> tuple[Floats, Floats]:
        called = _places(sweep, steps) < point
        return scales[0] * (called - tpr), scales[1] * (called - fpr)

    def optimism(weights: Floats) -> float:
        variances = weights / sizes @ np.abs(rates - rates[:, [best]])
        near = value - sign * gaps <= _NEAR_THE_PEAK * np.sqrt(variances) + 1e-12
        across = sum(variances[near & side].max(initial=0) for side in (points < point, points > point))
        return float(_CHERNOFF_MAXIMUM / _NEAR_THE_PEAK ** (1 / 3) * math.sqrt(across / 2))

    down, up = np.sort(scales * (np.array([[0], [1]]) - rates[:, best]), axis=0).tolist()
    return StepInfluence(at, (down[0], down[1]), (up[0], up[1]), optimism=optimism)


def partial_auc(sweep: Sweep, value: float, max_fpr: float) -> StepInfluence:
    positives, negatives = sweep.positives, sweep.negatives
    scale = 2 * max_fpr - max_fpr**2
    lost, limit = (1 - value) * scale, max_fpr * negatives
    inside = int(np.searchsorted(sweep.fp, limit))
    reached = float(np.interp(limit, sweep.fp[inside - 1 : inside + 1], sweep.tp[inside - 1 : inside + 1])) / positives
    lost_by_negatives = lost - max_fpr * (1 - reached)

    def at(steps: Steps) -> tuple[Floats, Floats]:
        fp, tp = sweep.fp[:-1][steps], sweep.tp[:-1][steps]
        run, rise = sweep.fp[1:][steps] - fp, sweep.tp[1:][steps] - tp
        within = np.divide(np.clip(limit - fp, 0, run), run, out=np.zeros(len(run)), where=run > 0)
        by_positive = (np.minimum(fp, limit) + within * run * (1 - within / 2)) / negatives
        by_negative = within * (reached - (tp + within * rise / 2) / positives)
        return (lost - by_positive) / (scale * positives), (lost_by_negatives - by_negative) / (scale * negatives)

    part = _PARTIAL_DOWN / scale
    down = part * (lost - max_fpr) / positives, part * (lost_by_negatives - reached / 2) / negatives
    up = _PARTIAL_UP * lost / (scale * positives), 0.0
    # The area rests on the few negatives below the limit, each of which is a large share of them.
    return StepInfluence(at, down, up, leverage=(0.0, 1 / limit))


def average_precision(sweep: Sweep, value: float) -> StepInfluence:
    """Each positive counts itself in the precision at its own score, which makes the estimate too high.

    The unseen rows are a positive below all others, and a negative in the middle of the positives.
    """
    positives, corners = sweep.positives, sweep.corners
    at = _mean_precision(sweep, np.diff(sweep.tp), value, counts_negatives=False)
    called = corners.tp + corners.fp
    terms = corners.rises * corners.fp / (called * called * called * positives)
    bias = float(terms @ corners.fp), float(terms @ corners.tp)
    scale = _PRECISION_LEVERAGE / (1 - value) if value < 1 else 0.0
    loss = _PRECISION_DOWN * value / positives
    down, up = (-loss, -math.log(2) * loss), (_PRECISION_UP * (1 - value) / positives, 0.0)
    return StepInfluence(at, down, up, bias, (scale * bias[0], scale * bias[1]), is_extreme=True)


def eer(sweep: Sweep, value: float) -> StepInfluence:
    """A mix of the two error rates at the crossing, in the proportion that the curve's slope there sets.

    That slope is taken over a stretch that narrows as the sample grows, since a step curve has none of its own.
    """
    positives, negatives = sweep.positives, sweep.negatives
    rarer = min(len(sweep.corners.points), int(np.count_nonzero(sweep.fp[1:] != sweep.fp[:-1])))
    reach = min(0.9, 2 * np.sqrt((value * (1 - value) + 1 / rarer) / rarer))
    first, last = (ranking.point_at(sweep, ranking.crossing(sweep, 1 + side * reach))[1] for side in (-1, 1))
    flat = (last - first) / negatives / (2 * reach)
    point = ranking.crossing(sweep, 1.0)

    def at(steps: Steps) -> tuple[Floats, Floats]:
        called = np.clip(point - _places(sweep, steps), 0, 1)
        return flat * (1 - called - value) / positives, (1 - flat) * (called - value) / negatives

    by_positive, by_negative = flat / positives, (1 - flat) / negatives
    down = -value * by_positive, -value * by_negative
    return StepInfluence(at, down, (_EER_UP * (1 - value) * by_positive, _EER_UP * (1 - value) * by_negative))


def aurc(risk: Sweep, value: float) -> StepInfluence:
    """An error at the coverage c has an influence of about -ln c.

    Of n steps, the unseen error is at the coverage 1/√n. That choice is tuned.
    """
    weight = risk.positives + risk.negatives
    at = _mean_precision(risk, np.diff(risk.tp + risk.fp), value, counts_negatives=True)
    surest = max(1.0, math.log(len(risk.thresholds)) / 2)
    return StepInfluence(at, (0.0, -value / weight), (surest * (1 - value) / weight, 0.0))


def augrc(risk: Sweep, value: float) -> StepInfluence:
    weight = risk.positives + risk.negatives

    def at(steps: Steps) -> tuple[Floats, Floats]:
        by_error, by_right = 1 - _middle(risk.fp, steps) / weight, _middle(risk.tp, steps) / weight
        return (by_error - 2 * value) / weight, (by_right - 2 * value) / weight

    return StepInfluence(at, (0.0, -2 * value / weight), ((0.5 - value) / weight, 0.0))


def _mean_precision(
    sweep: Sweep, added: Floats, value: float, *, counts_negatives: bool
) -> Callable[[Steps], tuple[Floats, Floats]]:
    """The influence on Σ addedᵢ·precisionᵢ / Σ addedᵢ. A row changes the precision at its own step and below it."""
    weight = sweep.positives + counts_negatives * sweep.negatives
    called = sweep.tp[1:] + sweep.fp[1:]
    added /= called
    diluted = added * sweep.tp[1:]
    diluted /= called
    np.cumsum(added[::-1], out=added[::-1])
    np.cumsum(diluted[::-1], out=diluted[::-1])

    def at(steps: Steps) -> tuple[Floats, Floats]:
        tp = sweep.tp[1:][steps]
        own = tp / (tp + sweep.fp[1:][steps]) - value
        return (own + added[steps] - diluted[steps]) / weight, (counts_negatives * own - diluted[steps]) / weight

    return at


def _places(sweep: Sweep, steps: Steps) -> Ints:
    return np.arange(*steps.indices(len(sweep.thresholds))) if isinstance(steps, slice) else steps


def _middle(sums: Floats, steps: Steps) -> Floats:
    return (sums[:-1][steps] + sums[1:][steps]) / 2
