"""The kinds of trait that can be simulated."""
