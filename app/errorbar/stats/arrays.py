"""Names for the array types."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]


def on_all(marked: Bools | None, values: Floats) -> Floats:
    """Spreads a value for each marked row over all the rows, with 0 for the others. `None` marks every row."""
    if marked is None:
        return values
    spread = np.zeros(len(marked))
    spread[marked] = values
    return spread
