"""One module for each kind of run. Each defines `KIND`, which is how the service finds it."""
