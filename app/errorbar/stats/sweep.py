"""One sort and one sweep of counts, from which every curve, threshold and ranking metric is read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from errorbar.stats.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Sweep:
    """The weight at or above each distinct score, from the highest down.

    `tp` and `fp` start with a 0, for calling nothing positive, so they are one longer than `thresholds`.
    """

    thresholds: Floats
    tp: Floats
    fp: Floats
    steps: Ints | None = None
    """Each row's place in `thresholds`, where it was asked for."""

    @classmethod
    def of(cls, scores: Floats, positive: Bools, weights: Floats | None = None, *, locate: bool = False) -> Self:
        if weights is None and not locate:
            return cls._by_value(scores, positive)
        order = np.argsort(scores)[::-1]
        ranked = scores[order]
        starts = _starts(ranked)
        steps = np.empty(len(scores), dtype=np.int32)
        steps[order] = np.cumsum(starts, dtype=np.int32) - 1
        thresholds = ranked[starts]
        del ranked
        edges = None if len(thresholds) == len(scores) else np.append(np.flatnonzero(starts), len(scores))
        hit = positive[order]
        mass = 1.0 if weights is None else weights[order]
        tp, fp = running(hit * mass), running(~hit * mass)
        return cls(thresholds, tp, fp, steps) if edges is None else cls(thresholds, tp[edges], fp[edges], steps)

    @classmethod
    def _by_value(cls, scores: Floats, positive: Bools) -> Self:
        """Sorting values is several times faster than sorting rows, and the rarer side can be looked up afterwards."""
        rising = np.sort(scores)
        starts = _starts(rising)
        if starts.all():
            distinct, called = rising, np.arange(len(scores) + 1, dtype=np.float64)
        else:
            firsts = np.flatnonzero(starts)
            distinct, called = rising[firsts], np.append(0.0, len(scores) - firsts[::-1])
        positives_are_rarer = 2 * np.count_nonzero(positive) <= len(scores)
        rarer = np.sort(np.compress(positive if positives_are_rarer else ~positive, scores))
        at_each = np.bincount(np.searchsorted(distinct, rarer), minlength=len(distinct))
        found = running(at_each[::-1])
        called -= found
        return cls(distinct[::-1], found, called) if positives_are_rarer else cls(distinct[::-1], called, found)

    @property
    def positives(self) -> float:
        return float(self.tp[-1])

    @property
    def negatives(self) -> float:
        return float(self.fp[-1])

    @property
    def has_both(self) -> bool:
        return self.positives > 0 and self.negatives > 0

    @cached_property
    def rises(self) -> Ints:
        """The steps that hold a positive. Step `i` leads from point `i` to point `i + 1`."""
        return np.flatnonzero(self.tp[1:] != self.tp[:-1])


def running(values: np.ndarray) -> Floats:
    """Cumulative sums, after a leading 0."""
    sums = np.empty(len(values) + 1)
    sums[0] = 0
    sums[1:] = values
    return np.cumsum(sums, out=sums)


def _starts(ranked: Floats) -> Bools:
    starts = np.ones(len(ranked), dtype=np.bool_)
    np.not_equal(ranked[1:], ranked[:-1], out=starts[1:])
    return starts
