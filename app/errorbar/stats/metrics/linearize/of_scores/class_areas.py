"""The linearization of each class's area under the ROC curve, where every class has a column of scores."""

import math
from dataclasses import dataclass

import numpy as np

from errorbar.stats.arrays import Bools, Floats
from errorbar.stats.data.sample import Sample
from errorbar.stats.inference.bounds import NoBounds
from errorbar.stats.inference.design import Moments, SamplingDesign
from errorbar.stats.inference.linearization import Influence, Linearization, Unseen
from errorbar.stats.metrics.formulas.class_ranking_influence import ClassInfluence
from errorbar.stats.metrics.metric import Metric
from errorbar.stats.metrics.summaries import Summaries

TOO_FEW = "A class has no more than one row or one group, so nothing shows how its scores vary."


def class_area_linearizations(summaries: Summaries, metric: Metric) -> list[Linearization | NoBounds]:
    """Linearizes the area under the ROC curve of each class against the rest."""
    sample, rows = summaries.sample, summaries.rows
    found: list[Linearization | NoBounds] = []
    for index, area in enumerate(summaries.class_areas.each.tolist()):
        if math.isnan(area) or index not in summaries.class_area_influences.each:
            found.append(NoBounds(area, metric.undefined if math.isnan(area) else TOO_FEW))
            continue
        sides = np.where(rows.support > 0, rows.support[:index].sum() + rows.support[index + 1 :].sum(), np.inf)
        sides[index] = rows.support[index]
        influence, unseen = _ClassAreaInfluence(summaries, index), unseen_halfway(area, sides, sample)
        found.append(
            Linearization(value=area, influence=influence, unseen=unseen, limits=metric.limits, is_mann_whitney=True)
        )
    return found


def unseen_halfway(value: float, weight: float | Floats, by_class_of: Sample | None = None) -> Unseen:
    """An unseen row that lies halfway to either end of the range from 0 to 1, among rows that weigh this much."""
    return Unseen(-value / 2 / weight, (1 - value) / 2 / weight, None if by_class_of is None else by_class_of.labels)


@dataclass(frozen=True, eq=False)
class _ClassAreaInfluence(Influence):
    """The influence on one class's area. Its moments come from the one pass that serves all the classes."""

    summaries: Summaries
    index: int

    @property
    def counted(self) -> Bools | None:
        return self.summaries.sample.is_classified

    def by_row(self) -> Floats:
        influence = ClassInfluence(self.summaries.rows, self.index, self.summaries.placements[self.index])
        return self.summaries.sample.on_all_rows(influence.against_rest())

    def moments(self, design: SamplingDesign) -> Moments:
        return self.summaries.class_area_influences.each[self.index]
