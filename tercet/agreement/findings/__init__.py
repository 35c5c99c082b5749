"""The figures in plain words: how sure they are, what pulls them down, and what to change."""

from collections.abc import Iterator

from tercet.agreement.coded import Tally
from tercet.agreement.findings import annotators, questions
from tercet.agreement.findings.questions import Topics, hot_spot
from tercet.agreement.results import Finding, QuestionAgreement


def question_findings(
    name: str, question: QuestionAgreement, tally: Tally, topics: Topics | None
) -> Iterator[Finding]:
    yield questions.verdict(name, question)
    yield from hot_spot(name, question, tally, topics)
    yield from questions.weakest_label(name, question)
    yield from questions.weakest_slices(name, question)
    yield from questions.last_change(name, question)
    yield from annotators.outliers(name, question)
    yield from annotators.leaning(name, question)
    yield from annotators.failed_controls(name, question)
    yield from annotators.drifting(name, question)
    yield from questions.ties(name, question)
