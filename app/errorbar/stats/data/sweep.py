"""One sort and one sweep of counts, from which every curve, threshold and ranking metric is read."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from errorbar.stats.arrays import LONG, Bools, Floats, Ints, Numbers, at_places, dot, marked_places, unwrapped

_KEY_POINTS = 2048
_ROWS_AT_ONCE = 1 << 17
_THINNED_FROM = 1 << 16
_THINNED_STEP = 0.002


@dataclass(frozen=True, eq=False)
class Corners:
    """The points of a sweep at which positives are added. Most metrics need no others."""

    points: Ints
    tp: Floats
    fp: Floats
    rises: Floats
    fp_before: Floats
    misordered: Numbers
    """The weight of the pairs in which the negative scores higher, and half that of the tied pairs."""


@dataclass(frozen=True, eq=False)
class Sweep:
    """The weight at or above each distinct score, from the highest down.

    `tp` and `fp` start with a 0, for calling nothing positive, so they are one longer than `thresholds`. The sweeps
    of a stack of samples lie along a second axis, where the shorter ones end in steps that hold no rows.
    """

    thresholds: Floats
    tp: Floats
    fp: Floats
    steps: Ints | None = None
    """Each row's place in `thresholds`, where it was asked for."""
    thinned_from: int = 0
    """The number of steps that were merged into these, if this is a `thinned` sweep."""

    @classmethod
    def of(cls, scores: Floats, positive: Bools, weights: Floats | None = None, *, locate: bool = False) -> Self:
        if weights is None and not locate:
            return cls._by_value(scores, positive)
        order = np.argsort(scores)[::-1]
        ranked = scores[order]
        starts = starts_of_ties(ranked)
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
    def stacked(cls, scores: Floats, positive: Bools, present: Bools) -> Self:
        """The sweeps of a stack of unweighted samples, whose rows `present` tells from the padding that follows."""
        order = np.argsort(np.where(present, -scores, np.inf), axis=0)
        ranked, is_last = at_places(scores, order), present.copy()
        is_last[:-1] &= (ranked[1:] != ranked[:-1]) | ~present[1:]
        ends = marked_places(is_last)
        tp, fp = np.zeros((2, len(ends) + 1, scores.shape[1]))
        tp[1:] = at_places(at_places(positive, order).cumsum(axis=0), ends)
        fp[1:] = ends + 1 - tp[1:]
        return cls(at_places(ranked, ends), tp, fp)

    @classmethod
    def coarse(cls, scores: Floats, positive: Bools, weights: Floats | None = None) -> Self:
        """A located sweep in which all the negatives between two positives make one step, whose threshold is NaN.

        The areas under the ROC and precision-recall curves, and each row's influence on them, are those of the full
        sweep. Where positives are few, this one is much shorter, and it needs no sort of all the rows together.
        """
        anchors = np.append(np.unique(scores[positive]), np.inf)
        size, steps = 2 * len(anchors) - 1, np.empty(len(scores), dtype=np.int32)
        for start in range(0, len(scores), _ROWS_AT_ONCE):
            some = scores[start : start + _ROWS_AT_ONCE]
            order = np.argsort(some)
            ranked = some[order]
            places = np.searchsorted(anchors, ranked)
            steps[start:][order] = size - 1 - 2 * places - (anchors[places] == ranked)
        masses = [
            np.bincount(steps[side], None if weights is None else weights[side], size) for side in (positive, ~positive)
        ]
        thresholds = np.full(size, np.nan)
        thresholds[1::2] = anchors[-2::-1]
        held = masses[0] + masses[1] > 0
        steps = (np.cumsum(held, dtype=np.int32) - 1)[steps]
        return cls(thresholds[held], running(masses[0][held]), running(masses[1][held]), steps)

    @classmethod
    def _by_value(cls, scores: Floats, positive: Bools) -> Self:
        """Sorting values is several times faster than sorting rows, so each score carries its row's label with it."""
        if scores.min(initial=0) >= 0:
            ranked, hit = _sorted_sizes(scores, positive, falling=True)
        else:
            below = scores < 0
            high, high_hit = _sorted_sizes(scores.compress(~below), positive.compress(~below), falling=True)
            low, low_hit = _sorted_sizes(scores.compress(below), positive.compress(below), falling=False)
            ranked, hit = np.concatenate([high, -low]), np.concatenate([high_hit, low_hit])
        if len(ranked) >= LONG:
            from errorbar.stats.data import kernels

            return cls(*kernels.swept(ranked, hit))
        edges = np.flatnonzero(np.append(starts_of_ties(ranked), True))
        tp = running(hit)[edges]
        return cls(ranked[edges[:-1]], tp, edges - tp)

    def folded(self, cutoff: float, sureness: Floats) -> Self:
        """The sweep of the same unweighted rows by each step's `sureness`, with the errors at `cutoff` as positives."""
        from errorbar.stats.data import kernels

        called = int(np.count_nonzero(self.thresholds >= cutoff))
        return type(self)(*kernels.folded(self.tp, self.fp, called, sureness))

    @cached_property
    def thinned(self) -> "Sweep":
        """This sweep of unweighted rows or, if it is long, one in which neighbouring steps are merged.

        Apart from its last, the steps that are merged hold at most 0.2% of the positives above them and of those below
        them, and likewise of the negatives. So even a rate that is close to 0 or 1 hardly changes within them.
        """
        if len(self.thresholds) < _THINNED_FROM:
            return self
        found = [np.array([0, len(self.thresholds)])]
        for sums in self.tp, self.fp:
            ladder = distinct(np.exp(np.arange(0, np.log1p(sums[-1]), _THINNED_STEP)).astype(np.intp))
            found += [sums.searchsorted(ladder), sums.searchsorted(sums[-1] + 1 - ladder[::-1])]
        points = distinct(np.concatenate(found))
        return Sweep(self.thresholds[points[1:] - 1], self.tp[points], self.fp[points], None, len(self.thresholds))

    @cached_property
    def positives(self) -> Numbers:
        return unwrapped(self.tp[-1])

    @cached_property
    def negatives(self) -> Numbers:
        return unwrapped(self.fp[-1])

    @cached_property
    def has_both(self) -> bool:
        return bool(np.minimum(self.tp[-1], self.fp[-1]).min() > 0)

    @property
    def length(self) -> Numbers:
        """The number of distinct scores, which leaves out the steps that pad a stack."""
        if self.tp.ndim == 1:
            return self.thinned_from or len(self.thresholds)
        return np.count_nonzero(np.diff(self.tp + self.fp, axis=0), axis=0)

    def first_reaching(self, level: Numbers, height: Callable[[Numbers, Numbers], Numbers]) -> Numbers:
        """The first point at which a rising function of `tp` and `fp` is at least `level`."""
        tp, fp = self.tp, self.fp
        if tp.ndim == 1:
            return bisect_left(range(len(tp)), level, key=lambda point: height(tp.item(point), fp.item(point)))
        return np.count_nonzero(height(tp, fp) < level, axis=0)

    @cached_property
    def corners(self) -> Corners:
        points = marked_places(self.tp[1:] != self.tp[:-1])
        tp, fp_before, fp = at_places(self.tp[1:], points), at_places(self.fp, points), at_places(self.fp[1:], points)
        rises = tp.copy()
        rises[1:] -= tp[:-1]
        return Corners(points + 1, tp, fp, rises, fp_before, (dot(rises, fp_before) + dot(rises, fp)) / 2)

    @cached_property
    def gaps(self) -> Floats:
        """TPR - FPR just after each corner's positives are added, then just before. Its extremes are among these."""
        corners = self.corners
        gaps: Floats = np.concatenate([corners.tp, at_places(self.tp, corners.points - 1)])
        gaps /= self.positives
        gaps -= np.concatenate([corners.fp, corners.fp_before]) / self.negatives
        return gaps

    @cached_property
    def key_points(self) -> Ints:
        """All points of a short sweep. Of a long one, enough that neither rate moves far between two.

        The points at both ends are kept densely too, because ratios such as precision swing widely there.
        """
        last = len(self.thresholds)
        if last <= 4 * _KEY_POINTS:
            return np.arange(last + 1)
        even = np.concatenate(
            [np.searchsorted(sums, np.linspace(0, sums[-1], _KEY_POINTS)) for sums in (self.tp, self.fp)]
        )
        early = np.geomspace(1, last, _KEY_POINTS // 2).astype(np.intp)
        return distinct(np.concatenate([even, even - 1, early, last - early, [last]]).clip(0, last))


def distinct(values: np.ndarray) -> np.ndarray:
    """Does what `np.unique` does, whose hashing is several times slower than a sort."""
    ranked = np.sort(values)
    return ranked.compress(starts_of_ties(ranked))


def running(values: np.ndarray) -> Floats:
    """Cumulative sums, after a leading 0."""
    sums = np.empty(len(values) + 1)
    sums[0] = 0
    sums[1:] = values
    return np.cumsum(sums, out=sums)


def _sorted_sizes(scores: Floats, positive: Bools, *, falling: bool) -> tuple[Floats, Bools]:
    """Sorts absolute values. Floats of one sign sort as their bits do, and dropping the sign frees one for a label."""
    keys = np.ascontiguousarray(scores, dtype=np.float64).view(np.uint64) << np.uint64(1)
    keys |= positive
    if falling:
        np.invert(keys, out=keys)
    keys.sort()
    if falling:
        np.invert(keys, out=keys)
    hit = (keys.astype(np.uint8) & 1).view(np.bool_)
    keys >>= np.uint64(1)
    return keys.view(np.float64), hit


def starts_of_ties(ranked: np.ndarray) -> Bools:
    """Marks each of some sorted values that differs from the one before it."""
    starts = np.ones(len(ranked), dtype=np.bool_)
    np.not_equal(ranked[1:], ranked[:-1], out=starts[1:])
    return starts
