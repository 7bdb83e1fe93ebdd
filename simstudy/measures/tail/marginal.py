"""Where splitting applies, and the check that a method does score each SNP alone."""

import numpy as np

from simstudy.data import Array, Sample
from simstudy.measures.tail.splitting import MethodStatistic
from simstudy.methods.method import Method
from simstudy.settings import InputError

_KEPT, _OTHERS = 8, 24
_TOLERANCE = 1e-4  # a block of another width may be summed in another order, in float32


def obstacle(method: Method, sample: Sample) -> str:
    """Why a method's tail cannot be estimated by splitting on such null replicates; empty if it can."""
    if method.unit != "snp" or not method.marginal:
        return "it does not score each SNP alone"
    if method.subjects == "cohort":
        return "it sees the whole cohort"
    if sample.kinship is not None:
        return "the subjects are related"
    return ""


def check_marginal(method: Method, sample: Sample) -> None:
    """Raise InputError if some SNPs' results change with the other SNPs, with their order or with their number."""
    rng = np.random.default_rng(0)
    statistic = MethodStatistic(method, sample, np.random.SeedSequence(0))
    own = sample.genotypes.read(slice(_KEPT + _OTHERS)).T  # neighbours, and so in LD
    strangers = rng.binomial(2, rng.uniform(0.1, 0.5, (3 * _OTHERS, 1)), (3 * _OTHERS, len(sample))).astype(own.dtype)
    first = np.concatenate([own, strangers[:_OTHERS]])
    second = np.concatenate([strangers[_OTHERS:], first[:_KEPT][::-1]])
    before, after = statistic.findings(first), statistic.findings(second)

    def differ(one: Array | None, other: Array | None) -> bool:
        if one is None or other is None:
            return one is not other
        return not np.allclose(one[:_KEPT], other[::-1][:_KEPT], _TOLERANCE, 1e-9, equal_nan=True)

    if before.only_selects:
        raise InputError("is declared `marginal`, but gives no scores")
    if differ(before.score, after.score) or differ(before.p_value, after.p_value):
        raise InputError(
            "is declared `marginal`, but a SNP's score or p-value changed with the other SNPs, or is random; "
            "without the declaration its errors are counted"
        )
