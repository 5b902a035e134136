"""The summaries of a sample that several metrics share, each made once and only if it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from errorbar.stats.arrays import LONG, Bools, Floats, Ints
from errorbar.stats.data.counts import ConfusionCells, Counts, cell_codes
from errorbar.stats.data.extremes import extreme_columns
from errorbar.stats.data.listed import ListedScores
from errorbar.stats.data.placements import Placements, placements
from errorbar.stats.data.sample import ABSTAINED, Sample
from errorbar.stats.data.sweep import Sweep
from errorbar.stats.inference.methods.folded_normal import Forecasts
from errorbar.stats.metrics.best_points import best_points, criteria_for
from errorbar.stats.metrics.formulas.calibration import forecasts_of
from errorbar.stats.metrics.formulas.class_ranking import ClassAreas
from errorbar.stats.metrics.formulas.class_ranking_influence import ClassAreaInfluences
from errorbar.stats.metrics.formulas.confidence import confidences, confidences_from_cutoff
from errorbar.stats.metrics.formulas.recalibration import LogisticFit, Logits
from errorbar.vocabulary import Criterion

_MOST_KEPT_TERMS = 1 << 21


@dataclass(eq=False)
class Summaries:
    """Holds a sample with its count tables, sweeps and fits, each of which is made when it is first needed."""

    sample: Sample
    locate: bool = False
    """Whether the sweeps must know each row's step even where the rows are interchangeable."""
    coarse: bool = False
    """Whether `roc` is wanted only for the AUC and the average precision, for which a coarse sweep will do."""
    may_thin: bool = False
    """Whether intervals may come from thinned sweeps, which is not so where they must equal another tool's."""
    _fits: dict[bool, LogisticFit] = field(default_factory=dict, init=False)
    _terms: dict[Callable[[Sample], Floats], Floats] = field(default_factory=dict, init=False)

    @property
    def rows(self) -> Sample:
        """The rows that the metrics of scores are about."""
        return self.sample.classified

    def terms(self, per_row: Callable[[Sample], Floats]) -> Floats:
        """Each row's term in a mean. It is kept, unless it is both quick to make and large."""
        if len(self.sample.classes) <= 2 and len(self.sample.labels) > _MOST_KEPT_TERMS:
            return per_row(self.rows)
        if per_row not in self._terms:
            self._terms[per_row] = per_row(self.rows)
        return self._terms[per_row]

    @cached_property
    def cells(self) -> ConfusionCells:
        return ConfusionCells.of(self.sample)

    @cached_property
    def cell_of_row(self) -> Ints:
        codes, occupied = cell_codes(self.sample), self.cells.codes
        places = np.zeros(occupied.max(initial=0) + 1, dtype=np.min_scalar_type(len(occupied)))
        places[occupied] = np.arange(len(occupied))
        return places[codes]

    @cached_property
    def counts(self) -> Counts:
        sample = self.sample
        counts = Counts.of(sample, self.cells.labels, self.cells.decisions, self.cells.mass)
        if sample.row_costs is None or sample.decisions is None:
            return counts
        return replace(counts, cost=np.asarray(sample.mean(sample.prices_of(sample.decisions)) * sample.total))

    @cached_property
    def roc(self) -> Sweep:
        rows = self.rows
        assert rows.positive_scores is not None
        if self.coarse:
            return Sweep.coarse(rows.positive_scores, rows.is_positive, rows.design.mass)
        locate = self.locate or not rows.design.is_plain or rows.row_costs is not None
        return Sweep.of(rows.positive_scores, rows.is_positive, rows.design.mass, locate=locate)

    @property
    def at_cutoff(self) -> "Summaries":
        """The summaries of the decisions that the cutoff makes, whatever the model's own predictions are."""
        sample = self.sample
        if sample.predictions is None:
            return self
        decisions = replace(sample, predictions=None).decisions
        assert decisions is not None
        return Summaries(sample.deciding(np.where(sample.predictions == ABSTAINED, ABSTAINED, decisions)))

    @cached_property
    def logits(self) -> Logits:
        return Logits.of(self.rows)

    def recalibration(self, *, has_slope: bool) -> LogisticFit:
        if has_slope not in self._fits:
            self._fits[has_slope] = LogisticFit.of(self.logits, has_slope=has_slope)
        return self._fits[has_slope]

    @cached_property
    def best_points(self) -> dict[Criterion, Ints]:
        """The points of `roc` that tie for best by each criterion; none unless there are two classes with scores."""
        rows = self.rows
        if not rows.is_binary or rows.scores is None or not self.roc.has_both:
            return {}
        return {criterion: best_points(rows, self.roc, criterion) for criterion in criteria_for(rows)}

    @cached_property
    def units_by_side(self) -> tuple[int, int]:
        """How many independent units hold a positive, and how many hold a negative."""
        rows = self.rows
        return rows.design.units_among(rows.is_positive), rows.design.units_among(~rows.is_positive)

    @cached_property
    def mislabelled(self) -> Sample:
        """Each row as if it were of the class that it scores lowest, which are the mistakes the model could make."""
        rows = self.rows
        if rows.listed is not None:
            # The classes that a row leaves out share what is left of its probability.
            left_out = len(rows.classes) - rows.listed.lengths
            rest = np.maximum(1 - np.nansum(rows.listed.scores, axis=1), 0) / np.maximum(left_out, 1)
            lowest = np.where(left_out > 0, rest, np.fmin.reduce(rows.listed.scores, axis=1))
            return replace(rows, listed=ListedScores(rows.labels[:, None], lowest[:, None], are_top=False))
        scores = rows.class_scores
        if scores.ndim == 2:
            wrong = extreme_columns(scores, highest=False)
        else:
            wrong = ((scores < 0.5) == (rows.positive == 1)).view(np.int8)
        return replace(rows, labels=wrong, scores=scores, score_type="probability")

    @cached_property
    def mislabelled_in_brief(self) -> Sample:
        """Gives `mislabelled` for a rough mean. Many plain rows of two classes become the steps of a thinned sweep."""
        rows = self.rows
        is_long = self.may_thin and len(rows.labels) >= LONG
        if not is_long or not rows.is_binary or rows.scores is None or self.roc.steps is not None:
            return self.mislabelled
        steps = self.roc.thinned
        labels = np.zeros(len(steps.thresholds), dtype=np.int8)
        return Summaries(
            rows.as_table(labels, scores=steps.thresholds, repeats=np.diff(steps.tp + steps.fp))
        ).mislabelled

    @cached_property
    def errors(self) -> Bools:
        assert self.rows.decisions is not None
        return np.not_equal(self.rows.decisions, self.rows.labels)

    @cached_property
    def risk(self) -> Sweep:
        """The sweep from the surest decision down, with errors as the positives."""
        rows, locate = self.rows, self.locate or not self.rows.design.is_plain
        is_long_and_plain = len(rows.labels) >= LONG and not locate and rows.design.mass is None
        if is_long_and_plain and rows.cutoff is not None and rows.predictions is None:
            return self.roc.folded(rows.cutoff, confidences_from_cutoff(rows, self.roc.thresholds))
        return Sweep.of(confidences(rows), self.errors, rows.design.mass, locate=locate)

    @cached_property
    def forecasts(self) -> Forecasts:
        return forecasts_of(self.rows)

    @cached_property
    def placements(self) -> dict[int, Placements]:
        return placements(self.rows)

    @cached_property
    def class_areas(self) -> ClassAreas:
        return ClassAreas.of(self.rows, self.placements)

    @cached_property
    def class_area_influences(self) -> ClassAreaInfluences:
        return ClassAreaInfluences.of(self.rows, self.placements)
