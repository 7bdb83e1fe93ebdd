"""The user's own effects: a table with a row for each SNP and a column for each ROI that is affected."""

from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.io.tables import read_table
from simstudy.settings import InputError, InputPath, suggestion
from simstudy.simulate.effects.pattern import DrawEffects, Pattern
from simstudy.simulate.traits.anatomy import Anatomy

_MOST_SNPS = 1000


class EffectTable(Pattern):
    name = "table"

    path: InputPath | None = None
    named: bool = True  # the first column names the causal SNPs; if not, as many are drawn as there are rows

    def check(self) -> None:
        if self.path is None:
            raise ValueError("pattern=table needs `table.path`")

    def causal_snps(self) -> int | tuple[str, ...]:
        names = tuple(self._read().index)
        return names if self.named else len(names)

    def prepare(self, anatomy: Anatomy, affected: int, snps: int) -> DrawEffects:
        table = self._read()
        for name in table:
            if name not in anatomy.roi_names:
                raise InputError(
                    f"{self.path}: no ROI is named {name!r}{suggestion(str(name), anatomy.roi_names[:50])}"
                )
        effects = table.reindex(columns=list(anatomy.roi_names), fill_value=0).to_numpy(float)
        effects = effects / np.abs(effects).max()
        return lambda free, snp, rng: effects[snp]

    def describe(self) -> str:
        assert self.path
        return f"ROIs in the proportions given by {self.path.name}"

    def files(self) -> list[Path]:
        return [self.path] if self.path else []

    def _read(self) -> pd.DataFrame:
        assert self.path
        table = read_table(self.path)
        for name, column in table.items():
            if column.dtype.kind != "f" or not np.isfinite(column).all():
                raise InputError(f"{self.path}: column {name!r} must hold a number for every SNP; 0 is no effect")
        if len(idle := table.index[~table.any(axis=1)]):
            raise InputError(f"{self.path}: {idle[0]} has no effect on any ROI")
        if len(table) > _MOST_SNPS:
            raise InputError(f"{self.path}: has {len(table):,} SNPs, and the limit is {_MOST_SNPS:,}")
        return table
