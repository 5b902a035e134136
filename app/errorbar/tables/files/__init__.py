"""Uploaded files to tables: one module for each format, and `reading.read_file` in front of them."""
