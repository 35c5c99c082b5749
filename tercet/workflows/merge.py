"""Takes in the work of a copy of the same study, from that copy's backup."""

from dataclasses import dataclass

import pandas as pd

from tercet.annotation.rounds.delivery import rounds_lock
from tercet.core.errors import CheckFailed
from tercet.core.files import StrPath
from tercet.core.progress import progress_bar
from tercet.release.existing import only_release
from tercet.study.backup import opened_backup
from tercet.study.conflicts import (
    alias_conflicts,
    exclusion_conflicts,
    read_standing,
    record_conflicts,
    scheme_conflicts,
    versions_apart,
)
from tercet.study.folder import Study
from tercet.study.forgetting import copy_forgettings, read_effects
from tercet.study.merging import unite
from tercet.study.records.annotators import forgotten_with_votes_kept, names_by_key
from tercet.study.records.attributes import (
    apply_attribute_erasures,
    copy_attribute_erasures,
)
from tercet.study.records.items import link_near_duplicates, read_texts, read_whole_items
from tercet.study.records.lineage import withdrawn_items
from tercet.study.records.quotations import (
    Withdrawn,
    keep_hashes,
    set_searched,
)
from tercet.study.records.revisions import copy_withdrawals, with_corrections
from tercet.study.records.rounds import read_rounds
from tercet.study.records.submissions import study_votes
from tercet.workflows import forget, withdraw

_MOST_LISTED = 40
_MENDS = {
    "Counts": "Import the same counts into both copies, with --replace.",
    "Scheme": "Give both copies the same scheme.toml.",
    "Ruling": "Rule alike in both, with `tercet adjudicate --item ID --ruling QUESTION=LABEL`.",
    "Split": "A released item never moves, so withdraw those items.",
    "Correction": "Repeat the correction with the other's choice, or withdraw the item.",
    "Annotator": "Say which it is with `tercet annotator kind`.",
    "Alias": "Undo the alias in one copy.",
    "Exclusion": "Undo the alias, or exclude both names or neither in both copies.",
}


class MergeConflicts(CheckFailed):
    """The two copies disagree, and nothing was changed. `conflicts` has a sentence for each."""

    def __init__(self, conflicts: list[str]) -> None:
        more = len(conflicts) - _MOST_LISTED
        lines = conflicts[:_MOST_LISTED] + [f"And {more:,} more."] * (more > 0)
        mends = dict.fromkeys(_MENDS[line.partition(":")[0]] for line in conflicts)
        super().__init__(
            "\n".join(["The two copies disagree, so nothing was merged.", *lines, ""]),
            f"{' '.join(mends)} If you change the other copy, back it up again.",
        )
        self.conflicts = conflicts


@dataclass(frozen=True)
class Merged:
    """What `merge_study` brought in.

    Attributes:
        added: the number of new items, submissions, rulings, imported labels, aliases,
            exclusions, attributes and model answers, where there are any.
        rounds: the name that each new round has in the backup, and the one that it has here.
        withdrawn: the ids of the items that were withdrawn by this merge.
        forgotten: how many people were forgotten by it.
        votes_before, votes_after: the number of votes behind gold.
        votes_ended: how many of the former no longer count, or now give another answer.
    """

    added: dict[str, int]
    rounds: dict[str, str]
    withdrawn: list[str]
    forgotten: int
    votes_before: int
    votes_after: int
    votes_ended: int
    warnings: list[str]


_COUNTED = (
    *("items", "submissions", "rulings", "known_labels", "aliases", "exclusions"),
    *("attributes", "model_answers"),
)


@progress_bar("Merging")
def merge_study(study: Study, backup: StrPath) -> Merged:
    """Add all that another copy of this study has done, whole or not at all.

    Events take their place by the time at which each copy recorded them, so either order of
    merging gives the same votes and gold, and merging again changes nothing. A withdrawal or a
    forgetting in either copy holds for both.

    Args:
        backup: a file that `backup_study` wrote from the other copy. It is not changed.

    Raises:
        MergeConflicts: the copies disagree on a ruling, the scheme, a correction or a split.
    """
    with only_release(study), rounds_lock(study):
        with opened_backup(study, backup) as other, study.store.writing():
            _stop_at(scheme_conflicts(study.scheme, other.scheme))
            before, people = _counting(study), len(read_effects(study))
            ours, theirs = set(read_texts(study)), set(read_texts(other))
            forget.refuse_to_lose_work(study, forgotten_with_votes_kept(other, names_by_key(study)))
            gone, names = withdrawn_items(study), _forget_in_both(study, other)
            copy_withdrawals(study, other)
            copy_attribute_erasures(study, other)
            erased = copy_attribute_erasures(other, study)
            _stop_at(record_conflicts(study, other))
            warnings = _warnings(study, other)
            standings = [read_standing(one) for one in (study, other)]
            union = unite(study, other)
            _stop_at(alias_conflicts(study) or exclusion_conflicts(study, *standings))
            erased += apply_attribute_erasures(study)
            going = _withdrawn_elsewhere(study, withdrawn_items(other), ours ^ theirs) - gone
            erasure = withdraw.erase_texts(study, going, "") if going else None
            link_near_duplicates(study, theirs - ours - going)
            files = forget.erase_from_files(study, names) if names else []
            after, people = _counting(study), len(read_effects(study)) - people
        if erasure:
            warnings += withdraw.finish_withdrawal(study, erasure).warnings
        if names or people or erased:
            warnings += forget.finish_forgetting(study, names, files)[1]
    for one in read_rounds(study):
        if one.is_open and one.name in union.rounds.values():
            warnings.append(
                f"Round {one.name} is still open. Its sheets, links and projects stay with the "
                "other copy, so finish it there and merge again."
            )
    added = {t.replace("known", "imported").replace("_", " "): union.added[t] for t in _COUNTED}
    return Merged(
        added={name: n for name, n in added.items() if n},
        rounds=union.rounds,
        withdrawn=sorted(going & ours),
        forgotten=people,
        votes_before=len(before),
        votes_after=len(after),
        votes_ended=len(before.difference(after)),
        warnings=warnings,
    )


def _stop_at(conflicts: list[str]) -> None:
    if conflicts:
        raise MergeConflicts(conflicts)


def _counting(study: Study) -> pd.MultiIndex:
    """Names are left out, since an alias or a stand-in ends no vote."""
    votes = study_votes(study)[["item", "question", "label"]]
    nth = votes.groupby(list(votes), observed=True).cumcount()
    return pd.MultiIndex.from_frame(votes.assign(nth=nth))


def _forget_in_both(study: Study, other: Study) -> list[str]:
    """Go back and forth, since each copy may know aliases that the other does not."""
    names = copy_forgettings(other, study)
    while copy_forgettings(study, other) and (more := copy_forgettings(other, study)):
        names += more
    return names


def _withdrawn_elsewhere(study: Study, withdrawn: set[str], unshared: set[str]) -> set[str]:
    """Return the items to erase, with those that the other copy would not have let in."""
    gone = with_corrections(study, withdrawn)
    if not gone:
        return set()
    keep_hashes(study, read_texts(study, gone))
    bars = Withdrawn(study, also=gone).bars
    barred = {key for key, item in read_whole_items(study, unshared - gone).items() if bars(item)}
    set_searched(study, barred, False)  # where it is their context that went, their words may stay
    return with_corrections(study, gone | barred)


def _warnings(study: Study, other: Study) -> list[str]:
    warnings = [
        f"Both copies have released {version}, with different data. Publish only this one's."
        for version in versions_apart(study, other)
    ]
    if other.guidelines != study.guidelines:
        warnings.append(
            "The other copy has other guidelines. Its rounds keep theirs, and guidelines.md stays."
        )
    return warnings
