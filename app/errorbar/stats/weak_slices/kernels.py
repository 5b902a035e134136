"""The compiled core of the search: histograms of all features over some rows, and the best condition in each."""

import math

import numpy as np

from errorbar.stats.arrays import Floats, Ints
from errorbar.stats.compiled import kernel
from errorbar.stats.weak_slices.binned import FIRST, MISSING, RARE

MOST_VALUES = 5
"""A condition lists no more categories than this."""
_FORMS = 7
_IS_MISSING, _IS_PRESENT, _BELOW, _FROM, _BETWEEN, _IS, _IS_AMONG = range(_FORMS)
EXCESS, _VARIANCE, _ROWS = range(3)


@kernel
def evidence(excess: float, variance: float, whole: float, jump: float) -> float:
    """How unlikely chance is to give some rows this much more loss than the rest, as minus the log of a probability.

    This is the exponent of Bennett's (1962) inequality, for a sum with this `variance` out of the `whole`, whose
    rows add steps of the size `jump`. Unlike z² / 2, it is not taken in by a few large losses in a small slice.
    """
    spread = variance * (1 - variance / whole)
    if excess <= 0 or spread <= 0:
        return 0.0
    u = jump * excess / spread
    return excess * excess / (2 * spread) if u < 1e-4 else spread / (jump * jump) * ((1 + u) * math.log1p(u) - u)


@kernel
def histograms(codes: Ints, rows: Ints, excess: Floats, variance: Floats, width: int) -> Floats:
    """The sums of the excess, the variance and the rows, for each code of each feature."""
    sums = np.zeros((codes.shape[1], width, 3))
    for row in rows:
        own, spread = excess[row], variance[row]
        for feature in range(codes.shape[1]):
            code = codes[row, feature]
            sums[feature, code, EXCESS] += own
            sums[feature, code, _VARIANCE] += spread
            sums[feature, code, _ROWS] += 1
    return sums


@kernel
def form_and_cost(start: int, stop: int, size: int, of_cuts: float) -> tuple[int, float]:
    """The form of the condition that takes a span of a feature's codes, and its cost, which is infinite if none."""
    if start < FIRST:
        is_condition = stop == (RARE if start == MISSING else size)
        return _IS_MISSING if start == MISSING else _IS_PRESENT, math.log(2) if is_condition else math.inf
    if not math.isnan(of_cuts):
        form = _BELOW if start == FIRST else _FROM if stop == size else _BETWEEN
        return form, math.inf if stop - start == size - FIRST else math.log(2) + of_cuts + (form == _BETWEEN)
    named, among = stop - start, size - FIRST
    if named > MOST_VALUES:
        return _IS_AMONG, math.inf
    ways = math.lgamma(among + 1) - math.lgamma(named + 1) - math.lgamma(among - named + 1)
    return _IS if named == 1 else _IS_AMONG, ways + named - 1


@kernel
def best_conditions(
    sums: Floats, sizes: Ints, cut_costs: Floats, price: float, whole: float, jump: float, fewest: int, most: int
) -> tuple[Floats, Ints, Ints]:
    """Finds each feature's best condition of each form, among those that keep from `fewest` to `most` rows.

    Gives each one's evidence and cost, each feature's codes in some order, and the span of those that each takes.
    A feature without `cut_costs`, which are then NaN, has categories.
    """
    count, width = sums.shape[:2]
    found, spans = np.zeros((count, _FORMS, 2)), np.zeros((count, _FORMS, 2), np.int64)
    found[:, :, 1] = np.inf
    orders, running = np.zeros((count, width), np.int64), np.zeros((width + 1, 3))
    for feature in range(count):
        size, costs, order = sizes[feature], cut_costs[feature], orders[feature]
        is_ordered = not np.isnan(costs[0])
        order[:] = np.arange(width)
        if not is_ordered:
            bins = sums[feature, FIRST:size]
            order[FIRST:size] = FIRST + np.argsort(-bins[:, EXCESS] / np.sqrt(bins[:, _VARIANCE] + 1e-300))
        for place in range(size):
            for part in range(3):
                running[place + 1, part] = running[place, part] + sums[feature, order[place], part]
        for start in range(size):
            for stop in range(start + 1, size + 1 if is_ordered or start <= FIRST else 0):
                excess = running[stop, EXCESS] - running[start, EXCESS]
                variance = running[stop, _VARIANCE] - running[start, _VARIANCE]
                if excess <= 0 or not fewest <= running[stop, _ROWS] - running[start, _ROWS] <= most:
                    continue
                form, cost = form_and_cost(start, stop, size, costs[start] + costs[stop])
                cost *= price
                needed = found[feature, form, 0] - found[feature, form, 1] + cost
                # The evidence is at most z² / 2, which needs no logarithm.
                if cost == math.inf or excess * excess <= 2 * needed * variance * (1 - variance / whole):
                    continue
                shown = evidence(excess, variance, whole, jump)
                if shown > needed:
                    found[feature, form, 0], found[feature, form, 1] = shown, cost
                    spans[feature, form, 0], spans[feature, form, 1] = start, stop
    return found, orders, spans
