"""Gold labels, from votes, rulings and the labels that came with the data."""

import pandas as pd

from tercet.agreement.aggregation import aggregate_votes
from tercet.core.conditions import MISSING, TIE, VOTED, apply_scheme, asked_rows, votes_needed
from tercet.core.scheme import Scheme
from tercet.study.folder import Study
from tercet.study.records.items import item_ids
from tercet.study.records.known_labels import read_known_labels
from tercet.study.records.rulings import read_rulings
from tercet.study.records.submissions import study_votes

_KEY = ["item", "question"]


def settle_gold(
    votes: pd.DataFrame, rulings: pd.DataFrame, known: pd.DataFrame, scheme: Scheme
) -> pd.DataFrame:
    """Settle gold. A ruling outranks votes, votes outrank imported labels, and those weak ones.

    A single vote does not outrank an imported label, so that published gold stands while a
    round that revises it has only begun.

    Args:
        votes: the latest votes.
        rulings: the rulings in force, as ``item``, ``question`` and ``label``.
        known: ``item``, ``question``, ``label`` and ``kind`` (imported or weak). Different
            labels of one kind for one item are a tie.

    Returns:
        As `gold`.
    """
    written = [one.name for one in scheme.questions if one.behaviour.is_written]
    voted = aggregate_votes(votes, scheme=scheme)
    voted = voted.astype(dict.fromkeys([*_KEY, "label", "status"], object))
    known = known.dropna(subset="label")
    if written:
        # A written answer that came by a ruling or an import is listed as the others are.
        rulings, known = (_with_listed(rows, written, scheme) for rows in (rulings, known))
    ranked = [
        rulings.assign(status="ruling"),
        voted[voted["votes"] > 1],
        _given(known, "imported"),
        voted[voted["votes"] <= 1],
        _given(known, "weak"),
    ]
    columns = [*_KEY, "label", "status"]
    settled = pd.concat([part[columns].astype(object) for part in ranked]).drop_duplicates(_KEY)
    settled = settled.merge(voted[[*_KEY, "confidence", "votes"]], on=_KEY, how="left")
    from_votes = settled["status"].isin([*VOTED, TIE])
    settled["confidence"] = settled["confidence"].where(from_votes).astype(float)
    result = apply_scheme(settled.sort_values("item", kind="stable"), scheme)
    result["votes"] = result["votes"].astype(float).fillna(0).astype(int)
    return result


def _with_listed(rows: pd.DataFrame, written: list[str], scheme: Scheme) -> pd.DataFrame:
    is_written = rows["question"].isin(written)
    key = [*_KEY, *(["kind"] if "kind" in rows else [])]
    listed = [
        (*named, scheme.question(named[1]).behaviour.settle(list(answers))[0])
        for named, answers in rows[is_written]
        .drop_duplicates([*key, *rows.columns.intersection(["label", "repeat"])])
        .groupby(key)["label"]
    ]
    added = pd.DataFrame(listed, columns=[*key, "label"], dtype=object)
    return pd.concat([rows[~is_written].astype(object), added], ignore_index=True)


def _given(known: pd.DataFrame, kind: str) -> pd.DataFrame:
    rows = known.loc[known["kind"] == kind, [*_KEY, "label"]].drop_duplicates().astype(object)
    conflict = rows.duplicated(_KEY, keep=False)
    return rows.assign(
        label=rows["label"].mask(conflict), status=conflict.map({True: TIE, False: kind})
    )


def short_of_votes(settled: pd.DataFrame, scheme: Scheme, min_votes: int) -> pd.Series:
    """Mark the rows of `settle_gold` that rest on too few votes, or lack an answer that is due.

    The `votes` gate stops at these, and both a new round and an adjudicator are offered them.
    """
    if settled.empty:
        return pd.Series(False, settled.index)
    label, status, votes = (
        settled.pivot(index="item", columns="question", values=name)
        for name in ("label", "status", "votes")
    )
    # Votes cannot tie unless there are two: any other tie is between imported labels.
    by_votes = status.isin(VOTED) | ((status == TIE) & (votes > 1))
    own = by_votes | (status == "ruling")
    came_labelled = (status.isin(["imported", "weak", TIE]) & ~by_votes).any(axis=1)
    short = pd.DataFrame(False, status.index, status.columns)
    for question in (one for one in scheme.questions if not one.behaviour.is_written):
        name = question.name
        # A question that no item has an answer to is not in use, until a ruling calls for it.
        in_use = bool(label[name].notna().any())
        if question.asked_when:
            parents = list(question.asked_when.questions)
            calling = own[parents] if in_use else status[parents] == "ruling"
            due = calling.any(axis=1) & asked_rows(scheme, question, label[parents])
        else:
            assumed = any(name in rule.assume for rule in scheme.rules)
            due = own.any(axis=1) & ~came_labelled & (in_use and not assumed)
        few = by_votes[name] & (votes[name] < votes_needed(question, min_votes))
        short[name] = few | (due & (status[name] == MISSING))
    cells = short.index.get_indexer(settled["item"]), short.columns.get_indexer(settled["question"])
    return pd.Series(short.to_numpy(dtype=bool)[cells], settled.index)


def gold(study: Study) -> pd.DataFrame:
    """Return the gold of every item that has a vote, a ruling or an imported label.

    Returns:
        One row per item and question or rule, with the columns ``item``, ``question``,
        ``label``, ``status``, ``confidence`` (the winning share, where votes decided) and
        ``votes``. With a label, the status says how it was reached: ``unanimous``, ``majority``,
        ``ruling``, ``imported`` or ``weak``. Without one it says why: ``tie``, ``waiting`` (for
        a tie that it depends on), ``not_applicable`` or ``missing``.
    """
    with study.store.reading():
        return gold_from(study, study_votes(study), item_ids(study))


def gold_from(study: Study, votes: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
    """As `gold`, for a caller who has read the latest votes and the items' ids already."""
    known = read_known_labels(study, "imported", "weak")
    settled = settle_gold(votes, read_rulings(study), known, study.scheme)
    return settled[settled["item"].astype(object).isin(ids)].reset_index(drop=True)
