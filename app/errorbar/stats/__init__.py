"""The statistics: arrays in, dataclasses out, with no server, database or pydantic."""
