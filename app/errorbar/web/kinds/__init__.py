"""One module for each kind of run, named as the kind is, with `describe(job) -> Body`."""
