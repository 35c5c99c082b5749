"""Models' answers: a frame of their own, which no figure about people ever reads."""

import shlex
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from tercet.core.annotators import (
    LABELLED,
    MODEL_COLUMNS,
    OUTSIDE,
    REFUSED,
    is_anonymous,
    is_model_name,
)
from tercet.core.errors import InputError, listing, suggestion
from tercet.core.scheme import Scheme
from tercet.core.submissions import ANSWERED, INVALID, PREDICTION, SKIPPED, Submissions
from tercet.core.text import person_key
from tercet.core.votes import count_votes


def no_model_answers() -> pd.DataFrame:
    return pd.DataFrame(columns=list(MODEL_COLUMNS), dtype=object)


def unclear_names(names: Iterable[str], said: Collection[str]) -> list[str]:
    """Return the names that are plainly a model's, where nobody has `said` what they are."""
    keys = set(map(person_key, said))
    return sorted(name for name in names if is_model_name(name) and person_key(name) not in keys)


def _named_among(names: Iterable[str], wanted: Collection[str], flag: str) -> list[str]:
    """Return the `wanted` annotators as `names` spells them, or stop at one that is absent."""
    known = {person_key(name): name for name in names if wanted and not is_anonymous(name)}
    for name in wanted:
        if person_key(name) not in known:
            raise InputError(
                f"{flag} names {name!r}, and there is no such annotator here.",
                f"{suggestion(name, known.values())}They are {listing(known.values(), 30)}.",
            )
    return [known[person_key(name)] for name in wanted]


def find_models(
    records: pd.DataFrame,
    models: Collection[str],
    persons: Collection[str],
    settled: Collection[str] = (),
) -> list[str]:
    """Return the `models` as the records spell them. Stop at any other name that is plainly one's.

    Args:
        persons: those who were said to be people, whatever their names.
        settled: those whose kind a study knows already.
    """
    names = records["annotator"].unique().tolist()
    found = _named_among(names, models, "--model")
    if both := set(found) & set(_named_among(names, persons, "--person")):
        raise InputError(f"--model and --person both name {listing(both)}.", "Give one of them.")
    if unclear := unclear_names(names, [*models, *persons, *settled]):
        answering = set(records["annotator"][records["status"] == ANSWERED].unique())
        if unclear := [name for name in unclear if name in answering]:
            flags = " ".join(f"--model {shlex.quote(name)}" for name in unclear)
            raise InputError(
                f"Among the annotators is {listing(unclear)}, which looks like a model's name. A "
                "model's answers must not count as a person's votes.",
                f"Add {flags}. For a person, give --person in place of --model.",
            )
    return found


def set_models_apart(
    submissions: Submissions, models: Collection[str]
) -> tuple[Submissions, Submissions]:
    """Return people's submissions, as if no model had been among them, and the models'."""
    if not models:
        return submissions, submissions.take(np.empty(0, dtype=np.intp))
    by_model = submissions.records["annotator"].isin(list(models))
    people = submissions.take(~by_model)
    for frame in (people.records, people.answers):
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].cat.remove_unused_categories()
    return people, submissions.take(by_model)


def as_model_answers(submissions: Submissions, scheme: Scheme | None) -> pd.DataFrame:
    """Read models' submissions as their answers. The latest stands, and a skip is a refusal."""
    if not len(submissions):
        return no_model_answers()
    records = submissions.records.drop(columns="annotator_kind", errors="ignore")
    records["status"] = records["status"].astype(object).replace({PREDICTION: ANSWERED})
    given = count_votes(Submissions(records, submissions.answers), scheme, "latest")
    conditional = {one.name for one in scheme.questions if one.asked_when} if scheme else set()
    asked = pd.DataFrame({"question": [q for q in submissions.answers if q not in conditional]})
    why = records["status"].map({SKIPPED: REFUSED, INVALID: OUTSIDE})
    unlabelled = records[["item", "annotator"]].assign(label=None, status=why)[why.notna()]
    parts = [
        given[["item", "annotator", "question", "label"]].assign(status=LABELLED),
        unlabelled.merge(asked, how="cross"),
    ]
    answers = pd.concat([part.astype(object) for part in parts])
    answers = answers.drop_duplicates(["item", "annotator", "question"], ignore_index=True)
    return answers.rename(columns={"annotator": "model"})[list(MODEL_COLUMNS)]
