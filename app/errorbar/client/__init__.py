"""A typed Python client for the service."""
