"""The methods that turn a metric's value into an interval."""
