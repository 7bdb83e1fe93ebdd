"""Disease, sampling and covariates: how a population comes to be observed."""
