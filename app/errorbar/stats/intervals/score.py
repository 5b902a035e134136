"""Wilson's idea for any metric: a bound is judged by the variance that the metric would have if it lay there."""

from math import sqrt

from errorbar.stats.influence.spread import Spread
from errorbar.stats.intervals.design import Design

UNSEEN_ROWS = 0.5
THIN_SIDE = 2 / 3


def score_interval(value: float, spread: Spread, z: float, design: Design) -> tuple[float, float]:
    """The values θ with (θ - value)² ≤ z²·Var(θ).

    Reweighting the rows so that the metric moves by d changes its variance by d·third/variance, less d²/units; for a
    proportion that is exact, and gives Wilson's interval. A sample cannot show the skew that comes from rows it lacks,
    so on each side that rate of change also counts half of one such row. This is what keeps an interval open when
    there are no errors. On the side where the variance shrinks, it shrinks at the slower rate of empirical likelihood.
    """
    unit_weight, units = design.unit_weight, design.effective_units

    def reach(third: float, unseen: float) -> float:
        second = spread.variance + UNSEEN_ROWS * unseen**2
        growth = (third + UNSEEN_ROWS * unseen**3) / second if second > 0 else 0.0
        half = z**2 * growth * (1 if growth > 0 else THIN_SIDE) / 2
        damping = 1 + z**2 / units
        return (half + sqrt(half**2 + damping * z**2 * spread.variance)) / damping

    return value - reach(-spread.third, -spread.down * unit_weight), value + reach(
        spread.third, spread.up * unit_weight
    )
