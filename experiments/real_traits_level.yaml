defaults: [base, _self_]
title: Do the default tests hold their level on real brain traits?
aim: >-
  With no genetic effect, how often does each default test reject, family-wise and as far out as 5e-8, on skewed, heavy-tailed
  and real traits, beside the classical test that it replaces?
notes:
  - >-
    Real traits need a table of your own: add traits.reference=FILE, four traits.columns and
    traits.noise=reference,skewed,heavy.
  - >-
    null_maf is the frequency of the null SNP in the estimates by splitting. A level of 1e-4 is about what Bonferroni
    gives each of 500 SNPs. The family-wise error, and the rates of the gene methods, are counted over the region's own
    SNPs, whose MAF is at least 0.05. SPREG is slow, so it has a sample of its own and wider errors.
seed: 2
replicates: 1000
adjusted: false
genome_wide: [5.0e-8, 2.5e-6, 1.0e-4]
tail_replicates: 32
tail_chains: 120
headline: genome_wide_type1
methods: [
  mulm, unadjusted, status_adjusted, ipw, mostest, mdmr,
  mulm_t, status_adjusted_t, ipw_wald, mostest_classical, mdmr_classical,
]
scenarios:
  - {null_maf: 0.01}
  - {null_maf: 0.05}
  - {null_maf: 0.2}
  - &spreg {null_maf: 0.01, sample.cases: 100, methods: [spreg, spreg_wald], tail_replicates: 12, tail_chains: 50}
  - {<<: *spreg, null_maf: 0.05}
  - {<<: *spreg, null_maf: 0.2}
  - {founders.snps: 385, methods: [skat, lasso, skat_classical, lasso_classical], replicates: 600}
method:
  mulm_t: {base: mulm, test: t}
  status_adjusted_t: {base: status_adjusted, test: t}
  ipw_wald: {base: ipw, test: wald}
  spreg_wald: {base: spreg, test: wald}
  mostest_classical: {base: mostest, test: classical}
  mdmr_classical: {base: mdmr, test: classical}
  skat_classical: {base: skat, test: classical}
  lasso_classical: {base: lasso, test: classical}
# All chosen.
founders: {snps: 60}
traits: {rois: 4, affected: 2}
effect: {size: 0, snps: 1}
sample: {n: 200, design: case_control, cases: 60}
hydra:
  sweeper:
    params:
      traits.noise: skewed, heavy
