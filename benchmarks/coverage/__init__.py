"""How often intervals cover a known truth."""
