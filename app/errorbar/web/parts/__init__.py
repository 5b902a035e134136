"""The sections that several kinds of run share."""
