"""Names for the array types, and the operations that treat one sample and a stack of samples alike.

In a stack, the rows or steps run along the first axis and the samples along a second.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]
Numbers: TypeAlias = Any
"""One number or, for a stack, an array with one for each sample."""

LONG = 1 << 18
"""From so many values on, a compiled pass saves enough to be worth loading numba for, once in each process."""


def on_all(marked: Bools | None, values: Floats) -> Floats:
    """Spreads a value for each marked row over all the rows, with 0 for the others. `None` marks every row."""
    if marked is None:
        return values
    spread = np.zeros(len(marked))
    spread[marked] = values
    return spread


def in_each_row(table: Floats, columns: Ints) -> Floats:
    """Picks one value from each row of a table."""
    if table.flags.c_contiguous:
        return table.take(np.arange(0, table.size, table.shape[1]) + columns)
    return np.take_along_axis(table, columns[:, None], axis=1)[:, 0]


def unwrapped(numbers: Numbers) -> Numbers:
    """A Python number in place of NumPy's. The array of a stack stays as it is."""
    return numbers if numbers.ndim else numbers.item()


def dot(first: np.ndarray, second: np.ndarray) -> Numbers:
    """The sum of the products along the first axis."""
    return float(first @ second) if first.ndim == 1 else np.einsum("ij,ij->j", first, second)


def at_places(values: np.ndarray, places: Numbers) -> Numbers:
    """The values at some places along the first axis. In a stack, each sample has places of its own."""
    return values[places] if values.ndim == 1 else values.take(places * values.shape[1] + np.arange(values.shape[1]))


def marked_places(marks: Bools) -> Ints:
    """The places of the marks along the first axis. In a stack, a sample with fewer than another repeats its last."""
    if marks.ndim == 1:
        return marks.nonzero()[0]
    counts = np.count_nonzero(marks, axis=0)
    lines = np.arange(max(counts.max(), 1))[:, None]
    places: Ints = at_places(np.argsort(~marks, axis=0, kind="stable"), np.minimum(lines, np.maximum(counts - 1, 0)))
    return places
