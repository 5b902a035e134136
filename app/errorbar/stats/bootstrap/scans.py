"""A sample arranged once for the kernels, so that each batch of replicates is a few passes over its counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Self

import numpy as np

from errorbar.stats.arrays import Bools, Floats, Ints
from errorbar.stats.bootstrap import kernels
from errorbar.stats.bootstrap.kernels import FP, MISORDERED, PRECISIONS, TP, Draws, Indices
from errorbar.stats.calibration import Forecasts
from errorbar.stats.class_ranking import ClassAreas, Placing, areas
from errorbar.stats.counts import Cells, Counts, cell_codes
from errorbar.stats.losses import confidences
from errorbar.stats.metric import Metric, RowMean
from errorbar.stats.ranking import mcclish
from errorbar.stats.sample import ABSTAINED, Sample


@dataclass(frozen=True, eq=False)
class _Sums:
    """Sums of one number per row, within bins."""

    units: Indices
    values: Floats
    edges: Indices

    @classmethod
    def of(cls, units: Indices, values: Floats, bins: Ints | None = None) -> Self:
        """One sum for each bin that has rows, in rising order."""
        if bins is None:
            return cls(units, values, np.array([0, len(units)], dtype=np.uint32))
        order = np.argsort(bins.astype(np.min_scalar_type(bins.max(initial=0))), kind="stable")
        return cls(units[order], values[order], _edges(bins[order]))

    def __call__(self, draws: Draws) -> Floats:
        return kernels.segment_sums(draws, self.units, self.values, self.edges)


@dataclass(frozen=True, eq=False)
class _Ranked:
    """Rows from the highest score down."""

    rows: tuple[Indices, Floats, Bools, Indices, int]

    @classmethod
    def of(cls, units: Indices, weights: Floats, scores: Floats, positive: Bools) -> Self:
        order = np.argsort(scores)[::-1]
        edges = _edges(scores[order])
        return cls((units[order], weights[order], positive[order], edges, isqrt(len(edges))))

    def scan(self, draws: Draws, *, every_row: bool) -> Floats:
        return kernels.scan(draws, *self.rows, every_row)

    def walk_to(self, draws: Draws, marks: Floats, tpr_weight: float, level: float) -> Floats:
        return kernels.walk_to(draws, *self.rows, marks, tpr_weight, level)


class Scans:
    """The metrics of one sample under given draws. `units` says which line of the draws each row follows."""

    def __init__(self, sample: Sample, units: Ints, metrics: Sequence[Metric]) -> None:
        self.sample, self.rows = sample, sample.classified
        self._all_units = units.astype(np.uint32)
        classified = slice(None) if sample.predictions is None else sample.predictions != ABSTAINED
        self._units = self._all_units[classified]
        self._weights = _weights(self.rows)
        self._names = {metric.name for metric in metrics if not metric.from_counts}
        self._means = {
            metric.name: _Sums.of(self._units, self._weights * metric.rule.per_row(self.rows))
            for metric in metrics
            if isinstance(metric.rule, RowMean)
        }

    def counts(self, draws: Draws) -> Counts:
        cells, sums = self._cells
        return Counts.of(self.sample, cells.labels, cells.decisions, sums(draws))

    @np.errstate(invalid="ignore", divide="ignore")
    def score_metrics(self, draws: Draws, counts: Counts | None, class_areas: ClassAreas | None) -> dict[str, Floats]:
        found: dict[str, Floats] = {}
        if self._means or "ece" in self._names:
            weight = self._support(draws).sum(axis=0) if counts is None else counts.n
            found |= {name: sums(draws)[0] / weight for name, sums in self._means.items()}
            if "ece" in self._names:
                found["ece"] = np.abs(self._gaps(draws)).sum(axis=0) / weight
        if self._names & {"roc_auc", "average_precision", "partial_auc", "eer"}:
            found |= self._roc_metrics(draws)
        if self._names & {"aurc", "augrc"}:
            errors, right, misordered, risks = self._risk.scan(draws, every_row=True)[-1]
            found["aurc"] = risks / (errors + right)
            found["augrc"] = (errors * right - misordered + errors**2 / 2) / (errors + right) ** 2
        if class_areas is not None:
            found |= {"roc_auc_ovr": class_areas.one_vs_rest, "roc_auc_ovo": class_areas.one_vs_one}
        return {name: found[name] for name in self._names}

    def class_areas(self, draws: Draws) -> ClassAreas | None:
        if not self._names & {"roc_auc_ovr", "roc_auc_ovo"}:
            return None
        size = len(self.rows.classes)
        support = np.zeros((size, draws.shape[1]))
        support[list(self._class_orders)] = self._support(draws)
        each, paired = np.full((2, *support.shape), np.nan)
        for index, order in self._class_orders.items():
            won = kernels.pairs_won(draws, order, self._units, self._weights, self._labels, index, size)
            each[index], paired[index] = areas(won, support, index)
        return ClassAreas(each, paired)

    def _roc_metrics(self, draws: Draws) -> dict[str, Floats]:
        marks = self._roc.scan(draws, every_row=False)
        positives, negatives = marks[-1, TP], marks[-1, FP]
        found = {
            "roc_auc": 1 - marks[-1, MISORDERED] / (positives * negatives),
            "average_precision": marks[-1, PRECISIONS] / positives,
        }
        if "eer" in self._names:
            found["eer"] = self._roc.walk_to(draws, marks, 1.0, 1.0)[FP] / negatives
        if "partial_auc" in self._names:
            max_fpr = float(self.sample.options.max_fpr)
            tp, fp, misordered = self._roc.walk_to(draws, marks, 0.0, max_fpr)
            found["partial_auc"] = mcclish(((positives - tp) * fp + misordered) / (positives * negatives), max_fpr)
        return found

    @cached_property
    def _cells(self) -> tuple[Cells, _Sums]:
        return Cells.of(self.sample), _Sums.of(self._all_units, _weights(self.sample), cell_codes(self.sample))

    @cached_property
    def _support(self) -> _Sums:
        return _Sums.of(self._units, self._weights, self.rows.labels)

    @cached_property
    def _labels(self) -> Indices:
        return self.rows.labels.astype(np.uint32)

    @cached_property
    def _gaps(self) -> _Sums:
        forecasts = Forecasts.of(self.rows)
        return _Sums.of(self._units, self._weights * forecasts.residuals, forecasts.bins)

    @cached_property
    def _roc(self) -> _Ranked:
        assert self.rows.positive_scores is not None
        return _Ranked.of(self._units, self._weights, self.rows.positive_scores, self.rows.is_positive)

    @cached_property
    def _risk(self) -> _Ranked:
        return _Ranked.of(self._units, self._weights, confidences(self.rows), self.rows.labels != self.rows.decisions)

    @cached_property
    def _class_orders(self) -> dict[int, Indices]:
        orders = {}
        for index in np.unique(self.rows.labels).tolist():
            placing = Placing.of(self.rows, index)
            own = np.flatnonzero(placing.own)
            rows = np.concatenate([np.arange(len(placing.own)), own])
            keys = np.concatenate([3 * placing.places - placing.own, 3 * placing.places[own] + 1])
            orders[index] = rows[np.argsort(keys)].astype(np.uint32)
        return orders


def _weights(sample: Sample) -> Floats:
    return np.ones(len(sample.labels)) if sample.weights is None else np.array(sample.weights, dtype=np.float64)


def _edges(ranked: np.ndarray) -> Indices:
    """Where each run of equal values starts, and where the last one ends."""
    changes = np.ones(len(ranked) + 1, dtype=np.bool_)
    changes[1:-1] = ranked[1:] != ranked[:-1]
    return np.flatnonzero(changes).astype(np.uint32)
