"""One module for each group of commands. Each defines `register(app)`, which is how `errorbar` finds it."""
