"""A figure with its uncertainty."""

from dataclasses import dataclass
from typing import Final


# A report may hold tens of thousands, and a frozen dataclass takes three times as long to make.
@dataclass(unsafe_hash=True)
class Estimate:
    """Never NaN or infinite: what cannot be given is `None`, and `reason` says why."""

    value: Final[float | None]
    low: Final[float | None] = None
    high: Final[float | None] = None
    method: Final[str | None] = None
    reason: Final[str | None] = None
