# Sim et al. (2013). Their size and mutation rate are the defaults.
generations: 500
growth: linear
recombination: 1.0e-8
migration: 0.001
chain: alphabetical
