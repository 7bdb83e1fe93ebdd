"""The twins and siblings of a sample: how many there are, how they are recruited, and their kinship."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy.data import Array
from simstudy.settings import InputError, Settings, Share
from simstudy.simulate.engines.families import MZ, RELATIONS, Families, random_couples

_KINDS = {"mz": "identical twins", "dz": "fraternal twins", "siblings": "siblings"}  # in the order of RELATIONS
ShareOrAll = Annotated[float, Field(ge=0, le=1)]


class RelativeSettings(Settings):
    """Shares of the subjects, who come in pairs. The rest are unrelated."""

    mz: ShareOrAll = 0.0
    dz: ShareOrAll = 0.0
    siblings: ShareOrAll = 0.0
    shared_environment: Share = 0.0  # of each trait's variance, given the covariates

    @model_validator(mode="after")
    def _at_most_everyone(self) -> Self:
        if self.mz + self.dz + self.siblings > 1 + 1e-9:
            raise ValueError("`mz`, `dz` and `siblings` must add up to at most 1")
        return self

    @property
    def present(self) -> bool:
        return bool(self.mz or self.dz or self.siblings)

    @property
    def family_variance(self) -> float:
        return self.shared_environment if self.present else 0.0

    def pair_counts(self, n: int) -> Array:
        """The pairs of each relation among n subjects."""
        ends = np.floor(np.cumsum([0, self.mz, self.dz, self.siblings]) * n / 2 + 0.5).astype(int)
        return np.diff(np.minimum(ends, n // 2))

    def families(self, subpopulation: Array, n: int, rng: np.random.Generator) -> Families:
        """The pairs of a population that has relatives in the same shares as its samples of n."""
        couples, wanted = random_couples(subpopulation, rng), self.pair_counts(n)
        if wanted.sum() > len(couples):
            raise InputError(
                f"sample.relatives: {wanted.sum()} pairs need as many couples for parents, but the population "
                f"holds {len(couples)}; raise evolution.size"
            )
        counts = np.maximum(wanted, wanted * 2 * len(couples) // n)
        return Families(couples[: counts.sum()], np.repeat(np.arange(len(RELATIONS)), counts))

    def recruit(self, families: Families, size: int, n: int, rng: np.random.Generator) -> tuple[Array, Families]:
        """n rows of a population of `size`, and the families among them. Relatives are adjacent."""
        chosen = np.concatenate(
            [
                rng.choice(np.flatnonzero(families.relation == relation), count, replace=False)
                for relation, count in enumerate(self.pair_counts(n))
            ]
        )
        unrelated = np.delete(np.arange(size), families.pairs.ravel())
        singles = rng.choice(unrelated, n - 2 * len(chosen), replace=False)

        is_pair = rng.permutation(len(chosen) + len(singles)) < len(chosen)
        starts = np.cumsum(1 + is_pair) - 1 - is_pair
        chosen = rng.permutation(chosen)
        pairs = starts[is_pair, None] + np.arange(2)
        rows = np.empty(n, np.intp)
        rows[pairs], rows[starts[~is_pair]] = families.pairs[chosen], singles
        return rows, Families(pairs, families.relation[chosen])

    def requested(self) -> dict[str, float]:
        asked = {f"{key}_share": getattr(self, key) for key in _KINDS if getattr(self, key)}
        if self.family_variance:
            asked["shared_environment"] = self.family_variance
        return asked

    def achieved(self, families: Families, n: int) -> dict[str, float]:
        counts = np.bincount(families.relation, minlength=len(_KINDS)).tolist()
        return {f"{key}_share": 2 * pairs / n for key, pairs in zip(_KINDS, counts, strict=True) if getattr(self, key)}

    def check(self, n: int) -> None:
        """Raise ValueError if a share gives no pair among n subjects."""
        for key, pairs in zip(_KINDS, self.pair_counts(n), strict=True):
            if getattr(self, key) and not pairs:
                raise ValueError(f"sample.relatives.{key}: {getattr(self, key):g} of {n} subjects is less than a pair")

    def idle_keys(self) -> dict[str, str]:
        if self.present:
            return {}
        return {"sample.relatives.shared_environment": "sample.relatives.mz, .dz or .siblings above 0"}

    def describe(self, n: int) -> str:
        if not self.present:
            return ""
        counts = zip(_KINDS.values(), self.pair_counts(n), strict=True)
        pairs = ", ".join(f"{count} of {words}" for words, count in counts if count)
        text = (
            f"Relatives came in pairs ({pairs}), and inherited their genotypes from parents in the population; any "
            "other subjects were unrelated. Twins shared an age, and identical twins a sex."
        )
        if self.shared_environment:
            text += f" The family's environment explained {100 * self.shared_environment:g}% of each trait's variance."
        return text


def kinship_of(families: Families, n: int) -> Any:
    """The pedigree's kinship coefficients of n subjects, as a sparse (n, n) array."""
    from scipy.sparse import csr_array

    first, second = families.pairs.T
    between, everyone = np.where(families.relation == MZ, 0.5, 0.25), np.arange(n)
    places = np.r_[everyone, first, second], np.r_[everyone, second, first]
    return csr_array((np.r_[np.full(n, 0.5), between, between], places), shape=(n, n))
