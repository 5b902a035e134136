"""What a run is, and the work that several kinds of run share."""
