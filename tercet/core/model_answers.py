"""Models' answers: a frame of their own, which no figure about people ever reads."""

from collections.abc import Collection, Iterable

import pandas as pd

from tercet.core.annotators import (
    LABELLED,
    MODEL_COLUMNS,
    REFUSED,
    is_anonymous,
    is_model_name,
)
from tercet.core.errors import InputError, listing, suggestion
from tercet.core.scheme import Scheme
from tercet.core.submissions import SKIPPED, Submissions, standing_rows
from tercet.core.text import person_key
from tercet.core.votes import count_votes


def no_model_answers() -> pd.DataFrame:
    return pd.DataFrame(columns=list(MODEL_COLUMNS), dtype=object)


def unclear_names(names: Iterable[str], said: Collection[str]) -> list[str]:
    """Return the names that are plainly a model's, where nobody has `said` what they are."""
    keys = set(map(person_key, said))
    return sorted(name for name in names if is_model_name(name) and person_key(name) not in keys)


def named_among(names: Iterable[str], wanted: Iterable[str], flag: str) -> list[str]:
    """Return the `wanted` annotators as `names` spells them, or stop at one that is absent."""
    known = {person_key(name): name for name in names if not is_anonymous(name)}
    for name in wanted:
        if person_key(name) not in known:
            raise InputError(
                f"{flag} names {name!r}, and there is no such annotator here.",
                f"{suggestion(name, known.values())}They are {listing(known.values(), 30)}.",
            )
    return [known[person_key(name)] for name in wanted]


def without_annotators(submissions: Submissions, names: Collection[str]) -> Submissions:
    """Return the submissions as if those annotators had never been among them."""
    if not names:
        return submissions
    kept = submissions.take(~submissions.records["annotator"].isin(list(names)))
    for frame in (kept.records, kept.answers):
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].cat.remove_unused_categories()
    return kept


def as_model_answers(submissions: Submissions, scheme: Scheme | None) -> pd.DataFrame:
    """Read models' submissions as their answers. The latest stands, and a skip is a refusal."""
    if not len(submissions):
        return no_model_answers()
    records = submissions.records.drop(columns="annotator_kind", errors="ignore")
    given = count_votes(Submissions(records, submissions.answers), scheme, "latest")
    standing = records.iloc[standing_rows(records)]
    conditional = {one.name for one in scheme.questions if one.asked_when} if scheme else set()
    asked = pd.DataFrame({"question": [q for q in submissions.answers if q not in conditional]})
    skipped = standing.loc[standing["status"] == SKIPPED, ["item", "annotator"]]
    parts = [
        given[["item", "annotator", "question", "label"]].assign(status=LABELLED),
        skipped.merge(asked, how="cross").assign(label=None, status=REFUSED),
    ]
    answers = pd.concat([part.astype(object) for part in parts])
    answers = answers.drop_duplicates(["item", "annotator", "question"], ignore_index=True)
    return answers.rename(columns={"annotator": "model"})[list(MODEL_COLUMNS)]
