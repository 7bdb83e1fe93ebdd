"""One module for each family of measures. It has `MEASURES`, and a `PLACE` that orders the families in a summary."""
