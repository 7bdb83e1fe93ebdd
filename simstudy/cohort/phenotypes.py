"""Traits, covariates and disease status from a user's tables, in the order of the genotyped subjects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simstudy.cohort import visits
from simstudy.cohort.ledger import Roster
from simstudy.cohort.settings import AnalysisSettings
from simstudy.cohort.summary_columns import is_summary
from simstudy.data import Array, Traits
from simstudy.io.tables import Sheet, category, listing, matching, read_sheet
from simstudy.io.tables.numbers import to_number
from simstudy.settings import InputError

_USUAL_CODES = [("0", "1"), ("1", "2"), ("control", "case"), ("false", "true"), ("no", "yes")]  # control, case


@dataclass(frozen=True)
class _SubjectFile:
    sheet: Sheet
    time: str | None  # in long form, the column of visits
    times: Array | None  # and each row's time

    def by_subject(self, columns: Sequence[str], subjects: Array, text: Sequence[str] = ()) -> pd.DataFrame:
        """One row for each of `subjects`. In long form, each column's earliest value."""
        table = self.sheet.table(columns, text)
        if self.times is not None:
            table = table.iloc[np.argsort(self.times, kind="stable")].groupby(level=0).first()
        return table.reindex(subjects)


class Tables:
    """The phenotype and covariate files, matched to the roster. Remarks for the report go to `notes`."""

    def __init__(self, settings: AnalysisSettings, roster: Roster, notes: list[str]) -> None:
        self.settings, self.roster, self.notes = settings, roster, notes
        tables = {}
        paths = [*settings.phenotypes, settings.covariates] if settings.covariates else settings.phenotypes
        for path in dict.fromkeys(paths):
            sheet = read_sheet(path, roster.names, settings.id_column)
            named = settings.time and (path in settings.phenotypes or matching(sheet.names, settings.time))
            time = visits.time_column(sheet, settings.time if named else None)
            tables[path] = _SubjectFile(sheet, time, visits.row_times(sheet, time) if time else None)
            roster.match(dict.fromkeys(sheet.ids), path)
        if settings.id_column and not any(settings.id_column == table.sheet.id_column for table in tables.values()):
            raise InputError(f"id_column: no table has a column {settings.id_column!r}")
        self.phenotypes = [tables[path] for path in dict.fromkeys(settings.phenotypes)]
        self._status = _find(
            list(tables.values()), [settings.status or "status"], bool(settings.status or settings.case)
        )
        if len(self._status) > 1:
            raise InputError(f"status: matches the columns {listing(self._status)}")
        source = [tables[settings.covariates]] if settings.covariates else self.phenotypes
        if settings.covariate_columns is not None:
            self._covariates = _find(source, settings.covariate_columns)
        elif settings.covariates:
            traits = _find(source, [name for name in settings.traits or () if "*" not in name], required=False)
            self._covariates = {name: table for name, table in self._without_role(source).items() if name not in traits}
        else:
            self._covariates = {}

    def status(self) -> Array | None:
        """(n,) 1 for a case, 0 for a control, NaN otherwise."""
        settings = self.settings
        if not self._status:
            return None
        [(name, table)] = self._status.items()
        labels = table.by_subject([name], self.roster.names, [name])[name].map(_label, na_action="ignore")
        found = set(labels.dropna())
        try:
            cases, controls = _coding(found, settings, table.sheet.plink)
        except ValueError as error:
            problem = f"column {name!r} has the labels {listing(sorted(found)) or 'none'}; {error}"
            if settings.status or settings.case or settings.prevalence:
                raise InputError(f"{table.sheet.path}: {problem}") from None
            self.notes.append(f"No disease status is used: {problem}.")
            return None
        self.notes.append(f"The disease status is column {name!r}, where {listing(sorted(cases))} marks a case.")
        return np.select([labels.isin(cases), labels.isin(controls)], [1, 0], np.nan)

    def covariates(self) -> pd.DataFrame:
        """A row for each subject of the roster, with float and text columns."""
        columns: dict[str, pd.Series] = {}
        for name in self.settings.factors:
            if not matching(list(self._covariates), name):
                raise InputError(f"factors: {name!r} is not among the covariates {listing(self._covariates)}")
        text = [name for wanted in self.settings.factors for name in matching(list(self._covariates), wanted)]
        for table in _distinct(self._covariates):
            names = [name for name, owner in self._covariates.items() if owner is table]
            columns |= dict(table.by_subject(names, self.roster.names, text).items())
            if table.time:
                self.notes.append("Each covariate is taken from the subject's earliest visit that has it.")
        frame = pd.DataFrame(columns, index=self.roster.names)
        if empty := [name for name in frame if frame[name].isna().all()]:
            self.notes.append(f"Left out of the covariates, having no values: {listing(empty)}.")
        return frame.drop(columns=empty)

    def traits(self) -> Traits:
        """The traits of the subjects in use, with NaN where a value is missing."""
        subjects = self.roster.names[self.roster.in_use]
        parts = [part for table in self.phenotypes if (part := self._traits_of(table, subjects))]
        names = [name for part in parts for name in part.names]
        for wanted in self.settings.traits or ():
            if not matching(names, wanted):
                _find(self.phenotypes, [wanted])
                raise InputError(f"traits: {wanted!r} is not a trait; in wide form, leave out the visit's label")
        if not parts:
            raise InputError(f"{self.settings.phenotypes[0]}: no numeric column is left to serve as a trait")
        if any(not np.array_equal(part.times, parts[0].times) for part in parts):  # type: ignore[arg-type]
            raise InputError("phenotypes: the files do not have the same visits")
        values = np.concatenate([part.values for part in parts], axis=-1)
        summaries = self._unwanted_summaries(names)
        first: dict[str, int] = {}
        for index, name in enumerate(names):  # FreeSurfer repeats its global measures in every table
            if name in summaries:
                continue
            first.setdefault(name, index)
            if not np.array_equal(values[..., first[name]], values[..., index], equal_nan=True):
                raise InputError(f"phenotypes: two files have a column {name!r}, with different values")
        return replace(parts[0], values=values[..., list(first.values())], names=list(first))

    def _unwanted_summaries(self, names: Sequence[str]) -> list[str]:
        """The summary columns among `names`, but for those that a name or pattern picks without any ROI."""
        summaries = dict.fromkeys(filter(is_summary, names))
        picks = [matching(names, wanted) for wanted in self.settings.traits or ["*"]]
        wanted = {name for pick in picks if summaries.keys() >= set(pick) for name in pick}
        unwanted = [name for name in summaries if name not in wanted]
        if unwanted:
            self.notes.append(
                f"Left out of the traits, as summaries of the whole brain or a hemisphere: {listing(unwanted, 30)}. "
                "To test one, name it in `traits`."
            )
        return unwanted

    def _traits_of(self, table: _SubjectFile, subjects: Array) -> Traits | None:
        sheet, settings = table.sheet, self.settings
        covariates = {name.casefold() for name in self._covariates}
        free = [name for name in self._without_role([table]) if name.casefold() not in covariates]
        if settings.visits:
            if table.time:
                raise InputError(f"{sheet.path}: is in long form, but `visits` is for wide form")
            groups = visits.wide_columns(free, settings.visits, sheet.path)
        else:
            groups = {name: [name] for name in (sheet.names if settings.traits else free)}
        if settings.traits:
            groups = {
                name: groups[name]
                for wanted in settings.traits
                for name in matching(list(groups), wanted)
                if "*" not in wanted or groups[name][0] in free
            }
        frame = sheet.table([name for names in groups.values() for name in names])
        text = [trait for trait, names in groups.items() if any(frame[name].dtype.kind != "f" for name in names)]
        if text and settings.traits:
            raise InputError(f"{sheet.path}: the trait {text[0]!r} is text, not numbers")
        groups = {trait: names for trait, names in groups.items() if trait not in text}
        used = dict.fromkeys(name for names in groups.values() for name in names)
        if not settings.traits and (unused := [name for name in free if name not in used]):
            self.notes.append(f"Columns of {sheet.path.name} that are not used as traits: {listing(unused, 10)}.")
        if not groups:
            return None
        if table.times is not None:
            return visits.from_long(frame[list(used)], table.times, subjects, sheet.path)
        if settings.visits:
            times = np.array(settings.times) if settings.times else visits.label_times(settings.visits, sheet.path)
            return visits.from_wide(frame.loc[subjects], groups, times)
        return Traits(frame.loc[subjects, list(used)].to_numpy(float), list(groups))

    def _without_role(self, tables: Sequence[_SubjectFile]) -> dict[str, _SubjectFile]:
        """The columns that give neither the status nor the visit."""
        roles = {"status", *(name.casefold() for name in self._status)}
        return {
            name: table
            for table in tables
            for name in table.sheet.names
            if name.casefold() not in roles and name != table.time
        }


def _find(tables: Sequence[_SubjectFile], wanted: Sequence[str], required: bool = True) -> dict[str, _SubjectFile]:
    """Each matching column, with the first table that has it."""
    owners: dict[str, _SubjectFile] = {}
    for table in tables:
        owners |= {name: table for name in table.sheet.names if name not in owners}
    for name in wanted:
        if required and not matching(list(owners), name):
            files = " and ".join(str(table.sheet.path) for table in tables) or "phenotypes"
            raise InputError(f"{files}: no column {name!r}; the columns are {listing(owners, 12)}")
    return {name: owners[name] for pattern in wanted for name in matching(list(owners), pattern)}


def _distinct(owners: dict[str, _SubjectFile]) -> list[_SubjectFile]:
    return list({id(table): table for table in owners.values()}.values())


def _label(cell: str) -> str:
    number = to_number(cell)
    return category(cell) if number is None or np.isnan(number) else f"{number:g}"


def _coding(found: set[str], settings: AnalysisSettings, plink: bool) -> tuple[set[str], set[str]]:
    """The labels of cases and of controls, among those `found`."""
    if plink and found == {"0", "1", "2"} and "0" not in (*settings.case, *settings.control):
        found = {"1", "2"}  # PLINK's 0 is missing
    if not settings.case:
        for control, case in _USUAL_CODES:
            if found == {control, case}:
                return {case}, {control}
        raise ValueError("name the cases with `case`")
    cases = set(map(_label, settings.case))
    controls = set(map(_label, settings.control)) or found - cases
    if (cases | controls) - found or not controls:
        raise ValueError("`case` and `control` must each name some of them")
    if len(controls) > 1 and not settings.control:
        raise ValueError("name the controls with `control`")
    return cases, controls
