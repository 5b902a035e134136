"""errorbar evaluates classifiers and gives every figure an honest interval."""

__version__ = "0.1.0"
