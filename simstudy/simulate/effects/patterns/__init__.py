"""A file for each value of `effect.pattern`."""
