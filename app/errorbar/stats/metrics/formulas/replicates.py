"""The metrics of scores for a whole batch of replicates, from the sums that one scan gives."""

from typing import Literal, Protocol

import numpy as np

from errorbar.stats.arrays import Floats
from errorbar.stats.metrics.formulas.class_ranking import ClassAreas
from errorbar.stats.metrics.formulas.ranking import mcclish

Stop = Literal["before", "within", "after"]
"""Where to cut if no threshold gives a rate exactly its level: at the last one that stays under it, part of the way
through the tied rows that pass it, or at the first threshold that reaches it."""
LEVEL_ROUNDING = 1e-10
"""A rate this close to a level is at it, as 27/30 is at 0.9 whichever way it rounds."""


class ScannedSweep(Protocol):
    """The sums that one pass over the ranked rows gives, with an entry for each replicate of a batch."""

    positives: Floats
    negatives: Floats
    misordered: Floats
    precisions: Floats

    def where(self, per_tp: Floats, per_fp: Floats, level: float, stop: Stop) -> tuple[Floats, Floats, Floats]:
        """The true positives, false positives and misordered pairs so far, where per_tp·TP + per_fp·FP is `level`."""

    def widest_gap(self) -> Floats:
        """The greatest distance between the true and the false positive rate."""


class ScannedBatch(Protocol):
    """The other sums that the bootstrap offers, with a last axis for the replicates of a batch."""

    @property
    def weight(self) -> Floats: ...
    @property
    def calibration_gaps(self) -> Floats: ...
    @property
    def class_areas(self) -> ClassAreas: ...


def roc_auc(roc: ScannedSweep) -> Floats:
    return 1 - roc.misordered / (roc.positives * roc.negatives)


def gini(roc: ScannedSweep) -> Floats:
    return 2 * roc_auc(roc) - 1


def ks(roc: ScannedSweep) -> Floats:
    return roc.widest_gap()


def partial_auc(roc: ScannedSweep, max_fpr: float) -> Floats:
    tp, fp, misordered = roc.where(0 / roc.positives, 1 / roc.negatives, max_fpr, "within")
    return mcclish(((roc.positives - tp) * fp + misordered) / (roc.positives * roc.negatives), max_fpr)


def average_precision(roc: ScannedSweep) -> Floats:
    return roc.precisions / roc.positives


def eer(roc: ScannedSweep) -> Floats:
    _, fp, _ = roc.where(1 / roc.positives, 1 / roc.negatives, 1.0, "within")
    return fp / roc.negatives


def aurc(risk: ScannedSweep) -> Floats:
    return risk.precisions / (risk.positives + risk.negatives)


def augrc(risk: ScannedSweep) -> Floats:
    errors, right = risk.positives, risk.negatives
    return (errors * right - risk.misordered + errors**2 / 2) / (errors + right) ** 2


def ece(batch: ScannedBatch) -> Floats:
    error: Floats = np.abs(batch.calibration_gaps).sum(axis=0) / batch.weight
    return error
