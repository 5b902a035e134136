"""The `errorbar` command."""
