"""The submissions behind `agree` and `aggregate`, from files, a frame or a study.

They mix the first pass with later votes, and mark which is which. Read as plain votes, they
would give the agreement after revisits and exclusions as if it were the headline.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

import pandas as pd

from tercet.core.errors import InputError, counted
from tercet.core.files import StrPath
from tercet.core.model_answers import as_model_answers, find_models, set_models_apart
from tercet.core.scheme import Scheme, load_scheme
from tercet.core.submissions import REVISIT, SECOND_LOOK, Submissions
from tercet.core.votes import count_votes
from tercet.formats.release.layout import SCHEME, release_around
from tercet.formats.tables import reading_as
from tercet.formats.tables.table import is_prose
from tercet.formats.votes import Columns, read_votes
from tercet.formats.votes.codes import coded
from tercet.formats.votes.exports.answers import is_free_text
from tercet.formats.votes.marked import NO_ANSWERS, is_set, read_marked

if TYPE_CHECKING:
    from tercet.study.folder import Study

Wanted = Literal["first-pass", "latest"]

_MOST_WORDY_LABELS = 12


def marked_table(source: pd.DataFrame | Sequence[StrPath]) -> pd.DataFrame | None:
    """Return the source as one frame if it has the marks, and otherwise None."""
    if isinstance(source, pd.DataFrame):
        return read_marked(source)
    tables = {Path(path).resolve(): read_marked(path) for path in source}
    marked = {path: table for path, table in tables.items() if table is not None}
    if not marked:
        return None
    if len(tables) > 1:
        raise InputError(
            "This table comes from a study, and marks which of its votes count.",
            "Name it alone, without other files.",
            path=next(iter(marked)),
        )
    return next(iter(marked.values()))


def wanted_votes(table: pd.DataFrame, wanted: Wanted) -> tuple[pd.DataFrame, list[str]]:
    """Return the wanted rows without their marks, and a sentence on what was left out."""
    first_pass = is_set(table, "first_pass")
    if wanted == "latest":
        # A table that was cut down to the first pass has no later votes to prefer.
        kept = is_set(table, "latest", absent=True) | first_pass.all()
        kept &= ~is_set(table, "excluded")
        why = "that a later vote replaced, or by excluded annotators"
        # Answers from different rounds now stand side by side, as one submission.
        table = table.drop(columns=["round", "submitted_at"], errors="ignore")
    else:
        _require_whole_first_pass(table)
        kept, why = first_pass, "that are not marked 'first_pass'"
    left_out = int((~kept).sum())
    reading = [f"Left out: {counted(left_out, 'row')} {why}."] if left_out else []
    return table[kept.to_numpy()].drop(columns=NO_ANSWERS, errors="ignore"), reading


def _require_whole_first_pass(table: pd.DataFrame) -> None:
    """What is left of a first pass after revisits is its undisputed part, and flatters it."""
    # Where somebody answered twice, a whole table also has the answer that was replaced.
    if "first" in table or "reason" not in table:
        repeated = ~is_set(table, "first", absent=True)
    else:
        repeated = table["reason"].isin([REVISIT, SECOND_LOOK]) & ~is_set(table, "first_pass")
    cut_to_latest = repeated.any() and is_set(table, "latest").all()
    whole = is_set(table, "whole_first_pass", absent=True).all()
    if cut_to_latest or not whole or not is_set(table, "first_pass").any():
        raise InputError(
            "These are votes after second looks or exclusions. Agreement is measured on the first "
            "pass, which is not all here.",
            'Give `agree` the study itself, `study_votes(study, which="first-pass")`, or the whole '
            "of a release's table of votes.",
        )


VoteSource: TypeAlias = "Study | pd.DataFrame | StrPath | Iterable[StrPath]"


@dataclass(frozen=True)
class Inputs:
    """What a source holds.

    Attributes:
        controls: one row per vote on a control: annotator, question, round and ``right``.
        rulings: those in force in a study: item, question and label.
        model_answers: those of the models, none of which is among the `submissions`.
        people: the attributes that a study has of its annotators.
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
    model_answers: pd.DataFrame | None = None
    people: pd.DataFrame | None = None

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
        with reading_as(columns.encoding if columns else None):
            table = marked_table(source)
        if table is None:
            return _from_files(source, columns, scheme)
        votes, left_out = wanted_votes(table, wanted)
        scheme = scheme or _own_scheme(source, votes)
        inputs = _from_files(votes, columns, scheme)
        return replace(inputs, name=_name(source), reading=[*inputs.reading, *left_out])
    if columns and (named := [*columns.models, *columns.persons]):
        raise InputError(
            "A study knows which of its annotators are models.",
            f"Correct it with `tercet annotator kind {shlex.quote(named[0])} model` or `person`.",
        )
    if scheme is not None or columns not in (None, Columns()):
        raise InputError(
            "A study has its own scheme and columns.",
            "Name the files to read, or leave out --scheme and the column options.",
        )
    return _from_study(source)


def _own_scheme(source: pd.DataFrame | Sequence[StrPath], votes: pd.DataFrame) -> Scheme | None:
    """Return the scheme of a marked table's release. Only a scheme says what is written."""
    if not isinstance(source, pd.DataFrame) and (release := release_around(Path(source[0]))):
        return load_scheme(release / SCHEME)
    by_question = votes.groupby("question", observed=True)["label"] if "question" in votes else ()
    for name, labels in by_question:
        distinct = pd.Series(labels.dropna().unique()).astype(str)
        typed = coded(labels[labels.isin(distinct[~distinct.str.match(r"[\[{]")])].astype(str))
        if is_free_text(typed) or sum(map(is_prose, typed.categories)) > _MOST_WORDY_LABELS:
            raise InputError(
                f"The answers to {name!r} may be written ones, which have no κ and no majority.",
                f"Give the {SCHEME} of their study or release with --scheme.",
            )
    return None


def _name(source: pd.DataFrame | Sequence[StrPath]) -> str:
    if isinstance(source, pd.DataFrame):
        return ""
    return Path(source[0]).name if len(source) == 1 else counted(len(source), "file")


def _from_files(
    source: pd.DataFrame | Sequence[StrPath], columns: Columns | None, scheme: Scheme | None
) -> Inputs:
    files = read_votes(source, columns=columns, scheme=scheme)
    said = columns or Columns()
    models = find_models(files.submissions.records, said.models, said.persons)
    by_people, by_models = set_models_apart(files.submissions, models)
    return Inputs(
        _name(source),
        by_people,
        scheme,
        files.items,
        files.kinds,
        reading=files.reading,
        warnings=files.warnings,
        model_answers=as_model_answers(by_models, scheme),
    )


def _from_study(study: Study) -> Inputs:
    from tercet.study.records.annotators import read_exclusions
    from tercet.study.records.attributes import read_attributes
    from tercet.study.records.items import read_items
    from tercet.study.records.known_labels import read_controls
    from tercet.study.records.models import model_answers, require_known_kinds
    from tercet.study.records.rulings import read_rulings
    from tercet.study.records.submissions import read_submissions

    with study.store.reading():
        submissions, items = read_submissions(study, positions=True), read_items(study)
        on_controls = read_submissions(study, controls=True)
        known, excluded = read_controls(study), list(read_exclusions(study))
        rulings = read_rulings(study)[["item", "question", "label"]]
        require_known_kinds(study, submissions.records["annotator"].cat.categories)
        by_models, people = model_answers(study), read_attributes(study)
    # Every sitting counts, so that a retaken qualification does not hide the first.
    given = count_votes(on_controls, study.scheme, "every-round")
    given = given[["item", "annotator", "question", "label", "round"]].astype(object)
    checked = given.merge(known.astype(object), on=["item", "question"], suffixes=("", "_known"))
    kinds = {one.name: one.behaviour for one in study.scheme.targets}
    answers = checked[["question", "label", "label_known"]].to_numpy()
    right = [kinds[name].is_right(answer, label) for name, answer, label in answers]
    return Inputs(
        study.settings.name,
        submissions,
        study.scheme,
        items.set_index("id"),
        controls=checked.assign(right=pd.Series(right, dtype=bool)),
        rulings=rulings[rulings["item"].isin(items["id"])],
        excluded=excluded,
        notice=study.settings.notice,
        model_answers=by_models,
        people=people,
    )


def require_votes(votes: pd.DataFrame) -> pd.DataFrame:
    if votes.empty:
        raise InputError(
            "There are no votes.",
            "Name a file that holds some, or bring them into the study with `tercet import FILE` "
            "or `tercet round pull`.",
        )
    return votes
