"""One module for each format of genotypes, which defines its `FORMAT`."""
