"""The bootstrap, without ever copying or sorting a resample: a replicate is a count for each row or group."""

LANES = 32
"""Replicates that are drawn and scanned together. Ranges that start at a multiple of it waste no work."""
