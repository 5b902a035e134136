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

_CHUNK = 1 << 20

Question = tuple[Proportion, bool]
"""A proportion, and whether it is asked of each class against the rest."""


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
    def trials(self, counts: Counts, questions: Sequence[Question]) -> list[tuple[Floats, Floats]]:
        """For each proportion, the events and trials of the plain binomial sample that is as precise as this one.

        Korn and Graubard's (1998) effective size, p(1 - p) over the linearised variance, has no value without events.
        So a fraction of a row, in a unit of the usual weight, is added to the events and to the others.
        """
        totals = _split(counts, questions)
        if self.sample.is_plain:
            return [(events, events + others) for events, others in totals]
        prior = self.sample.total / self.sample.n * (0.5 if self.sample.groups is None else 0.25)
        binomials = []
        for (events, others), (events2, others2, both) in zip(totals, self._products(questions), strict=True):
            weight = events + others
            share, usual = events / weight, (events2 + others2 + 2 * both) / weight
            per_event, per_other = (
                (b + prior * usual) / (a + prior) for a, b in ((events, events2), (others, others2))
            )
            per_trial = (1 - share) * per_event + share * per_other - 2 * both / weight
            # Groups that happen to be alike must not count for more than their rows would if independent.
            size = weight / np.maximum(per_trial, 0 if self.sample.groups is None else self._lightest)
            binomials.append((share * size, size))
        return binomials

    @cached_property
    def _lightest(self) -> float:
        return 1.0 if self.sample.weights is None else float(self.sample.weights.min())

    def _products(self, questions: Sequence[Question]) -> list[Floats]:
        """Over the units, the sums of events², others² and events·others."""
        sample = self.sample
        if sample.weights is not None and sample.groups is None:
            cells = Cells.of(replace(sample, predictions=sample.decisions, weights=sample.weights**2))
            squared = Counts.of(sample, cells.labels, cells.decisions, cells.mass)
            return [np.array([events, others, 0 * events]) for events, others in _split(squared, questions)]
        sums: list[Floats] = [np.zeros(1)[0]] * len(questions)
        for by_group in self._counts_by_group():
            for index, (events, others) in enumerate(_split(by_group, questions)):
                products = [np.vecdot(events, events), np.vecdot(others, others), np.vecdot(events, others)]
                sums[index] = sums[index] + np.array(products)
        return sums

    def _counts_by_group(self) -> Iterator[Counts]:
        sample = self.sample
        assert sample.group_codes is not None
        width = max(1, _CHUNK // len(sample.classes))
        for start in range(0, sample.units, width):
            rows = np.flatnonzero((sample.group_codes >= start) & (sample.group_codes < start + width))
            yield Counts.by_group(sample, rows, sample.group_codes[rows] - start, min(width, sample.units - start))


def _split(counts: Counts, questions: Sequence[Question]) -> list[tuple[Floats, Floats]]:
    each = counts.each_class
    views = [(rule, each if of_each else counts) for rule, of_each in questions]
    return [(rule.events(view), rule.others(view)) for rule, view in views]
