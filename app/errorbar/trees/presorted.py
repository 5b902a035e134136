"""Training data with every feature sorted once, for all the trees that are grown on any of its rows.

A cell becomes one 63-bit key: the rank of its value, then its row's class, then its row. A search for the best cut
therefore reads one array from end to end, and keys that are kept in order stay sorted by value.
"""

from dataclasses import dataclass

import numpy as np

from errorbar.errors import InvalidInput
from errorbar.stats.arrays import Floats, Ints

LABEL_SHIFT = 26
RANK_SHIFT = 37
ROW_MASK = (1 << LABEL_SHIFT) - 1
LABEL_MASK = (1 << (RANK_SHIFT - LABEL_SHIFT)) - 1
MISSING_RANK = ROW_MASK
"""Above every value, so that missing cells come last."""


@dataclass(frozen=True, eq=False)
class Presorted:
    values: Floats
    """Rows by features. NaN is missing, and a category is its code."""
    categories: Ints
    """How many each feature has: 0 where it is numeric."""
    labels: Ints
    class_count: int
    weights: Floats | None
    keys: Ints
    """Features by rows, each line ascending. A category's rank is its code."""

    def __len__(self) -> int:
        return len(self.labels)


def presort(values: Floats, categories: Ints, labels: Ints, class_count: int, weights: Floats | None) -> Presorted:
    check_capacity(len(labels), class_count)
    labels = np.require(labels, np.int64, "CW")
    identities = labels << LABEL_SHIFT | np.arange(len(labels))
    keys = np.empty(values.shape[::-1], np.int64)
    for feature, line in enumerate(keys):
        _sort_into(line, np.ascontiguousarray(values[:, feature]), identities, bool(categories[feature]))
    return Presorted(
        values=np.require(values, np.float64, "CW"),
        categories=np.require(categories, np.int64, "CW"),
        labels=labels,
        class_count=class_count,
        weights=None if weights is None or (weights == 1).all() else np.array(weights, dtype=np.float64),
        keys=keys,
    )


def check_capacity(rows: int, classes: int) -> None:
    if rows > ROW_MASK or classes > LABEL_MASK + 1:
        raise InvalidInput(
            f"A tree takes at most {ROW_MASK:,} rows and {LABEL_MASK + 1:,} classes, and these data have "
            f"{rows:,} and {classes:,}. Use a sample of the rows, or merge classes.",
            ("labels",),
        )


def _sort_into(line: Ints, column: Floats, identities: Ints, categorical: bool) -> None:
    missing = np.isnan(column)
    if categorical:
        line[:] = np.where(missing, MISSING_RANK, column).astype(np.int64) << RANK_SHIFT | identities
        line.sort()
        return
    known = len(column) - int(missing.sum())
    if known < len(column):
        line[known:] = MISSING_RANK << RANK_SHIFT | identities[missing]
        column, identities = column[~missing], identities[~missing]
    order = np.argsort(column)
    ordered = column[order]
    ranks = np.zeros(known, np.int64)
    np.cumsum(ordered[1:] != ordered[:-1], out=ranks[1:])
    line[:known] = ranks << RANK_SHIFT | identities[order]
    if known and ranks[-1] < known - 1:
        # The order that argsort gives to ties depends on the processor, and would show in sums of weights.
        line.sort()
