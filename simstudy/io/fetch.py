"""Download the phased HapMap 3 panel (release 2, NCBI build 36; 993 people) into the cache."""

import gzip
import zlib
from pathlib import Path

from simstudy.cache import cache_folder, write_atomically
from simstudy.settings import InputError

HAPMAP3_URL = "ftp://ftp.ncbi.nlm.nih.gov/hapmap/phasing/2009-02_phaseIII/HapMap3_r2"
_CODES = {"TRIOS/": "", "DUOS/": "D.", "UNRELATED/": "unr.", "": "unr."}  # subfolder -> the mark in a file's name
_SUBFOLDERS = {
    "ASW": ["TRIOS/", "DUOS/", "UNRELATED/"],
    "CEU": ["TRIOS/", "DUOS/", "UNRELATED/"],
    "CHD": [""],
    "GIH": [""],
    "JPT+CHB": [""],
    "LWK": [""],
    "MEX": ["TRIOS/", "DUOS/"],
    "MKK": ["TRIOS/", "UNRELATED/"],
    "TSI": [""],
    "YRI": ["TRIOS/", "DUOS/", "UNRELATED/"],
}


def hapmap3_files(chromosome: int) -> list[str]:
    """The files of a chromosome, relative to the top folder of the release."""
    return [
        f"{population}/{subfolder}hapmap3_r2_b36_fwd.consensus.qc.poly.chr{chromosome}_{population.lower()}."
        f"{_CODES[subfolder]}phased.gz"
        for population, subfolders in _SUBFOLDERS.items()
        for subfolder in subfolders
    ]


def hapmap3_folder(chromosome: int) -> Path:
    """Where a chromosome is kept once it has been fetched."""
    return cache_folder() / "hapmap3" / f"chr{chromosome}"


def fetch_hapmap3(chromosome: int, base_url: str = HAPMAP3_URL) -> Path:
    """A folder to use as `founders.path`. It appears only once it is complete, and a broken run resumes."""
    if chromosome not in range(1, 23):
        raise InputError(f"chromosome: {chromosome!r} is not an autosome, from 1 to 22")
    folder = hapmap3_folder(chromosome)
    if folder.is_dir():
        return folder
    partial = folder.with_suffix(".partial")
    for file in hapmap3_files(chromosome):
        target = partial / file.rpartition("/")[2]
        if not target.exists():
            _download(f"{base_url.rstrip('/')}/{file}", target)
    return partial.rename(folder)


def _download(url: str, target: Path) -> None:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=60) as response:
            content = response.read()
    except (OSError, EOFError, ValueError, HTTPException) as error:
        raise InputError(f"{url}: the download failed: {' '.join(str(error).split())}") from error
    try:
        intact = bool(gzip.decompress(content))  # this checks gzip's own checksum
    except (OSError, EOFError, zlib.error):
        intact = False
    if not intact:
        raise InputError(f"{url}: the download is damaged; try again")
    try:
        write_atomically(target, content)
    except OSError as error:
        raise InputError(f"{target.parent}: {error.strerror}; set SIMSTUDY_CACHE to a writable folder") from error
