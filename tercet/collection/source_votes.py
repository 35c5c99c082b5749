"""Stores the votes of a published data set's own validators."""

from collections.abc import Mapping

import pandas as pd

from tercet.core.errors import InputError
from tercet.core.scheme import Question, Scheme
from tercet.core.sources.parsed import ParsedSource
from tercet.core.submissions import ANSWERED, Submissions
from tercet.study.appending import add_submissions
from tercet.study.folder import Study
from tercet.study.rounds import imported_round


def question_for_votes(scheme: Scheme, parsed: ParsedSource) -> Question:
    """Return the question that can hold the source's votes, or say which scheme to use."""
    if parsed.votes.empty:
        raise InputError("The file holds no validators' votes.", "Collect it without --votes.")
    found = scheme.find(parsed.question)
    question = scheme.questions[0] if len(scheme.questions) == 1 else found
    if not isinstance(question, Question):
        fault = f"has no question {parsed.question!r}"
    elif (question.kind == "multiple") != (parsed.kind == "multiple"):
        fault = (
            f"asks {question.name!r} as {question.kind} choice, and they are {parsed.kind} choice"
        )
    elif outside := [one for one in parsed.votes["label"].unique() if not question.canonical(one)]:
        fault = f"has no label {min(outside)!r} for {question.name!r}"
    else:
        return question
    raise InputError(
        f"The study cannot hold the votes of {parsed.source}: its scheme {scheme.name!r} {fault}.",
        f"Leave out --votes, or start a study with `tercet init DIR --scheme {parsed.source}`.",
    )


def add_source_votes(
    study: Study, parsed: ParsedSource, question: Question, items: Mapping[str, str | None]
) -> int:
    """Store the votes on some sentences, given each one's item id by its source id.

    Returns the number that count: one for each item and validator.
    """
    votes = parsed.votes.assign(item=parsed.votes["source_id"].map(items))
    votes = votes.dropna(subset="item").reset_index(drop=True)
    spelling = {label: question.canonical(label) for label in votes["label"].unique()}
    submissions = Submissions(
        votes[["item", "annotator", "source_id"]].assign(status=ANSWERED),
        pd.DataFrame({question.name: votes["label"].map(spelling)}),
    )
    add_submissions(study, imported_round(study, parsed.source), submissions)
    return len(votes.drop_duplicates(["item", "annotator"]))
