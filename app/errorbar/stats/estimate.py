"""A figure with its uncertainty."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """Never NaN or infinite: what cannot be given is `None`, and `reason` says why."""

    value: float | None
    low: float | None = None
    high: float | None = None
    method: str | None = None
    reason: str | None = None
