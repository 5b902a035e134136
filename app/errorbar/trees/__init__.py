"""Decision trees: arrays in, dataclasses out."""
