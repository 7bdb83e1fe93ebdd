"""What methods share: conversions of traits, scans, permutation and multiplicity."""
