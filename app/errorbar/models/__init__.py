"""Learners, uploaded models and endpoints, behind one fit/predict protocol."""
