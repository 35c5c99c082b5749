"""Takes withdrawn texts out of the rounds' projects and files."""

from collections.abc import Collection

from tercet.annotation.channels import channel_of
from tercet.annotation.rounds.briefing import read_briefing
from tercet.annotation.rounds.closing import erase_withdrawn_comments
from tercet.annotation.rounds.delivery import rounds_lock
from tercet.annotation.rounds.ledger import read_ledger
from tercet.core.errors import InputError, TercetError
from tercet.study.folder import Study
from tercet.study.records.quotations import WITHDRAWN
from tercet.study.records.rounds import read_rounds


def withdraw_from_round_files(study: Study, item_ids: Collection[str]) -> None:
    """Blank items and quotations in the rounds' files, while the store still has the texts."""
    with rounds_lock(study):
        for round_ in (one for one in read_rounds(study) if one.kind.is_assigned):
            channel_of(round_).erase_from_files(study, round_, set(item_ids))


def withdraw_from_rounds(study: Study, item_ids: Collection[str]) -> tuple[list[str], list[str]]:
    """Remove items that the store has already erased from the rounds' other files and projects.

    Returns:
        What is left to the curator, and the faults that kept it from a file or Label Studio.
    """
    ids, warnings, unreached = set(item_ids), [], []
    with rounds_lock(study):
        for round_ in (one for one in read_rounds(study) if one.kind.is_assigned):
            ledger = read_ledger(study, round_)
            try:
                erase_withdrawn_comments(study, ledger)
            except InputError as error:
                unreached.append(
                    f"{error.path} may still quote the text. {error.cause} Save it as CSV UTF-8 "
                    "with its columns item and comment, or delete it."
                )
            is_quoted = WITHDRAWN in read_briefing(study, round_).guidelines
            if not is_quoted and not any(entry.assignment.item in ids for entry in ledger.entries):
                continue
            try:
                warnings.append(channel_of(round_).erase(study, ledger, ids))
            except TercetError as error:
                unreached.append(
                    f"The text is still in the projects of round {round_.name}. {error}"
                )
    return list(filter(None, warnings)), unreached
