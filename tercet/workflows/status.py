"""The study at a glance, and its items as one table."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from tercet.annotation.gold import gold
from tercet.core.conditions import TIE
from tercet.core.errors import counted
from tercet.core.submissions import ANSWERED, SKIPPED
from tercet.formats.release.layout import list_releases
from tercet.study.folder import Study
from tercet.study.records.annotators import names_by_key, read_exclusions
from tercet.study.records.items import read_items
from tercet.study.records.known_labels import control_items, read_known_labels
from tercet.study.records.lineage import withdrawn_items
from tercet.study.records.placement import read_splits
from tercet.study.records.rounds import read_rounds
from tercet.study.records.submissions import read_all_submissions, study_votes


@dataclass(frozen=True)
class StudyStatus:
    """Counts of all that a study holds.

    Attributes:
        sources: items by source. An item with several origins counts under each.
        votes: the votes behind gold.
        labels: for each question and rule, the items with each gold label.
        gold: for each question and rule, the items with each status.
        unlabelled: items with no vote, ruling or imported label.
        rounds: ``name``, ``kind``, ``via``, ``state`` and ``guidelines``.
    """

    name: str
    scheme: str
    notice: str
    items: int
    groups: int
    sources: dict[str, int]
    controls: int
    withdrawn: int
    annotators: int
    votes: int
    unlabelled: int
    ties: int
    labels: dict[str, dict[str, int]]
    gold: dict[str, dict[str, int]]
    splits: dict[str, int]
    rounds: pd.DataFrame
    releases: list[str]
    warnings: list[str]


def study_status(study: Study) -> StudyStatus:
    """Count the study's items, votes, gold, rounds and releases."""
    with study.store.reading():
        items, votes, settled = read_items(study), study_votes(study), gold(study)
        splits, rounds = read_splits(study), read_rounds(study)
        controls, withdrawn = control_items(study), withdrawn_items(study)
        known = read_known_labels(study, "imported", "weak")
    by_question = {
        one.name: settled[settled["question"] == one.name] for one in study.scheme.targets
    }
    outside = int(known["label"].isna().sum())
    return StudyStatus(
        name=study.settings.name,
        scheme=study.scheme.name,
        notice=study.settings.notice,
        items=len(items),
        groups=items["group"].nunique(),
        sources=_counts(items["source"].str.split("+").explode()),
        controls=len(controls - withdrawn),
        withdrawn=len(withdrawn),
        annotators=votes["annotator"].nunique(),
        votes=len(votes),
        unlabelled=len(items) - settled["item"].nunique(),
        ties=int((settled["status"] == TIE).sum()),
        labels={name: _counts(rows["label"]) for name, rows in by_question.items()},
        gold={name: _counts(rows["status"]) for name, rows in by_question.items()},
        splits=_counts(items["id"].map(splits)),
        rounds=pd.DataFrame(
            [
                (
                    one.name,
                    one.kind.name,
                    one.via,
                    "open" if one.is_open else "closed",
                    one.guidelines,
                )
                for one in rounds
            ],
            columns=["name", "kind", "via", "state", "guidelines"],
        ),
        releases=[path.name for path in list_releases(study.releases)],
        warnings=[f"{counted(outside, 'imported label')} outside the scheme."] if outside else [],
    )


def _counts(values: pd.Series) -> dict[str, int]:
    counts = Counter(values.dropna().tolist())
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def study_items(study: Study) -> pd.DataFrame:
    """Return one row per item, controls apart.

    The columns are ``id``, ``text``, ``group``, ``source``, ``licence``, ``target``,
    ``bias_type`` and ``split``, then each question's and rule's gold label, with how it was
    reached under ``<name>_status``.
    """
    with study.store.reading():
        items, settled, splits = read_items(study), gold(study), read_splits(study)
    items["split"] = items["id"].map(splits).astype(object)
    for target in study.scheme.targets:
        rows = settled[settled["question"] == target.name].set_index("item").reindex(items["id"])
        if target.name in items:  # a scheme may have its own question on the target or bias type
            items = items.rename(columns={target.name: f"source_{target.name}"})
        items[target.name] = rows["label"].to_numpy()
        items[f"{target.name}_status"] = rows["status"].to_numpy()
    return items


def study_annotators(study: Study) -> pd.DataFrame:
    """Return ``annotator``, ``answered``, ``skipped``, ``aliases`` and ``excluded`` (why)."""
    with study.store.reading():
        names, excluded = names_by_key(study), read_exclusions(study)
        records = read_all_submissions(study).records
        crowds = {one.crowd for one in read_rounds(study)}
    work = records.drop_duplicates(["round", "item", "annotator", "status"])
    done = Counter(zip(work["annotator"].tolist(), work["status"].tolist(), strict=True))
    aliases: dict[str, list[str]] = {name: [] for name in names.values() if name not in crowds}
    for key, name in names.items():
        if key != name.casefold():
            aliases.setdefault(name, []).append(key)
    return pd.DataFrame(
        [
            (
                name,
                done[name, ANSWERED],
                done[name, SKIPPED],
                ", ".join(also),
                excluded.get(name, ""),
            )
            for name, also in sorted(aliases.items())
        ],
        columns=["annotator", "answered", "skipped", "aliases", "excluded"],
    )
