"""What weights and groups do to the amount of evidence in a sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, stdtrit

from errorbar.stats.arrays import Floats
from errorbar.stats.counts import Cells, Counts
from errorbar.stats.metric import Proportion
from errorbar.stats.sample import Sample

_CHUNK = 1 << 16


@dataclass(eq=False)
class Design:
    sample: Sample

    @cached_property
    def unit_weight(self) -> float:
        """The weight of the unit that a randomly chosen bit of weight lies in: Σw² / Σw."""
        sample = self.sample
        weights = sample.weights if sample.group_codes is None else sample.sum_by(sample.group_codes, 0)
        return 1.0 if weights is None else float(weights @ weights) / sample.total

    @property
    def effective_units(self) -> float:
        """Kish's (1965) effective sample size."""
        return self.sample.total / self.unit_weight

    def widened(self, level: float) -> float:
        """The normal level whose critical value is that of Student's t, for a variance estimated from few groups."""
        if self.sample.groups is None:
            return level
        freedom = max(self.effective_units - 1, 1)
        critical = stdtrit(freedom, (1 + level) / 2) * np.sqrt((freedom + 1) / freedom)
        return min(float(2 * ndtr(critical) - 1), 1 - 1e-15)

    @np.errstate(invalid="ignore", divide="ignore")
    def trials(self, counts: Counts, rules: Sequence[Proportion]) -> Floats:
        """For each proportion, the events and trials of the plain binomial sample that is as precise as this one.

        Korn and Graubard's (1998) effective size, p(1 - p) over the linearised variance, has no value without events.
        So a fraction of a row, in a unit of the usual weight, is added to the events and to the others.
        """
        events, others = _split(counts, rules)
        weight = events + others
        if self.sample.is_plain:
            return np.stack([events, weight], axis=1)
        events2, others2, both = self._products(counts, rules)
        share, usual = events / weight, (events2 + others2 + 2 * both) / weight
        prior = self.sample.total / self.sample.n * (0.5 if self.sample.groups is None else 0.25)
        per_event, per_other = (
            (events2 + prior * usual) / (events + prior),
            (others2 + prior * usual) / (others + prior),
        )
        per_trial = (1 - share) * per_event + share * per_other - 2 * both / weight
        # Groups that happen to be alike must not count for more than their rows would if independent.
        size = weight / np.maximum(per_trial, 1.0 if self.sample.weights is None else self.sample.weights.min())
        return np.stack([share * size, size], axis=1)

    def _products(self, like: Counts, rules: Sequence[Proportion]) -> Floats:
        """Over the units, the sums of events², others² and events·others."""
        sample = self.sample
        if sample.weights is not None and sample.groups is None:
            cells = Cells.of(replace(sample, predictions=sample.decisions, weights=sample.weights**2))
            squared = Counts.of(sample, cells.labels, cells.decisions, cells.mass)
            events, others = _split(replace(squared, positive=like.positive), rules)
            return np.array([events, others, 0 * events])
        sums = np.zeros(())
        for by_group in self._counts_by_group():
            events, others = _split(replace(by_group, positive=like.positive), rules)
            sums = sums + np.array([np.vecdot(events, events), np.vecdot(others, others), np.vecdot(events, others)])
        return sums

    def _counts_by_group(self) -> Iterator[Counts]:
        sample = self.sample
        assert sample.group_codes is not None
        width = max(1, _CHUNK // len(sample.classes))
        order = np.argsort(sample.group_codes) if sample.units > width else np.arange(sample.n)
        groups, starts = sample.group_codes[order], range(0, sample.units, width)
        edges = [0, *np.searchsorted(groups, starts[1:]).tolist(), sample.n]
        for start, rows in zip(starts, map(slice, edges, edges[1:]), strict=True):
            yield Counts.by_group(sample, order[rows], groups[rows] - start, min(width, sample.units - start))


def _split(counts: Counts, rules: Sequence[Proportion]) -> tuple[Floats, Floats]:
    return np.array([rule.events(counts) for rule in rules]), np.array([rule.others(counts) for rule in rules])
