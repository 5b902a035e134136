"""Compiled passes over long arrays, each of which does in one pass what takes NumPy several."""

import numpy as np

from errorbar.stats.arrays import Bools, Floats, Ints
from errorbar.stats.compiled import kernel

_CELLS_PER_ANCHOR = 16
_ONE = np.uint64(1)
"""An index without a sign spares each access a check for a negative one."""


@kernel
def swept(ranked: Floats, positive: Bools) -> tuple[Floats, Floats, Floats]:
    """The distinct values of some falling scores, and the running counts of the positives and of the negatives."""
    thresholds, tp, fp = np.empty(len(ranked)), np.empty(len(ranked) + 1), np.empty(len(ranked) + 1)
    size, hits, last, tp[0], fp[0] = np.uint64(0), 0, np.nan, 0, 0
    for row, score in enumerate(ranked):
        size += np.uint64(score != last)
        hits += positive[row]
        thresholds[size - _ONE], tp[size], fp[size], last = score, hits, row + 1 - hits, score
    return thresholds[:size], tp[: size + _ONE], fp[: size + _ONE]


@kernel
def folded(tp: Floats, fp: Floats, called: int, sureness: Floats) -> tuple[Floats, Floats, Floats]:
    """The distinct values of `sureness`, and the running counts of the wrong and of the right decisions.

    The first `called` steps of a sweep are called positive. Sureness falls down to there and rises after it, so the
    steps are taken from both ends, the surer first.
    """
    steps, bits = np.uint64(len(sureness)), sureness.view(np.int64)
    thresholds, wrong, right = np.empty(steps), np.empty(steps + _ONE), np.empty(steps + _ONE)
    size, top, bottom, last, wrong[0], right[0] = np.uint64(0), np.uint64(0), steps, -1, 0, 0
    for _ in range(steps):
        # No sureness is negative, so their bits compare as they do, and sooner.
        upper, lower = bits[top], bits[bottom - _ONE]
        top += np.uint64(upper >= lower)
        bottom -= np.uint64(upper < lower)
        size += np.uint64(max(upper, lower) != last)
        thresholds.view(np.int64)[size - _ONE] = last = max(upper, lower)
        wrong[size], right[size] = fp[top] + tp[steps] - tp[bottom], tp[top] + fp[steps] - fp[bottom]
    # Among the least sure steps, which tie, the two ends need not have met at the cutoff.
    wrong[size], right[size] = fp[called] + tp[steps] - tp[called], tp[called] + fp[steps] - fp[called]
    return thresholds[:size], wrong[: size + _ONE], right[: size + _ONE]


@kernel
def highest_columns(table: Floats, sign: float) -> Ints:
    """For each row, the first column in which `sign` times the value is highest."""
    found = np.empty(len(table), np.intp)
    for row in range(len(table)):
        best, highest = 0, sign * table[row, 0]
        for column in range(1, table.shape[1]):
            value = sign * table[row, column]
            best = column if value > highest else best
            highest = max(highest, value)
        found[row] = best
    return found


@kernel
def places_among(anchors: Floats, scores: Floats) -> Ints:
    """The places of scores among some distinct and rising ones, from the highest down and odd on an anchor.

    The anchors' bits are laid on a grid, so each score is sought among the few that share its cell.
    """
    marks, bits = anchors.view(np.int64), scores.view(np.int64)
    lowest, highest = _rising(marks[0]), _rising(marks[-1])
    shift = 0
    while (highest - lowest) >> shift > min(_CELLS_PER_ANCHOR * len(anchors), len(scores)):
        shift += 1
    before = np.zeros(((highest - lowest) >> shift) + 2, np.uint32)
    for mark in marks:
        before[((_rising(mark) - lowest) >> shift) + 1] += 1
    for cell in range(1, len(before)):
        before[cell] += before[cell - 1]
    places = np.empty(len(scores), np.intp)
    for row, score in enumerate(scores):
        cell = (min(max(_rising(bits[row]), lowest), highest) - lowest) >> shift
        below, end = np.intp(before[cell]), np.intp(before[cell + 1])
        while end - below > 1:
            middle = (below + end) // 2
            below, end = (middle, end) if anchors[middle] <= score else (below, middle)
        nearest = anchors[below]
        places[row] = 2 * (len(anchors) - below) - (nearest < score) - (nearest <= score)
    return places


@kernel(inline="always")
def _rising(bits: int) -> int:
    """A whole number that never falls as the float with these bits rises. Two of them differ by less than 2⁶³."""
    size = (bits & 0x7FFFFFFFFFFFFFFF) >> 1
    return -size if bits < 0 else size
