"""From a user's files to a checked Sample: matching and quality control."""
