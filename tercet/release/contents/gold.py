"""Gold and the manifest's numbers, from the released tables. `verify` computes them again."""

import json
from collections import Counter

import pandas as pd

from tercet.agreement.aggregation import aggregate_votes
from tercet.agreement.measure import measure_agreement
from tercet.annotation.gold import settle_gold
from tercet.core.conditions import MISSING, TIE, VOTED, asked_rows
from tercet.core.kinds import LISTED
from tercet.core.scheme import Question, Scheme
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.layout import SPLITS
from tercet.formats.release.manifest import Agreed, LabelCounts
from tercet.release.contents.records import counting, first_answers, first_pass

CONFLICT = "conflict"  # imported labels contradict each other
OWN = (*VOTED, TIE, LISTED, "ruling")  # reached in this study
VOTE_COLUMNS = ["item", "annotator", "question", "label"]


def released_gold(
    votes: pd.DataFrame, rulings: pd.DataFrame, known: pd.DataFrame, scheme: Scheme
) -> pd.DataFrame:
    """Return a row for each item that has any gold, indexed by id.

    Each question and rule has a column with its label, and ``NAME_status``. A question also has
    ``NAME_votes``, and a choice has ``NAME_soft`` with each label's share of the first answers.
    """
    gold = settle_gold(counting(votes), rulings, known, scheme)
    choices = [one.name for one in scheme.questions if GOLD_COLUMNS[one.kind].numbers_labels]
    first = first_answers(votes)
    soft = aggregate_votes(first[first["question"].isin(choices)], scheme=scheme, soft=True)
    # Votes cannot tie unless there are two.
    gold.loc[(gold["status"] == TIE) & (gold["votes"] < 2), "status"] = CONFLICT
    columns: dict[str, pd.Series] = {}
    for target in scheme.targets:
        rows = gold[gold["question"] == target.name].set_index("item")
        columns |= {target.name: rows["label"], f"{target.name}_status": rows["status"]}
        if isinstance(target, Question):
            columns[f"{target.name}_votes"] = rows["votes"]
        if isinstance(target, Question) and target.name in choices:
            cells = soft[soft["question"] == target.name].set_index("item")["soft_label"]
            shares = {cell: _shares(cell, target) for cell in cells.unique()}
            listed = pd.Series([shares[c] for c in cells.tolist()], cells.index, dtype=object)
            columns[f"{target.name}_soft"] = listed.reindex(rows.index).where(rows["votes"] > 0)
    return pd.DataFrame(columns).rename_axis("id")


def _shares(cell: str, question: Question) -> list[float]:
    given = json.loads(cell)
    return [given.get(label, 0.0) for label in question.labels]


def statuses(gold: pd.DataFrame, scheme: Scheme) -> pd.DataFrame:
    """Return how each label was reached, under the names of the questions and rules."""
    return pd.DataFrame({one.name: gold[f"{one.name}_status"] for one in scheme.targets})


def settled_rows(gold: pd.DataFrame, scheme: Scheme) -> pd.DataFrame:
    """Return the same gold as `settle_gold` has it, with a row for each item and question."""
    parts = [
        pd.DataFrame(
            {
                "question": one.name,
                "label": gold[one.name],
                "status": gold[f"{one.name}_status"].replace(CONFLICT, TIE),
                "votes": gold.get(f"{one.name}_votes", 0),
            }
        )
        for one in scheme.targets
    ]
    return pd.concat(parts).rename_axis("item").reset_index()


def unanswered(gold: pd.DataFrame, scheme: Scheme, question: Question) -> pd.Series:
    """Mark the items that this study labelled itself, and that lack an answer which is due."""
    reached = statuses(gold, scheme)
    lacking = reached[question.name] == MISSING
    if question.asked_when:
        parents = list(question.asked_when.questions)
        due = asked_rows(scheme, question, gold[parents])
        return lacking & due & reached[parents].isin(OWN).any(axis=1)
    assumed = any(question.name in rule.assume for rule in scheme.rules)
    came_labelled = reached.isin(["imported", "weak", CONFLICT]).any(axis=1)
    return lacking & reached.isin(OWN).any(axis=1) & ~came_labelled & (not assumed)


def split_sizes(rows: pd.DataFrame) -> dict[str, int]:
    sizes = rows["split"].value_counts()
    return {split: int(sizes[split]) for split in SPLITS if split in sizes}


def label_counts(rows: pd.DataFrame, scheme: Scheme) -> dict[str, LabelCounts]:
    counts = {}
    for target in scheme.targets:
        splits = {split: Counter(dict.fromkeys(target.labels, 0)) for split in split_sizes(rows)}
        for (split, cell), n in rows[["split", target.name]].value_counts().items():
            labels = GOLD_COLUMNS[target.kind].counted(cell)
            splits[split].update(dict.fromkeys(labels, n))
        reached = rows[f"{target.name}_status"].value_counts().sort_index()
        counts[target.name] = LabelCounts(
            splits={split: dict(held) for split, held in splits.items()}, reached=reached.to_dict()
        )
    return counts


def voted_groups(votes: pd.DataFrame) -> pd.DataFrame:
    """Return the ``group`` of each item that has a vote."""
    return votes[["item", "group"]].drop_duplicates("item").astype(str).set_index("item")


def agreement_figures(
    votes: pd.DataFrame, scheme: Scheme
) -> tuple[dict[str, Agreed], dict[str, Agreed]]:
    """Return first-pass agreement, and that of the votes behind gold where they are others."""
    groups = voted_groups(votes)
    first, latest = first_pass(votes), counting(votes)
    return _measured(first, groups, scheme), (
        {} if first.index.equals(latest.index) else _measured(latest, groups, scheme)
    )


def _measured(votes: pd.DataFrame, groups: pd.DataFrame, scheme: Scheme) -> dict[str, Agreed]:
    if votes.empty:
        return {}
    measured = measure_agreement(votes[VOTE_COLUMNS], scheme=scheme, items=groups, details=False)
    return {
        name: Agreed.model_validate(one, from_attributes=True)
        for name, one in measured.questions.items()
        if one.coefficients
    }
