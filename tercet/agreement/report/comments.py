"""The annotators' comments that the curator's report shows."""

import pandas as pd

from tercet.core.submissions import RETRACTED, Submissions


def shown_comments(submissions: Submissions, items: pd.DataFrame) -> pd.DataFrame | None:
    """Return item, text, annotator and comment, without those on work that was retracted since."""
    records = submissions.records
    if "comment" not in records:
        return None
    records = records[(records["status"] == RETRACTED) | _is_filled(records["comment"])]
    retracted = (records["status"] == RETRACTED)[::-1]
    by_person = [records["item"][::-1], records["annotator"][::-1]]
    kept = ~retracted.groupby(by_person, observed=True).cummax()[::-1]
    comments = records.loc[kept, ["item", "annotator", "comment"]].astype(str).drop_duplicates()
    texts = comments["item"]
    if "text" in items:
        known = texts.map(items["text"].astype(object))
        texts = known.where(_is_filled(known), texts)
    return comments.assign(text=texts)


def _is_filled(cells: pd.Series) -> "pd.Series[bool]":
    return cells.notna() & (cells != "")
