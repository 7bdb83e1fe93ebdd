"""Population labels: IMPUTE .sample, PLINK .psam, HapMap's relationships file, or two bare columns."""

from pathlib import Path

from simstudy.io.tables.cells import read_rows
from simstudy.settings import InputError

PERSON_COLUMNS = ("iid", "sample", "id_2", "id", "sample_id")
POPULATION_COLUMNS = ("population", "pop")


def read_people(path: Path) -> tuple[list[str], dict[str, str]]:
    """The people in order, and the population of each who has one."""
    rows = [row.cells for row in read_rows(path)]
    header = [name.lstrip("#").lower() for name in rows[0]]
    person = next((header.index(name) for name in PERSON_COLUMNS if name in header), None)
    population = next((header.index(name) for name in POPULATION_COLUMNS if name in header), None)
    if person is not None:
        rows = [row for row in rows[1:] if row[:2] != ["0", "0"]]  # Oxford files have a row of column types
    elif len(header) == 2:
        person, population = 0, 1
    else:
        raise InputError(f"{path}: no column of people, named one of {', '.join(PERSON_COLUMNS)}")
    needed = max(person, population or 0) + 1
    for row in rows:
        if len(row) < needed:
            raise InputError(f"{path}: the row of {row[0]} has {len(row)} columns, and the header has {len(header)}")
    labels = {} if population is None else {row[person]: row[population] for row in rows if row[population]}
    return [row[person] for row in rows], labels
