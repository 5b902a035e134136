"""The intervals that need no resampling, and which of them each metric gets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from errorbar.stats.digest import Digest
from errorbar.stats.influence.metrics import Influences
from errorbar.stats.influence.spread import Spread
from errorbar.stats.intervals.calibration import calibration_interval
from errorbar.stats.intervals.delong import delong, delong_logit
from errorbar.stats.intervals.design import Design, Question
from errorbar.stats.intervals.options import Intervals
from errorbar.stats.intervals.proportions import clopper_pearson, critical_value, modified_wilson, wilson
from errorbar.stats.intervals.score import score_interval
from errorbar.stats.metric import CountRule, Metric, OfScores, Proportion
from errorbar.stats.sample import Sample

_TOO_FEW = "A class has fewer than two independent rows or groups, so nothing shows how its scores vary."


class Bounds(NamedTuple):
    low: float
    high: float
    method: str


@dataclass(eq=False)
class ClosedForms:
    """Work that several metrics share is done for all of them at once, when the first asks."""

    digest: Digest
    metrics: Sequence[Metric]
    class_metrics: Sequence[Metric]
    intervals: Intervals

    def bounds(self, metric: Metric, value: float, index: int | None) -> Bounds | str:
        """The interval of a metric, overall or for the class `index`; or the reason why there is none."""
        if isinstance(metric.rule, Proportion):
            low, high, method = self._binomials[metric.rule, index is not None][index or 0]
            return Bounds(metric.rule.from_share(low), metric.rule.from_share(high), method)
        design = self._design if metric.from_counts else self._classified_design
        if metric.name == "ece":
            low, high = calibration_interval(self.digest.rows, value, self._z, design.unit_weight)
            return Bounds(low, high, "folded_normal")
        spread = self.spread(metric, value, index)
        if spread is None:
            return _TOO_FEW
        if metric.name == "roc_auc" and not metric.from_counts and self._is_textbook and spread.variance > 1e-24:
            z = critical_value(self.intervals.level)
            if self.intervals.method == "delong_logit":
                return Bounds(*delong_logit(value, spread.variance, z), "delong_logit")
            return Bounds(*delong(value, spread.variance, z), "delong")
        return Bounds(*score_interval(value, spread, self._z, design.unit_weight, design.effective_units), "score")

    def spread(self, metric: Metric, value: float, index: int | None) -> Spread | None:
        if isinstance(metric.rule, CountRule):
            return self._count_spreads[metric.rule] if index is None else self._class_spread(metric.rule, index)
        if index is not None:
            return self._influences.class_areas.each.get(index)
        if isinstance(metric.rule, OfScores) and metric.scope == "binary" and min(self._influences.sides) < 2:
            return None
        if isinstance(metric.rule, OfScores) and metric.scope == "multiclass":
            areas = self.digest.class_areas.each
            if len(self._influences.class_areas.each) < np.isfinite(areas).sum():
                return None
        return self._influences.spread(metric, value)

    @property
    def _is_textbook(self) -> bool:
        return self.intervals.method in ("analytic", "exact", "delong_logit")

    @cached_property
    def _design(self) -> Design:
        return Design(self.digest.sample)

    @cached_property
    def _classified_design(self) -> Design:
        rows: Sample = self.digest.rows
        return self._design if rows is self.digest.sample else Design(rows)

    @cached_property
    def _level(self) -> float:
        return self._design.widened(self.intervals.level)

    @cached_property
    def _z(self) -> float:
        return critical_value(self._level)

    @cached_property
    def _influences(self) -> Influences:
        return Influences(self.digest)

    @cached_property
    def _count_spreads(self) -> dict[CountRule, Spread]:
        kinds = CountRule if self.intervals.method == "bca" else ()
        rules = [m.rule for m in self.metrics if isinstance(m.rule, CountRule)]
        rules = [rule for rule in rules if isinstance(rule, kinds) or not isinstance(rule, Proportion)]
        return dict(zip(rules, self._influences.count_spreads(rules), strict=True))

    def _class_spread(self, rule: CountRule, index: int) -> Spread:
        """That of a binomial proportion."""
        assert isinstance(rule, Proportion)
        events, trials = (float(by_class[index]) for by_class in self._trials[rule, True])
        share = events / trials
        variance = share * (1 - share) / trials
        return Spread(variance, variance * (1 - 2 * share) / trials, -share / trials, (1 - share) / trials)

    @cached_property
    def _trials(self) -> dict[Question, tuple[np.ndarray, np.ndarray]]:
        asked = [(m.rule, False) for m in self.metrics] + [(m.rule, True) for m in self.class_metrics]
        keys = list({(rule, each): None for rule, each in asked if isinstance(rule, Proportion)})
        return dict(zip(keys, self._design.trials(self.digest.counts, keys), strict=True))

    @cached_property
    @np.errstate(invalid="ignore", divide="ignore")
    def _binomials(self) -> dict[Question, list[Bounds]]:
        events, trials = (np.hstack(part) for part in zip(*self._trials.values(), strict=True))
        level = self.intervals.level if self._is_textbook else self._level
        if self.intervals.method == "exact":
            (low, high), methods = clopper_pearson(events, trials, level), ["clopper_pearson"] * len(events)
        else:
            plain = wilson(events, trials, level)
            low, high = plain if self._is_textbook else modified_wilson(events, trials, level)
            methods = ["wilson" if same else "modified_wilson" for same in (low == plain[0]) & (high == plain[1])]
        found = map(Bounds, low.tolist(), high.tolist(), methods)
        return {key: [next(found) for _ in range(np.size(part))] for key, (part, _) in self._trials.items()}
