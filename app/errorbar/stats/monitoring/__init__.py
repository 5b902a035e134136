"""Watching a model window after window: the evidence for an alarm, its size, and what shows without labels."""
