"""Requests and results: the one definition of the wire format."""
