"""Data-generating mechanisms. Each composes the rest of this package."""
