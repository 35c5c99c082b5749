"""The study at a glance, and its items as one table."""

import json
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from tercet.annotation.gold import gold, gold_from
from tercet.core.annotators import count_people
from tercet.core.conditions import TIE
from tercet.core.errors import counted
from tercet.core.items import read_fields
from tercet.core.scheme import Question, Rule
from tercet.core.spans import read_marking
from tercet.core.submissions import ANSWERED, SKIPPED
from tercet.formats.release.layout import list_releases
from tercet.release.contents.erased import releases_to_take_down
from tercet.study.folder import Study
from tercet.study.records.annotators import read_annotators, read_exclusions
from tercet.study.records.items import read_items
from tercet.study.records.known_labels import control_items, read_known_labels
from tercet.study.records.lineage import withdrawn_items
from tercet.study.records.placement import read_splits
from tercet.study.records.revisions import read_withdrawals
from tercet.study.records.rounds import read_rounds
from tercet.study.records.submissions import read_all_submissions, study_votes


@dataclass(frozen=True)
class StudyStatus:
    """Counts of all that a study holds.

    Attributes:
        sources: items by source. An item with several origins counts under each.
        context, details: the items that have each field.
        votes: the votes behind gold.
        labels: for each question and rule, the items with each gold label. For spans, the items
            with a span of each label. Written answers have none.
        gold: for each question and rule, the items with each status.
        unlabelled: items with no vote, ruling or imported label.
        rounds: ``name``, ``kind``, ``via``, ``state`` and ``guidelines``.
        withdrawals: the register, with ``date``, ``item`` and ``reason``.
        to_take_down: the releases that hold something withdrawn or forgotten since, and what.
    """

    name: str
    scheme: str
    notice: str
    items: int
    groups: int
    sources: dict[str, int]
    context: dict[str, int]
    details: dict[str, int]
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
    withdrawals: pd.DataFrame
    to_take_down: dict[str, str]
    warnings: list[str]


def study_status(study: Study) -> StudyStatus:
    """Count the study's items, votes, gold, rounds and releases."""
    with study.store.reading():
        items, votes = read_items(study), study_votes(study)
        settled = gold_from(study, votes, items["id"])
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
        context=_field_counts(items, "context"),
        details=_field_counts(items, "details"),
        controls=len(controls - withdrawn),
        withdrawn=len(withdrawn),
        annotators=count_people(votes["annotator"]),
        votes=len(votes),
        unlabelled=len(items) - settled["item"].nunique(),
        ties=int((settled["status"] == TIE).sum()),
        labels={
            one.name: _label_counts(one, by_question[one.name]) for one in study.scheme.targets
        },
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
        withdrawals=read_withdrawals(study).drop(columns="releases"),
        to_take_down=releases_to_take_down(study),
        warnings=[f"{counted(outside, 'imported label')} outside the scheme."] if outside else [],
    )


def _field_counts(items: pd.DataFrame, column: str) -> dict[str, int]:
    return dict(Counter(name for cell in items.get(column, ()) for name in read_fields(cell)))


def _label_counts(target: Question | Rule, rows: pd.DataFrame) -> dict[str, int]:
    labels = rows["label"].dropna()
    if isinstance(target, Question) and not target.behaviour.is_choice:
        labels = labels.map(target.chosen).explode()
    return _counts(labels)


def _counts(values: pd.Series) -> dict[str, int]:
    counts = Counter(values.dropna().tolist())
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def study_items(study: Study) -> pd.DataFrame:
    """Return one row per item, controls apart.

    The columns are ``id``, ``text``, ``group``, ``source``, ``licence``, ``target``,
    ``bias_type``, any ``context`` and ``details``, and ``split``, then each question's and rule's
    gold label, with how it was reached under ``<name>_status``. Spans are a JSON array of
    ``start``, ``end``, ``label`` and ``text``.
    """
    with study.store.reading():
        items, settled, splits = read_items(study), gold(study), read_splits(study)
    items["split"] = items["id"].map(splits).astype(object)
    for target in study.scheme.targets:
        rows = settled[settled["question"] == target.name].set_index("item").reindex(items["id"])
        if target.name in items:  # a scheme may have its own question on the target or bias type
            items = items.rename(columns={target.name: f"source_{target.name}"})
        items[target.name] = rows["label"].to_numpy()
        if isinstance(target, Question) and target.behaviour.marks_text:
            items[target.name] = list(map(_with_marked_text, rows["label"], items["text"]))
        items[f"{target.name}_status"] = rows["status"].to_numpy()
    return items


def _with_marked_text(answer: object, text: str) -> str | None:
    if not isinstance(answer, str):
        return None
    spans = [
        {"start": start, "end": end, "label": label, "text": text[start:end]}
        for start, end, label, *_ in read_marking(answer).spans
    ]
    return json.dumps(spans, ensure_ascii=False)


def study_annotators(study: Study) -> pd.DataFrame:
    """Return ``annotator``, ``answered``, ``skipped``, ``aliases`` and ``excluded`` (why).

    Models are not among them: `study_models` lists those.
    """
    with study.store.reading():
        names = {key: a.name for key, a in read_annotators(study).items() if a.kind == "person"}
        excluded = read_exclusions(study)
        records = read_all_submissions(study).records
        for one in read_rounds(study):
            for name, reason in read_exclusions(study, one.id).items():
                excluded[name] = f"{excluded.get(name, '')} From {one.name}: {reason}".strip()
        crowds = {name for one in read_rounds(study) for name in (one.crowd, *one.placeholders)}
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
