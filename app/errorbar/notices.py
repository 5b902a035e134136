"""What a run has to tell its reader beside the figures: the `warnings` of the wire format."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    code: str
    """Stable and in snake case, for programs."""
    message: str
    """What was seen and what to do about it, for people."""
