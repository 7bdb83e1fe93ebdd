# As `paper`, but along the panel's map, and for as many generations as cost the founders 6% of their heterozygosity.
growth: linear
migration: 0.001
chain: alphabetical
