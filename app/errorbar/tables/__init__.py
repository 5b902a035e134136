"""Files and JSON columns to typed arrays."""
