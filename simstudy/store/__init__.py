"""What a study keeps: its manifest, its blocks of replicates, and their keys."""
