"""The submissions behind `agree` and `aggregate`, from files, a frame or a study."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd

from tercet.annotation.readers import Columns, read_votes
from tercet.core.errors import InputError, counted
from tercet.core.files import StrPath
from tercet.core.scheme import Scheme, load_scheme
from tercet.core.submissions import Submissions
from tercet.core.votes import count_votes
from tercet.workflows.marked_tables import Wanted, marked_table, wanted_votes

if TYPE_CHECKING:
    from tercet.study.folder import Study

VoteSource: TypeAlias = "Study | pd.DataFrame | StrPath | Iterable[StrPath]"


@dataclass(frozen=True)
class Inputs:
    """What a source holds.

    Attributes:
        controls: one row per vote on a control: annotator, question, round and ``right``.
        rulings: those in force in a study: item, question and label.
    """

    name: str
    submissions: Submissions
    scheme: Scheme | None
    items: pd.DataFrame
    kinds: Mapping[str, str] = field(default_factory=dict)
    controls: pd.DataFrame | None = None
    rulings: pd.DataFrame | None = None
    excluded: Sequence[str] = ()
    notice: str = ""
    reading: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def latest_votes(self) -> pd.DataFrame:
        """Return the votes behind gold: the answers that stand, without excluded annotators."""
        submissions = self.submissions
        if self.excluded:
            submissions = submissions.take(~submissions.records["annotator"].isin(self.excluded))
        return count_votes(submissions, self.scheme, "latest")


def gather(
    source: VoteSource, columns: Columns | None, scheme: StrPath | Scheme | None, wanted: Wanted
) -> Inputs:
    """Read a source. `wanted` chooses among the rows of a table that marks which votes count."""
    if isinstance(source, str | os.PathLike):
        source = [source]
    elif isinstance(source, Iterable) and not isinstance(source, pd.DataFrame):
        source = list(source)
    if isinstance(source, pd.DataFrame | list):
        scheme = None if scheme is None else load_scheme(scheme)
        if (table := marked_table(source)) is None:
            return _from_files(source, columns, scheme)
        votes, left_out = wanted_votes(table, wanted)
        inputs = _from_files(votes, columns, scheme)
        return replace(inputs, name=_name(source), reading=[*inputs.reading, *left_out])
    if scheme is not None or columns not in (None, Columns()):
        raise InputError(
            "A study has its own scheme and columns.",
            "Name the files to read, or leave out --scheme and the column options.",
        )
    return _from_study(source)


def _name(source: pd.DataFrame | Sequence[StrPath]) -> str:
    if isinstance(source, pd.DataFrame):
        return ""
    return Path(source[0]).name if len(source) == 1 else counted(len(source), "file")


def _from_files(
    source: pd.DataFrame | Sequence[StrPath], columns: Columns | None, scheme: Scheme | None
) -> Inputs:
    files = read_votes(source, columns=columns, scheme=scheme)
    return Inputs(
        _name(source),
        files.submissions,
        scheme,
        files.items,
        files.kinds,
        reading=files.reading,
        warnings=files.warnings,
    )


def _from_study(study: Study) -> Inputs:
    from tercet.study.annotators import read_exclusions
    from tercet.study.items import read_items
    from tercet.study.known_labels import read_controls
    from tercet.study.rulings import read_rulings
    from tercet.study.submissions import read_submissions

    with study.store.reading():
        submissions, items = read_submissions(study), read_items(study)
        on_controls = read_submissions(study, controls=True)
        known, excluded = read_controls(study), list(read_exclusions(study))
        rulings = read_rulings(study)[["item", "question", "label"]]
    # Every sitting counts, so that a retaken qualification does not hide the first.
    given = count_votes(on_controls, study.scheme, "every-round")
    given = given[["item", "annotator", "question", "label", "round"]].astype(object)
    checked = given.merge(known.astype(object), on=["item", "question"], suffixes=("", "_known"))
    return Inputs(
        study.settings.name,
        submissions,
        study.scheme,
        items.set_index("id"),
        controls=checked.assign(right=checked["label"] == checked["label_known"]),
        rulings=rulings[rulings["item"].isin(items["id"])],
        excluded=excluded,
        notice=study.settings.notice,
    )


def require_votes(votes: pd.DataFrame) -> pd.DataFrame:
    if votes.empty:
        raise InputError(
            "There are no votes.",
            "Name a file that holds some, or bring them into the study with `tercet import FILE` "
            "or `tercet round pull`.",
        )
    return votes
