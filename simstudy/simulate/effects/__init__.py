"""Which SNPs act on which traits, and how strongly."""
