"""The kinds of trait that can be simulated, and what they share. A `TraitModel` in any file here is a kind."""
