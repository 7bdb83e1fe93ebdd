"""Methods run on one cohort, and their results."""
