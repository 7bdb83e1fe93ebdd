"""A replayed replicate, for the terminal."""

import numpy as np

from simstudy.data import NULL, SIGNAL, UNSCORED
from simstudy.report.text import Table
from simstudy.study.replay import Replay

_ROLES = {SIGNAL: "causal or tag", NULL: "null", UNSCORED: "unscored"}


def replay_summary(replay: Replay) -> str:
    """Each method's five best units."""
    sample, rows = replay.sample, []
    for label, findings in replay.findings.items():
        snps = findings.unit == "snp"
        names = sample.genes.name if findings.unit == "gene" and sample.genes else sample.genotypes.snps.name
        for unit in np.argsort(-findings.score, kind="stable")[:5]:
            numbers = [
                np.nan if column is None else float(column[unit])
                for column in (findings.score, findings.p_value, findings.p_adjusted)
            ]
            name = f"pair {unit}" if findings.unit == "pair" else names[unit]
            rows.append([label, name, *numbers, _ROLES[replay.truth.labels[unit]] if snps else "-"])
    table = Table("", "", ["method", "unit", "score", "p_value", "p_adjusted", "truth"], rows).plain()
    changed = "\nThe code, its libraries or an input file changed since the run, so the stored numbers may differ."
    return table + ("" if replay.current else changed)
