"""The parts of a resampling run."""
