"""The items that the page lists: the disputed ones, and others that somebody commented on."""

from dataclasses import dataclass

import pandas as pd

from tercet.agreement.results import Agreement, Dispute

MOST_OTHER_COMMENTS = 1000


@dataclass(frozen=True)
class ListedItems:
    """What the page lists.

    Attributes:
        disputed: for each item, its disputes with the name of their question.
        left_out: for each question, how many of its disputes are not listed. None is a tie.
        comments: for each listed item, who wrote what.
        other_comments: the first comments on other items, as (text or id, who, comment).
        other_count: how many comments there are on other items.
    """

    disputed: list[list[tuple[str, Dispute]]]
    left_out: dict[str, int]
    comments: dict[str, list[tuple[str, str]]]
    other_comments: list[tuple[str, str, str]]
    other_count: int


def _order(found: list[tuple[str, Dispute]]) -> tuple[bool, float, str]:
    """Items with an open dispute come first, and among them the most disputed over all."""
    all_settled = all(one.settled_by for _, one in found)
    return all_settled, -round(sum(one.disagreement for _, one in found), 8), found[0][1].item


def listed_items(agreement: Agreement, comments: pd.DataFrame | None) -> ListedItems:
    by_item: dict[str, list[tuple[str, Dispute]]] = {}
    left_out = {}
    for name, question in agreement.questions.items():
        listed = (*question.disputed, *question.further_ties())
        left_out[name] = question.compared - question.unanimous - len(listed)
        for dispute in listed:
            by_item.setdefault(dispute.item, []).append((name, dispute))
    disputed = sorted(by_item.values(), key=_order)
    if comments is None:
        return ListedItems(disputed, left_out, {}, [], 0)
    is_listed = comments["item"].isin(list(by_item))
    said: dict[str, list[tuple[str, str]]] = {}
    for item, who, comment in comments.loc[is_listed, ["item", "annotator", "comment"]].to_numpy():
        said.setdefault(item, []).append((who, comment))
    others = comments.loc[~is_listed, ["text", "annotator", "comment"]]
    shown = list(others.head(MOST_OTHER_COMMENTS).itertuples(index=False, name=None))
    return ListedItems(disputed, left_out, said, shown, len(others))
