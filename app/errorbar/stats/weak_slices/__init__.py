"""Searches some of a run's rows for where its model does badly, and tests what it finds on the others."""
