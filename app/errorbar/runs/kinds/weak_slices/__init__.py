"""The kind of run named `weak_slices`, with the helpers that only it uses."""

from errorbar.runs.kinds.weak_slices.kind import KIND

__all__ = ["KIND"]
