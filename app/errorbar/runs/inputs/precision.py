"""Undoes what floating-point arithmetic and short number types did to a model's scores."""

import numpy as np
import polars as pl

from errorbar.stats.arrays import Floats

ROUND_OFF = 1e-6
"""A probability may lie this far outside 0 to 1, which is a few steps of single precision."""

_DECIMALS = 3
"""The edges of calibration bins and the thresholds of a decision curve have no more decimals than this."""
_DIGITS_OF_SINGLE = 9
_CELLS_AT_ONCE = 1 << 16


def lie_in_unit_interval(low: float, high: float) -> bool:
    """Return whether scores with this range are from 0 to 1, give or take a round-off that is small beside them."""
    return low >= -ROUND_OFF * min(high, 1) and 0 <= high <= 1 + ROUND_OFF


@np.errstate(over="ignore", invalid="ignore")
def as_written(values: Floats, dtype: pl.DataType, threshold: float | Floats | None = None) -> Floats:
    """Return the scores with each that is a round number, or the threshold, in its own precision made exactly that.

    In single precision 0.7 is 0.699999988, which would fall short of a threshold of 0.7. The order stays as it is.
    `threshold` may have a number for each column.
    """
    short = np.float16 if dtype == pl.Float16 else np.float32
    if dtype not in (pl.Float16, pl.Float32) and not were_single(values):
        return values
    restored = np.array(values)
    for part in np.array_split(restored, 1 + restored.size // _CELLS_AT_ONCE):
        narrow, rounded = part.astype(short), part.round(_DECIMALS)
        np.copyto(part, rounded, where=rounded.astype(short) == narrow)
        if threshold is not None:
            cuts = np.asarray(threshold, dtype=np.float64)
            # A threshold with more digits than the scores have was meant to fall between two of them.
            is_meant = np.vectorize(lambda cut: float(f"{cut:.{_DIGITS_OF_SINGLE}g}") == cut)(cuts)
            np.copyto(part, cuts, where=(cuts.astype(short) == narrow) & (is_meant | (cuts.astype(short) == cuts)))
    return restored


def were_single(values: Floats) -> bool:
    """Return whether these are single-precision numbers that were widened, as `tensor.tolist()` does it."""

    def fit(some: Floats) -> bool:
        return np.array_equal(some.astype(np.float32), some, equal_nan=True)

    return fit(values[:100]) and fit(values) and not np.array_equal(values.round(7), values, equal_nan=True)
