"""One module for each group of routes. Each defines `router`, which is how the application finds it."""
