"""Excluding an annotator, and undoing that."""

from dataclasses import dataclass

from tercet.annotation.rounds.delivery import rounds_lock
from tercet.annotation.rounds.running import RoundUpdate, advance, fetch
from tercet.core.errors import InputError, ServiceError
from tercet.study.annotators import set_excluded
from tercet.study.folder import Study
from tercet.study.rounds import read_rounds
from tercet.study.submissions import study_votes


@dataclass(frozen=True)
class Exclusion:
    """An annotator's standing, their number of votes, and what it did to the open rounds."""

    annotator: str
    excluded: bool
    votes: int
    rounds: list[RoundUpdate]
    warnings: list[str]


def exclude_annotator(study: Study, annotator: str, *, reason: str) -> Exclusion:
    """Take a person's votes out of gold, and reopen their items. Nothing is erased.

    Open rounds give the items to others at once, and the next round takes the rest first.
    Headline agreement keeps the votes, and the report shows the figure without them apart.
    """
    if not reason.strip():
        raise InputError("An exclusion needs a reason.", "Give one with --reason.")
    return _set_standing(study, annotator, True, reason)


def include_annotator(study: Study, annotator: str, *, reason: str = "") -> Exclusion:
    """Undo an exclusion. Votes that others gave in the meantime count too."""
    return _set_standing(study, annotator, False, reason)


def _set_standing(study: Study, annotator: str, excluded: bool, reason: str) -> Exclusion:
    with rounds_lock(study):
        name = set_excluded(study, annotator, excluded, reason)
        updates, warnings = [], []
        for round_ in read_rounds(study):
            try:
                if round_.is_open:
                    updates.append(advance(study, round_, fetch(study, round_, full=False)))
            except ServiceError as error:
                warnings.append(f"{error.cause} The next pull updates round {round_.name}.")
    votes = study_votes(study, which="every-round")
    theirs = int((votes["latest"] & (votes["annotator"] == name)).sum())
    return Exclusion(name, excluded, theirs, updates, warnings)
