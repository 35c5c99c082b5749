"""Which votes `agree` measures, and what it shows beside them."""

from dataclasses import dataclass

import pandas as pd

from tercet.core.errors import InputError, listing, suggestion
from tercet.core.submissions import PLANNED, RETRACTED, REVISIT, Submissions
from tercet.core.text import label_key
from tercet.core.votes import count_votes, marked_votes
from tercet.workflows.agree_inputs import Inputs, require_votes


@dataclass(frozen=True)
class Measured:
    """The tables that `measure_agreement` takes, for all rounds or for one.

    Attributes:
        submissions: what was handed in, in those rounds.
        not_first_pass: the questions on which the one round has no first pass to measure.
    """

    submissions: Submissions
    votes: pd.DataFrame
    controls: pd.DataFrame | None
    latest: pd.DataFrame | None = None
    second_looks: pd.DataFrame | None = None
    round: str | None = None
    not_first_pass: tuple[str, ...] = ()


def measured_votes(inputs: Inputs, round_name: str | None) -> Measured:
    submissions = inputs.submissions
    if round_name is not None:
        return _one_round(inputs, _find_round(submissions, round_name))
    if "round" not in submissions.records:  # every vote is both the first pass and the latest
        votes = count_votes(submissions, inputs.scheme, "first-pass")
        return Measured(submissions, require_votes(votes), inputs.controls)
    votes = marked_votes(submissions, inputs.scheme)
    again = ~votes["first_pass"]
    if "reason" in votes:  # a tie-break is a single vote, and shows no agreement within its round
        again &= votes["reason"].isin([PLANNED, REVISIT])
    first_pass = require_votes(_rows(votes, votes["first_pass"]))
    latest = _latest(votes, inputs)
    return Measured(submissions, first_pass, inputs.controls, latest, _rows(votes, again))


def _rows(votes: pd.DataFrame, wanted: "pd.Series[bool]") -> pd.DataFrame:
    return votes[wanted].reset_index(drop=True)


def _latest(votes: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    return _rows(votes, votes["latest"] & ~votes["annotator"].isin(inputs.excluded))


def _find_round(submissions: Submissions, name: str) -> str:
    if "round" not in submissions.records:
        raise InputError(
            "These votes do not say which round they are from.",
            "Leave out --round, or add a column named round.",
        )
    names = list(submissions.records["round"].cat.remove_unused_categories().cat.categories)
    for same in (str, label_key):
        for found in names:
            if same(found) == same(str(name)):
                return str(found)
    raise InputError(
        f"There are no votes from a round {name!r}.",
        f"{suggestion(str(name), names)}The rounds with votes are {listing(names, 30)}.",
    )


def _one_round(inputs: Inputs, name: str) -> Measured:
    """Take a round's first pass. On a question where it has none to compare, take all its votes."""
    every = marked_votes(inputs.submissions, inputs.scheme)
    votes = require_votes(_rows(every, every["round"] == name))
    first_pass = votes[votes["first_pass"]]
    comparable = first_pass["question"][first_pass.duplicated(["item", "question"])].unique()
    votes = _rows(votes, votes["first_pass"] | ~votes["question"].isin(comparable))
    # An answer that was changed within the round is there twice.
    votes = _rows(votes, ~votes.duplicated(["item", "annotator", "question"]))
    controls = inputs.controls
    return Measured(
        inputs.submissions.take(inputs.submissions.records["round"] == name),
        votes,
        None if controls is None else controls[controls["round"] == name],
        latest=_latest(every[every["item"].isin(votes["item"])], inputs),
        round=name,
        not_first_pass=tuple(votes["question"][~votes["first_pass"]].unique()),
    )


def gold_of_disputes(inputs: Inputs, measured: Measured) -> pd.DataFrame | None:
    """Settle the items with a ruling or later votes, which can rule a disputed question out."""
    if inputs.scheme is None or (latest := measured.latest) is None:
        return None
    from tercet.annotation.gold import settle_gold

    nothing = pd.DataFrame(columns=["item", "question", "label", "kind"])
    rulings = nothing if inputs.rulings is None else inputs.rulings
    changed = {*rulings["item"], *latest["item"][~latest["first_pass"]].unique()}
    return settle_gold(_rows(latest, latest["item"].isin(changed)), rulings, nothing, inputs.scheme)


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
