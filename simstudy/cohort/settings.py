"""The keys of `simstudy analyze`."""

from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PositiveFloat, model_validator

from simstudy.io.genotypes.region import checked_region
from simstudy.settings import InputPath, Probability, Settings, Share

Item = TypeVar("Item")


def _as_tuple(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


def _fileset(path: Path) -> Path:
    """A PLINK fileset may be named without its extension."""
    for suffix in ("", ".bed", ".pgen", ".ped"):
        candidate = Path(f"{path.expanduser().absolute()}{suffix}")
        if candidate.is_file():
            return candidate
    raise ValueError(f"no such file: {path}")


OneOrMore = Annotated[tuple[Item, ...], BeforeValidator(_as_tuple)]
Pattern = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class QualitySettings(Settings):
    """Thresholds of quality control. A threshold of 0 turns its filter off."""

    apply: bool = True  # false turns off all that follows but `sex_chromosomes` and the two rates of traits
    subject_call_rate: Annotated[float, Field(ge=0, le=1)] = 0.9
    snp_call_rate: Annotated[float, Field(ge=0, le=1)] = 0.95
    maf: Annotated[float, Field(ge=0, le=0.5)] = 0.01
    hwe: Share = 1e-6
    keep_few_heterozygotes: bool = False  # fail Hardy-Weinberg only for an excess, as a mix of populations lacks them
    kinship: Annotated[float, Field(ge=0, lt=0.5)] = 0.0884  # second-degree relatives and closer
    components: Annotated[int, Field(ge=0, le=100)] | None = None  # None: up to 10, if there are enough SNPs
    sex_chromosomes: bool = False  # whether to test X, Y, XY and MT
    trait_call_rate: Annotated[float, Field(ge=0, le=1)] = 0.8
    subject_trait_rate: Annotated[float, Field(ge=0, le=1)] = 0.0  # the share of the traits that a subject must have

    def in_effect(self) -> Self:
        off = dict.fromkeys(["subject_call_rate", "snp_call_rate", "maf", "hwe", "kinship", "components"], 0)
        return self if self.apply else self.model_copy(update=off)


class AnalysisSettings(Settings):
    """A user's files, and how to read them."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    genotypes: Annotated[Path, AfterValidator(_fileset)]
    region: Annotated[str, AfterValidator(checked_region)] | None = None  # such as 19 or 19:45000000-46000000
    markers: Annotated[Path, AfterValidator(_fileset)] | None = None  # genome-wide, for relatives and ancestry

    phenotypes: OneOrMore[InputPath] = ()
    id_column: str | None = None
    traits: OneOrMore[str] | None = None  # None: every numeric column that has no other role
    time: str | None = None  # long form: the column of visits. None finds one named time or visit
    visits: OneOrMore[str] | None = None  # wide form: how the visits are labelled in column names
    times: OneOrMore[float] | None = None  # of `visits`. None takes the numbers in their labels

    images: Pattern | None = None  # one 4-D image, or a path in which * stands for the subject's ID
    mask: InputPath | None = None
    atlas: InputPath | None = None
    voxel_size: PositiveFloat | None = None  # in millimetres; thins the voxels
    roi_means: bool = False  # average each ROI of the atlas while reading
    networks: Pattern | None = None  # one .npz file, or a path in which * stands for the subject's ID

    covariates: InputPath | None = None
    covariate_columns: OneOrMore[str] | None = None  # of `covariates`, or else of `phenotypes`
    factors: OneOrMore[str] = ()  # covariates whose numbers are labels
    strata: OneOrMore[str] | None = None  # covariates within which subjects are permuted. None finds the sites

    status: str | None = None  # None finds a column named status
    case: OneOrMore[str] = ()
    control: OneOrMore[str] = ()
    prevalence: Probability | None = None

    genes: InputPath | None = None
    gene_flank: Annotated[int, Field(ge=0, le=10**9)] = 0
    window: Annotated[int, Field(ge=1)] = 20  # SNPs in each stand-in for a gene, when there is no gene file

    qc: QualitySettings = QualitySettings()
    memory_gb: PositiveFloat | None = None  # None: what is free

    @property
    def memory_limit(self) -> float | None:
        """In bytes."""
        return None if self.memory_gb is None else self.memory_gb * 1e9

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        imaged = self.images or self.networks
        if not (self.phenotypes or imaged):
            raise ValueError("give the traits as `phenotypes`, `images` or `networks`")
        if any({".nii", ".npz"} & set(path.suffixes) for path in self.phenotypes):
            raise ValueError("`phenotypes` is a table; give NIfTI files as `images` and a .npz file as `networks`")
        if self.images and self.networks:
            raise ValueError("give `images` or `networks`, not both")
        if self.images and not (self.mask or self.atlas):
            raise ValueError("`images` needs a `mask` or an `atlas`")
        if (self.mask or self.atlas or self.voxel_size) and not self.images:
            raise ValueError("`mask`, `atlas` and `voxel_size` need `images`")
        if self.roi_means and not self.atlas:
            raise ValueError("`roi_means` needs an `atlas`")
        if imaged and (self.traits or self.time or self.visits):
            raise ValueError("`traits`, `time` and `visits` are for tables of traits")
        if self.time and self.visits:
            raise ValueError("give `time` (long form) or `visits` (wide form), not both")
        if self.times and len(self.times) != len(self.visits or ()):
            raise ValueError("`times` needs one time for each of `visits`")
        if self.control and (not self.case or set(self.case) & set(self.control)):
            raise ValueError("`control` needs `case`, with other labels")
        if self.factors and not (self.covariates or self.covariate_columns):
            raise ValueError("`factors` needs `covariates` or `covariate_columns`")
        qc = self.qc.in_effect()
        if self.markers and not qc.kinship and qc.components == 0:
            raise ValueError("`markers` is for relatives and ancestry, and `qc` turns off both")
        return self
