"""The figures in plain words: how sure they are, what pulls them down, and what to change."""

from collections.abc import Iterator, Mapping

from tercet.agreement.coded import Tally
from tercet.agreement.findings import annotators, cohorts, questions
from tercet.agreement.items import ItemFacts
from tercet.agreement.results import Finding, QuestionAgreement

# By the `section` of a kind's treatment.
_VERDICTS = {
    "choices": questions.verdict,
    "spans": questions.span_verdict,
    "written": questions.written_verdict,
}


def all_findings(
    figures: Mapping[str, QuestionAgreement], tallies: Mapping[str, Tally], facts: ItemFacts
) -> Iterator[Finding]:
    for name, question in figures.items():
        yield _VERDICTS[question.treatment.section](name, question)
        yield from questions.left_out(name, question)
        if not question.treatment.answers.is_choice:
            continue
        topics = questions.find_topics(name, facts, tallies)
        yield from questions.hot_spot(name, question, tallies[name], topics)
        yield from questions.weakest_label(name, question)
        yield from questions.weakest_slices(name, question, facts.sliced_by)
        yield from questions.last_change(name, question)
        yield from cohorts.differences(name, question)
        if not question.left_out:
            yield from annotators.outliers(name, question)
            yield from annotators.leaning(name, question)
            yield from annotators.failed_controls(name, question)
            yield from annotators.drifting(name, question)
        yield from questions.ties(name, question)
    yield from annotators.hurried(figures)
