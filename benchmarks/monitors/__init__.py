"""Simulation studies of monitors."""
