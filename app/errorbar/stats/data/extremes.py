"""The column with the highest or the lowest value in each row of a table."""

import numpy as np

from errorbar.stats.arrays import LONG, Floats, Ints

_NARROW = 32
"""On rows up to this wide, NumPy spends most of its time in getting from one to the next."""
_CELLS_AT_ONCE = 1 << 15


def extreme_columns(table: Floats, *, highest: bool) -> Ints:
    """Gives the first such column where several tie."""
    if table.size >= LONG and table.shape[1] <= _NARROW and table.flags.c_contiguous:
        from errorbar.stats.data import kernels

        # Tables that can be written to would need a second kernel to be compiled.
        unwritable = table.view()
        unwritable.flags.writeable = False
        return kernels.highest_columns(unwritable, 1.0 if highest else -1.0)
    # In one call, NumPy would copy all of a table that is read-only.
    pick, parts = np.argmax if highest else np.argmin, np.array_split(table, 1 + table.size // _CELLS_AT_ONCE)
    return np.concatenate([pick(part, axis=1) for part in parts])
