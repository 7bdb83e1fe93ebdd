"""The columns of FreeSurfer's tables that describe a whole brain or hemisphere, and so are not ROIs."""

import re

# The "# Measure" lines of aseg.stats, wmparc.stats and ?h.aparc.stats, and the usual short names of the first.
_MEASURES = (
    "eTIV|sTIV|ICV|TIV|(Estimated|Segmented)?(Total)?IntraCranialVol",
    "BrainSeg(Vol)?(NotVent(Surf)?)?",
    "Mask(Vol)?",
    "(BrainSegVol|MaskVol|BrainVol)toeTIV",
    "SupraTentorial(Vol)?(NotVent(Vox)?)?",
    "CortexVol|(Total|SubCort)Gray(Vol)?",
    "(Cerebral|Cortical)WhiteMatterVol",
    "VentricleChoroidVol",
    "SurfaceHoles",
    "MeanThickness|(White|Pial)SurfArea|NumVert",
)
_HEMISPHERE = "(lh|rh|left|right|l|r)?"
_QUANTITY = "(thickness|area|volume)?"  # aparcstats2table appends it
_SUMMARY = re.compile(f"{_HEMISPHERE}({'|'.join(_MEASURES)}){_QUANTITY}{_HEMISPHERE}", re.IGNORECASE)


def is_summary(name: str) -> bool:
    """Whether a column is one such as eTIV or lh_MeanThickness_thickness, whatever its letter case and punctuation."""
    return _SUMMARY.fullmatch(re.sub(r"[\W_]", "", name)) is not None
