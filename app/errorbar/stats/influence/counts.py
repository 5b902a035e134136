"""Slopes of any formula of the confusion matrix, by the complex step of Squire and Trapp (1998)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from errorbar.stats.arrays import Floats, Ints
from errorbar.stats.counts import Counts
from errorbar.stats.metric import CountRule
from errorbar.stats.sample import ABSTAINED, Sample

_STEP = 1e-30
_CHUNK = 1 << 16


@dataclass(frozen=True, eq=False)
class Gradients:
    """Derivatives by each sum of `Counts`. Rules run along the first axis and classes along the second."""

    hits: Floats
    misses: Floats
    false_alarms: Floats
    rejected: Floats
    cost: Floats

    def at(self, sample: Sample, labels: Ints, decisions: Ints) -> Floats:
        """Each rule's slope for a row in each of these cells."""
        slopes = np.where(
            labels == decisions, self.hits[:, labels], self.misses[:, labels] + self.false_alarms[:, decisions]
        )
        if sample.may_abstain:
            slopes = np.where(decisions == ABSTAINED, self.rejected, slopes)
        return slopes if sample.prices is None else slopes + self.cost * sample.prices[labels, decisions]


@np.errstate(invalid="ignore", divide="ignore", over="ignore")
def gradients(counts: Counts, rules: Sequence[CountRule]) -> Gradients:
    classes = len(counts.hits)
    sums = np.concatenate([counts.hits, counts.misses, counts.false_alarms, [counts.rejected.sum(), counts.cost]])
    step = _STEP * float(counts.priced)
    slopes = np.empty((len(rules), len(sums)))
    width = max(1, _CHUNK // classes)
    for start in range(0, len(sums), width):
        moved = np.arange(start, min(start + width, len(sums)))
        stepped = np.repeat(sums.astype(np.complex128)[:, None], len(moved), axis=1)
        stepped[moved, moved - start] += 1j * step
        hits, misses, false_alarms = stepped[:-2].reshape(3, classes, -1)
        nearby = replace(
            counts,
            hits=hits,
            misses=misses,
            false_alarms=false_alarms,
            rejected=stepped[-2:-1],
            cost=stepped[-1],
            size=float(counts.priced),
        )
        for row, rule in zip(slopes, rules, strict=True):
            row[moved] = rule(nearby).imag
    slopes /= step
    hits, misses, false_alarms = slopes[:, :-2].reshape(len(rules), 3, classes).swapaxes(0, 1)
    return Gradients(hits, misses, false_alarms, slopes[:, -2:-1], slopes[:, -1:])
