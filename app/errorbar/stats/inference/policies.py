"""Which method bounds a figure: the one of a named policy, or one from the textbook that the caller asked for."""

import math
from collections.abc import Callable
from typing import Literal

from scipy.special import expit, logit

from errorbar.stats.inference.bounds import UNBOUNDED, Bounds, NoBounds, Student, Transformed, Widest
from errorbar.stats.inference.design import SamplingDesign
from errorbar.stats.inference.linearization import Linearization, Share
from errorbar.stats.inference.methods.bayesian_bootstrap import bayesian_bootstrap
from errorbar.stats.inference.methods.difference import DifferenceBounds, PairedDifference, ShareDifference
from errorbar.stats.inference.methods.folded_normal import CalibrationError, folded_normal_bounds
from errorbar.stats.inference.methods.projection import Projected
from errorbar.stats.inference.methods.proportions import BinomialMethod, binomial_bounds
from errorbar.stats.inference.methods.ratio import RatioBounds, ShareRatio, odds_across_strata
from errorbar.stats.inference.methods.score import score_bounds
from errorbar.stats.inference.methods.two_phase import two_phase_bootstrap
from errorbar.stats.inference.methods.woodruff import AtQuantile, Woodruff

Policy = Literal["average", "conservative"]
"""`average` is for reports: its intervals cover as often as they state on average, and are as narrow as that allows.
`conservative` is for decisions: each of its bounds, taken alone, should miss no more often than it states."""

TextbookMethod = Literal["analytic", "exact", "delong_logit"]
"""Each stands for Wilson's and DeLong's intervals. `exact` takes Clopper and Pearson's in place of the first, and
`delong_logit` puts the second on the logit scale."""

_ONE_UNIT = "The rows that it rests on are in effect one row or one group, so nothing shows how they vary."
_ALL_ALIKE = "Every row adds the same to it, so nothing shows how the rows vary."
_FIXED = "With these classes and options, no row could change it."


def bounds(
    figure: Linearization | NoBounds, design: SamplingDesign, policy: Policy | TextbookMethod
) -> Bounds | NoBounds:
    """The bounds on a figure, or the reason why it has none."""
    if isinstance(figure, NoBounds):
        return figure
    if figure.of_shares is not None and policy != "conservative":
        if isinstance(both := _of_two(figure, *figure.of_shares[:2], design, policy), NoBounds):
            return both
        return Projected(figure.value, "mover", figure.limits, both[:2], figure.of_shares[2])
    if isinstance(figure, Share) and figure.event_weight != 1:
        return _transformed(figure, bounds(figure.unweighted, design, policy), figure.from_unweighted)
    if isinstance(figure, ShareRatio):
        return _ratio(figure, figure.numerator, figure.denominator, design, policy)
    if isinstance(figure, ShareDifference):
        return _difference(figure, design, policy)
    if isinstance(figure, AtQuantile):
        return _woodruff(figure, design, policy)
    if design.is_two_phase:
        return _two_phase(figure, design, policy)
    if isinstance(figure, Share) and design.strata is not None:
        if design.strata.has_one_of(figure.influence.counted):
            return bounds(figure, design.unstratified, policy)
        if parts := odds_across_strata(figure, design):
            events, others, factor, whole = parts
            ratio = _ratio(figure, events, others, whole, policy)
            return _transformed(figure, ratio, lambda bound: 1 - 1 / (1 + factor * bound))
    if policy == "conservative":
        return _conservative(figure, design)
    return _average(figure, design) if policy == "average" else _textbook(figure, design, policy)


def _two_phase(figure: Linearization, design: SamplingDesign, policy: Policy | TextbookMethod) -> Bounds | NoBounds:
    if design.among(figure.influence.counted).units < (1 if design.groups is None and figure.is_discrete else 2):
        return NoBounds(figure.value, _ONE_UNIT)
    if policy == "conservative":
        linear = two_phase_bootstrap(figure, design, is_conservative=True)
        if isinstance(figure, PairedDifference) and isinstance(figure.a, ShareRatio):
            return _with_own_bounds(linear, figure, design)
        return linear
    if isinstance(figure, CalibrationError):
        return folded_normal_bounds(figure, design)
    return two_phase_bootstrap(figure, design, is_conservative=False)


def _average(figure: Linearization, design: SamplingDesign) -> Bounds | NoBounds:
    # Within strata, a proportion is a sum of several binomial ones, whose skew only the score bounds follow.
    if isinstance(figure, Share) and design.strata is None:
        return _binomial(figure, design, "modified_wilson")
    if design.among(figure.influence.counted).units < 2:
        return NoBounds(figure.value, _ONE_UNIT)
    if isinstance(figure, CalibrationError):
        return folded_normal_bounds(figure, design)
    return score_bounds(figure, design) or NoBounds(figure.value, _FIXED)


def _conservative(figure: Linearization, design: SamplingDesign) -> Bounds | NoBounds:
    if design.groups is not None and design.among(figure.influence.counted).units < 2:
        return NoBounds(figure.value, _ONE_UNIT)
    if isinstance(figure, Share) and design.strata is None:
        method = "clopper_pearson" if design.is_plain else "korn_graubard"
    else:
        method = "paired_bootstrap" if isinstance(figure, PairedDifference) else "padded_bootstrap"
    linear = bayesian_bootstrap(figure, design, method)
    if not (figure.is_discrete or linear.m2 or any(linear.reach)):
        return NoBounds(figure.value, _ALL_ALIKE)
    if isinstance(figure, PairedDifference) and (design.strata is not None or isinstance(figure.a, ShareRatio)):
        return _with_own_bounds(linear, figure, design)
    return linear


def _with_own_bounds(linear: Bounds, figure: PairedDifference, design: SamplingDesign) -> Bounds:
    """Widens a difference of figures that one row can bend far from a straight line, to what their own bounds imply."""
    a, b = bounds(figure.a, design, "conservative"), bounds(figure.b, design, "conservative")
    if isinstance(a, NoBounds) or isinstance(b, NoBounds):
        return linear
    correlation = design.correlation(figure.a.influence.by_row(), figure.b.influence.by_row())
    own = DifferenceBounds(figure.value, "mover", figure.limits, a, b, correlation=correlation)
    return Widest(figure.value, linear.method, figure.limits, (linear, own))


def _textbook(figure: Linearization, design: SamplingDesign, method: TextbookMethod) -> Bounds | NoBounds:
    """Falls back on the policy for reports where the textbook has no method, or one that would claim certainty."""
    if isinstance(figure, Share) and design.strata is None:
        return _binomial(figure, design, "clopper_pearson" if method == "exact" else "wilson")
    if not figure.is_mann_whitney or (error := math.sqrt(figure.influence.moments(design).variance)) <= 1e-12:
        return _average(figure, design)
    if method != "delong_logit":
        return Student(figure.value, "delong", figure.limits, error)
    low, span = figure.limits[0], figure.limits[1] - figure.limits[0]
    area = (figure.value - low) / span
    on_logit = Student(float(logit(area)), method, UNBOUNDED, error / span / (area * (1 - area)))
    return _transformed(figure, on_logit, lambda bound: low + span * float(expit(bound)))


def _of_two(
    figure: Linearization, first: Share, second: Share, design: SamplingDesign, policy: Policy | TextbookMethod
) -> tuple[Bounds, Bounds, float] | NoBounds:
    """The bounds on two proportions that a figure is made of, and the correlation of their errors."""
    one, other = bounds(first, design, policy), bounds(second, design, policy)
    if isinstance(one, NoBounds) or isinstance(other, NoBounds):
        return NoBounds(figure.value, _ONE_UNIT)
    if design.groups is None and not design.is_two_phase and not isinstance(figure, ShareDifference):
        # The two of a ratio are shares of different rows, which only groups or two phases tie together.
        return one, other, 0.0
    if design.is_plain:
        # Where no row can be an event of both, this is the multinomial's correlation.
        rest = (1 - first.value) * (1 - second.value)
        return one, other, -math.sqrt(first.value * second.value / rest) if rest > 0 else 0.0
    return one, other, design.correlation(first.influence.by_row(), second.influence.by_row())


def _ratio(
    figure: Linearization, top: Share, bottom: Share, design: SamplingDesign, policy: Policy | TextbookMethod
) -> Bounds | NoBounds:
    parts = _of_two(figure, top, bottom, design, policy)
    return parts if isinstance(parts, NoBounds) else RatioBounds.of(*parts)


def _difference(figure: ShareDifference, design: SamplingDesign, policy: Policy | TextbookMethod) -> Bounds | NoBounds:
    if isinstance(parts := _of_two(figure, figure.first, figure.second, design, policy), NoBounds):
        return parts
    first, second, correlation = parts
    return DifferenceBounds(figure.value, "mover", figure.limits, first, second, figure.factor, correlation)


def _woodruff(figure: AtQuantile, design: SamplingDesign, policy: Policy | TextbookMethod) -> Bounds | NoBounds:
    if isinstance(residual := bounds(figure.residual, design, policy), NoBounds):
        return residual
    if policy == "conservative" and (score := score_bounds(figure.residual, design)):
        # What is left of the error may be mostly in the denominator, which only the score bounds allow for.
        residual = Widest(figure.value, residual.method, figure.limits, (residual, score))
    return Woodruff(figure.value, "woodruff", figure.limits, residual, figure.regression, figure.quantile)


def _binomial(share: Share, design: SamplingDesign, method: BinomialMethod) -> Bounds | NoBounds:
    return binomial_bounds(share, design, method) or NoBounds(share.value, _ONE_UNIT)


def _transformed(
    figure: Linearization, source: Bounds | NoBounds, function: Callable[[float], float]
) -> Bounds | NoBounds:
    if isinstance(source, NoBounds):
        return NoBounds(figure.value, source.reason)
    return Transformed(figure.value, source.method, figure.limits, source, function)
