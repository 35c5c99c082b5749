"""Brings annotators' attributes into a study and erases them, or sets them beside some votes."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd

from tercet.core.annotators import is_anonymous
from tercet.core.attributes import Bands, count_values, cut_into_bands, find_attributes
from tercet.core.errors import CheckFailed, InputError, counted, listing
from tercet.core.files import StrPath
from tercet.core.text import person_key
from tercet.formats.people import PeopleFile, read_people
from tercet.formats.tables import reading_as
from tercet.formats.votes import Columns
from tercet.workflows.agree_inputs import Inputs

if TYPE_CHECKING:
    from tercet.study.folder import Study

PeopleSource: TypeAlias = StrPath | pd.DataFrame | Sequence[StrPath]


@dataclass(frozen=True)
class ImportedAttributes:
    """What `import_attributes` stored.

    Attributes:
        annotators: those of the study who are in the table.
        attributes: for each, its number of ``cohorts``, and how many of the study's annotators
            have it ``stated``, ``declined``, ``conflicting`` or ``missing``.
        changed: values that took the place of an earlier one.
    """

    annotators: int
    attributes: pd.DataFrame
    changed: int
    reading: list[str]


def _listed(source: PeopleSource) -> list[StrPath | pd.DataFrame]:
    return [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)


def _of_annotators(found: PeopleFile, annotators: Collection[str]) -> PeopleFile:
    """Keep nothing about those who are not among the annotators."""
    keys = set(map(person_key, annotators))
    names = [name for name in found.names if person_key(name) in keys]
    if not names:
        raise InputError(
            f"The table of people has {listing(found.names, 3)}, and none of them is among the "
            f"annotators, who are {listing(sorted(annotators), 3) or 'none yet'}.",
            "Spell the names as the votes do. In a study, bring in the votes first.",
        )
    reading = list(found.reading)
    if others := [name for name in found.names if person_key(name) not in keys]:
        who = f"{counted(len(others), 'name')} of no annotator"
        reading.append(f"Passed over: {who} ({listing(others, 3)}).")
    people = found.people[found.people["annotator"].map(person_key).isin(keys)]
    return PeopleFile(people, names, reading)


def _without(found: PeopleFile, erased: list[str]) -> PeopleFile:
    note = f"Passed over: {listing(erased)}, whose attributes were erased. --again stores them."
    people = found.people[~found.people["annotator"].isin(erased)]
    names = [name for name in found.names if name not in erased]
    return PeopleFile(people, names, [*found.reading, note])


def with_people(
    inputs: Inputs,
    source: PeopleSource | None,
    compare: Sequence[str],
    bands: Bands,
    columns: Columns | None,
) -> tuple[Inputs, list[str]]:
    """Give `agree` its attributes, cut into bands, and the names of those to `compare`."""
    names, reading = inputs.submissions.records["annotator"].unique().tolist(), [*inputs.reading]
    if source is not None:
        columns = columns or Columns()
        with reading_as(columns.encoding, columns.blanks):
            found = _of_annotators(read_people(_listed(source), known=names, bands=bands), names)
        people, reading = found.people, reading + found.reading
    elif inputs.people is not None:
        people = cut_into_bands(inputs.people, bands)
    elif compare or bands:
        raise InputError(
            "These files say nothing of the annotators' attributes.",
            "Add --people FILE, a table with a row for each annotator.",
        )
    else:
        return inputs, []
    compare = find_attributes(people, compare)
    voters = people[people["annotator"].map(person_key).isin(set(map(person_key, names)))]
    for row in count_values(voters[voters["attribute"].isin(compare)], len(names)).itertuples():
        if row.stated < len(names):
            reading.append(
                f"In no cohort of {row.attribute}: {row.declined:,} who prefer not to say, "
                f"{row.conflicting:,} with conflicting rows and {row.missing:,} with no value."
            )
    return replace(inputs, people=people, reading=reading), compare


def import_attributes(
    study: "Study",
    source: PeopleSource,
    *,
    annotator: str | None = None,
    attributes: Sequence[str] = (),
    bands: Bands | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    blanks: Sequence[str] = (),
    again: bool = False,
) -> ImportedAttributes:
    """Store what the study's annotators say of themselves. A new value replaces an earlier one.

    Args:
        source: a table with a row for each person, Prolific's export, or LeWiDi's files.
        annotator: the column of names, where it cannot be detected.
        attributes: the only columns to keep.
        bands: where to cut numbers, as in ``{"age": [30, 45]}``. Only the band is stored.
        again: also store those of people whose attributes were erased.
    """
    from tercet.study.records.annotators import read_annotators
    from tercet.study.records.attributes import (
        read_attributes,
        save_attributes,
        set_attributes_erased,
        with_erased_attributes,
    )
    from tercet.study.records.rounds import read_rounds

    vacant = {name for one in read_rounds(study) for name in (one.crowd, *one.placeholders)}
    known = {
        key: one
        for key, one in read_annotators(study).items()
        if one.kind == "person" and key not in vacant and not is_anonymous(key)
    }
    with reading_as(encoding, blanks):
        found = read_people(
            _listed(source), known=known, annotator=annotator, attributes=attributes, bands=bands,
            sheet=sheet,
        )  # fmt: skip
    found = _of_annotators(found, known)
    with study.store.writing():
        keys = with_erased_attributes(study)
        erased = [name for name in found.names if person_key(name) in keys]
        if again:
            for name in erased:
                set_attributes_erased(study, name, False)
        elif erased:
            found = _without(found, erased)
        changed = save_attributes(study, found.people)
    counts = count_values(read_attributes(study), len({one.name for one in known.values()}))
    return ImportedAttributes(len(found.names), counts, changed, found.reading)


def erase_attributes(study: "Study", annotator: str) -> int:
    """Erase all of one person's attributes, under any alias, and return their number.

    They go from the study's backups too, and no old file or merged copy brings them back.

    Raises:
        CheckFailed: all else is done, but a backup could not be changed.
    """
    from tercet.study.backup import erase_from_backups
    from tercet.study.records.attributes import set_attributes_erased

    erased = set_attributes_erased(study, annotator, True)
    study.store.scrub()
    if faults := erase_from_backups(study)[1]:
        raise CheckFailed("\n".join(faults), "Then run the command again.")
    return erased
