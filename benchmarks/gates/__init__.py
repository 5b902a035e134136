"""How often gates and confident thresholds are wrong, and how often they are of use, where the truth is known."""
