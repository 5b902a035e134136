"""Splitting rows into training and test sets, and what the figures of those splits say about a learner."""
