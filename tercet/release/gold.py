"""Gold as a release holds it. `release` and `verify` both come through here."""

import json

import pandas as pd

from tercet.agreement.aggregation import aggregate_votes
from tercet.annotation.gold import settle_gold
from tercet.core.conditions import MISSING, TIE, VOTED, asked_rows
from tercet.core.scheme import Question, Scheme
from tercet.release.records import counting, first_answers

CONFLICT = "conflict"  # imported labels contradict each other
OWN = (*VOTED, TIE, "ruling")  # reached in this study


def released_gold(
    votes: pd.DataFrame, rulings: pd.DataFrame, known: pd.DataFrame, scheme: Scheme
) -> pd.DataFrame:
    """Return a row for each item that has any gold, indexed by id.

    Each question and rule has a column with its label, and ``NAME_status``. A question also has
    ``NAME_votes``, and ``NAME_soft`` with each label's share of people's first answers.
    """
    gold = settle_gold(counting(votes), rulings, known, scheme)
    soft = aggregate_votes(first_answers(votes), scheme=scheme, soft=True)
    # Votes cannot tie unless there are two.
    gold.loc[(gold["status"] == TIE) & (gold["votes"] < 2), "status"] = CONFLICT
    columns: dict[str, pd.Series] = {}
    for target in scheme.targets:
        rows = gold[gold["question"] == target.name].set_index("item")
        columns |= {target.name: rows["label"], f"{target.name}_status": rows["status"]}
        if isinstance(target, Question):
            cells = soft[soft["question"] == target.name].set_index("item")["soft_label"]
            shares = {cell: _shares(cell, target) for cell in cells.unique()}
            listed = pd.Series([shares[c] for c in cells.tolist()], cells.index, dtype=object)
            columns[f"{target.name}_votes"] = rows["votes"]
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
