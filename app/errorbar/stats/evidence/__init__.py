"""Confidence bounds on a metric, or on the difference of two, that a decision can rest on."""
