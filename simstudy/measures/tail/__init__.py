"""Error rates too small to count, for methods that score each SNP alone."""
