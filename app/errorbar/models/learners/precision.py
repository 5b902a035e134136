"""Features whose values single precision cannot tell apart, as with timestamps."""

from collections.abc import Sequence

import numpy as np

from errorbar.formatting import listed
from errorbar.notices import Notice
from errorbar.stats.arrays import Floats

TREE_RESOLUTION = 1e-7
"""scikit-learn's trees read features in single precision, and never cut between values as close as this."""
_MOST_MERGED = 1e-4
"""Rounding merges about one pair in 10⁷ of ordinary measurements, and one in 10³ of a day's times in Unix seconds."""


def merges(values: Floats, resolution: float = 0.0) -> bool:
    """Return whether single precision makes equal, or no more than `resolution` apart, a notable share of the pairs of
    rows whose values differ.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    with np.errstate(over="ignore", invalid="ignore"):
        apart = np.diff(distinct.astype(np.float32)) > resolution
    if apart.all():
        return False
    merged = np.add.reduceat(counts, np.flatnonzero(np.append(True, apart)))
    equal_pairs = np.square(counts).sum()
    return bool(np.square(merged).sum() - equal_pairs > _MOST_MERGED * (counts.sum() ** 2 - equal_pairs))


def spread_out(distinct: Floats) -> Floats:
    """Return rising values that a tree can tell apart, one for each of the sorted distinct values.

    They keep their proportions if that is enough, and else become ranks.
    """
    shifted = distinct / 2 - distinct[0] / 2
    # Scaling by a power of two rounds nothing.
    scaled = np.ldexp(shifted, 20 - np.frexp(shifted[-1])[1])
    apart = np.diff(scaled.astype(np.float32)) > TREE_RESOLUTION
    return scaled if apart.all() else np.arange(len(distinct), dtype=np.float64)


def merged_in_model(names: Sequence[str]) -> tuple[Notice, ...]:
    """Return the warning for the features that a user's own model reads in single precision, if there are any."""
    if not names:
        return ()
    message = (
        f"The model reads {listed(names)} in single precision, where many different values become one. The figures "
        "are those of the model as it is. To keep the values apart, centre and scale them before it is trained."
    )
    return (Notice("feature_values_merged", message),)
