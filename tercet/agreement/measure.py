"""Every agreement figure for a votes table.

A vote goes through five steps, each done for all questions before the next begins: it is coded,
tallied, measured for the headline, measured in detail, and put into words.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tercet.agreement import slices, spans
from tercet.agreement.annotators import annotator_figures
from tercet.agreement.cautions import count_groups, question_warnings, too_small
from tercet.agreement.coded import CodedVotes, Codes, Tally, code_votes, tally_votes
from tercet.agreement.coefficients import NO_PAIRS
from tercet.agreement.cohorts.compare import with_cohorts
from tercet.agreement.disputes import Disputes
from tercet.agreement.estimates import estimate_coefficients
from tercet.agreement.findings import all_findings
from tercet.agreement.findings.questions import find_topics
from tercet.agreement.items import ItemFacts
from tercet.agreement.labels import confusion, label_agreement, pair_agreement
from tercet.agreement.models.alt_test import EPSILON
from tercet.agreement.models.verdicts import judge_models
from tercet.agreement.results import Agreement, Finding, QuestionAgreement, Slice
from tercet.agreement.wording import ANONYMOUS, joined
from tercet.agreement.written import commonest
from tercet.core.estimates import Estimate
from tercet.core.scheme import Scheme


@dataclass(frozen=True)
class _Context:
    """What the details draw on besides one question's first-pass votes."""

    votes: pd.DataFrame
    facts: ItemFacts
    latest: Mapping[str, CodedVotes]
    second_looks: Mapping[str, Mapping[str, CodedVotes]]  # by round, then by question
    controls: pd.DataFrame | None
    gold: pd.DataFrame | None
    excluded: Collection[str]


def _headline(tally: Tally, groups: Codes | None, scheme: Scheme | None) -> QuestionAgreement:
    votes = tally.votes
    asked = (
        next((q for q in scheme.questions if q.name == votes.question), None) if scheme else None
    )
    coefficients = estimate_coefficients(tally, groups)
    annotators = None if votes.anonymous else _distinct([votes.annotator])
    if annotators == 2 and votes.treatment.answers.is_choice:
        pairs = (pair.cohen_kappa for pair in pair_agreement(votes, groups))
        coefficients["cohen_kappa"] = next(pairs, Estimate(None, reason=NO_PAIRS))
    return QuestionAgreement(
        kind=votes.kind,
        items=len(tally.items),
        annotators=annotators,
        votes=len(votes),
        coefficients=coefficients,
        compared=int(tally.weight @ tally.paired),
        unanimous=int(tally.weight @ (tally.paired & (tally.split == 0))),
        ties=int(tally.weight @ tally.tied),
        groups=count_groups(tally, groups),
        votes_per_item=(int(tally.size.min()), int(tally.size.max())),
        prompt=asked.prompt if asked else "",
        conditional=bool(asked and asked.asked_when),
        caution=too_small(tally, groups),
        left_out=ANONYMOUS if votes.anonymous else None,
    )


def _rounds(votes: CodedVotes, context: _Context) -> list[slices.MeasuredSlice]:
    """Return the rounds in their order, or none if there is only one."""
    frame, groups = context.votes, context.facts.groups
    if "round" not in frame:
        return []
    parts = list(slices.by_vote("round", votes, frame, groups))
    for name, questions in context.second_looks.items():
        if (again := questions.get(votes.question)) is not None:
            part = slices.measure_slice("round", name, again, groups, first_pass=False)
            parts += [part] if part.tally.paired.any() else []
    order = {
        str(name): n for n, name in enumerate(frame["round"].astype("category").cat.categories)
    }
    parts.sort(key=lambda part: order.get(part.figures.name, len(order)))
    return parts if len(parts) > 1 else []


def _apart(votes: CodedVotes, headline: QuestionAgreement, context: _Context) -> Iterator[Slice]:
    key = votes.treatment.headline
    shown = [(headline.votes, headline.coefficients[key])]
    left_out = votes.annotators.astype(str).isin(list(context.excluded))[votes.annotator]
    if left_out.any() and not left_out.all():
        names = sorted(map(str, votes.annotators[np.unique(votes.annotator[left_out])]))
        who = joined(names) if len(names) <= 3 else f"{len(names):,} annotators"
        title, kept = f"First pass, after excluding {who}", votes.take(~left_out)
        part = slices.measure_slice(
            "exclusion", title, kept, context.facts.groups, first_pass=False
        )
        shown.append((len(kept), part.figures.coefficients[key]))
        yield part.figures
    if (latest := context.latest.get(votes.question)) is not None:
        groups = replace(context.facts, names=latest.items).groups
        title = "Latest votes, after second looks, tie-breaks and exclusions"
        part = slices.measure_slice("latest", title, latest, groups, first_pass=False)
        if (len(latest), part.figures.coefficients[key]) not in shown:
            yield part.figures


def _with_slices_and_disputes(
    headline: QuestionAgreement, tally: Tally, context: _Context, rounds: list[slices.MeasuredSlice]
) -> QuestionAgreement:
    votes, facts = tally.votes, context.facts
    versions = slices.by_vote("guidelines", votes, context.votes, facts.groups)
    parts = (
        *(part for by in facts.sliced_by for part in slices.by_item(by, votes, facts)),
        *(part.figures for part in (*rounds, *versions)),
    )
    disputes = Disputes(tally, facts, context.latest.get(votes.question), context.gold)
    settled, settled_ties = disputes.count_settled()
    return replace(
        headline,
        slices=parts,
        apart=tuple(_apart(votes, headline, context)),
        disputed=disputes.most_disputed(),
        further_ties=disputes.further_ties,
        settled=settled,
        settled_ties=settled_ties,
    )


def _choices(headline: QuestionAgreement, tally: Tally, context: _Context) -> QuestionAgreement:
    votes, groups, controls = tally.votes, context.facts.groups, context.controls
    rounds = _rounds(votes, context)
    question = replace(
        _with_slices_and_disputes(headline, tally, context, rounds),
        labels=label_agreement(tally, groups),
        confusion=confusion(tally),
        changes=tuple(slices.round_changes(rounds)),
    )
    if votes.anonymous:
        return question
    if controls is not None:
        controls = controls[controls["question"] == votes.question]
    alpha = headline.coefficients["krippendorff_alpha"].value
    people, habits = annotator_figures(tally, context.votes, alpha, controls, context.excluded)
    pairs = tuple(pair_agreement(votes, groups))
    return replace(question, pairs=pairs, by_annotator=people, annotator_confusion=habits)


def _spans(headline: QuestionAgreement, tally: Tally, context: _Context) -> QuestionAgreement:
    question = _with_slices_and_disputes(headline, tally, context, _rounds(tally.votes, context))
    labelled = len(tally.votes.choices) > 1
    question = replace(
        question,
        spans=spans.span_figures(tally, context.facts),
        disputed=tuple(spans.in_words(one, labelled) for one in question.disputed),
    )
    if tally.votes.anonymous:
        return question
    return replace(question, by_annotator=spans.markers(tally, context.votes, context.excluded))


def _written(headline: QuestionAgreement, tally: Tally, context: _Context) -> QuestionAgreement:
    return replace(headline, commonest=commonest(tally.votes))


# By the `section` of a kind's treatment.
DETAILS: dict[str, Callable[[QuestionAgreement, Tally, _Context], QuestionAgreement]] = {
    "choices": _choices,
    "spans": _spans,
    "written": _written,
}


def _by_round(votes: pd.DataFrame | None, items: pd.Index) -> Iterator[tuple[str, pd.DataFrame]]:
    """Split votes by round, with the item codes of the first pass. Other items are left out."""
    if votes is not None and "round" in votes:
        recoded = votes.assign(item=votes["item"].astype("category").cat.set_categories(items))
        for name, part in recoded.groupby("round", observed=True):
            yield str(name), part


def _distinct(codes: list[Codes]) -> int:
    return int(np.count_nonzero(np.bincount(np.concatenate(codes)))) if codes else 0


def measure_agreement(
    votes: pd.DataFrame,
    *,
    scheme: Scheme | None = None,
    items: pd.DataFrame | None = None,
    kinds: Mapping[str, str] | None = None,
    details: bool = True,
    latest: pd.DataFrame | None = None,
    second_looks: pd.DataFrame | None = None,
    controls: pd.DataFrame | None = None,
    gold: pd.DataFrame | None = None,
    excluded: Collection[str] = (),
    slice_by: Sequence[str] = (),
    model_answers: pd.DataFrame | None = None,
    epsilon: float = EPSILON,
    people: pd.DataFrame | None = None,
    compare: Sequence[str] = (),
) -> Agreement:
    """Measure agreement on each question. Nothing here is random.

    Args:
        votes: the first-pass votes, with the columns item, annotator, question and label, and
            optionally round, guidelines, seconds and submitted_at.
        items: indexed by item, or with an ``id`` column. Intervals resample its ``group``;
            ``source`` and ``category`` (or ``bias_type``) give slices; disputes show ``text``
            and ``context``.
        kinds: those of questions that the scheme does not describe. The default is ``"single"``.
        details: False leaves out all but the headline figures and their warnings.
        latest: the votes behind gold. Their figures are shown apart.
        second_looks: votes of later rounds on items that were voted on before, with ``round``.
        controls: one row per vote on a control: annotator, question, and whether it is ``right``.
        gold: item, question and status. A dispute is settled where that is ``ruling`` or
            ``not_applicable``. Other rows may be left out.
        excluded: annotators who are out of gold. The headline keeps their votes.
        slice_by: the names, in the items' ``details``, of those that give slices too.
        model_answers: item, model, question, label and status, and optionally trained_on.
        epsilon: the margin by which a model may trail a person and still win.
        people: annotator, attribute and value. Somebody who labels as their cohort does is then
            not reported as standing out.
        compare: the attributes whose cohorts to compare.
    """

    def by_question(frame: pd.DataFrame | None) -> dict[str, CodedVotes]:
        return {} if frame is None else {c.question: c for c in code_votes(frame, scheme, kinds)}

    first_pass = by_question(votes)
    if not first_pass:
        return Agreement({}, 0, 0, 0)
    coded = list(first_pass.values())
    tallies = {name: tally_votes(one) for name, one in first_pass.items()}
    facts = ItemFacts.of(items, coded[0].items, slice_by)
    context = None
    if details:
        again = {name: by_question(part) for name, part in _by_round(second_looks, facts.names)}
        context = _Context(votes, facts, by_question(latest), again, controls, gold, set(excluded))

    questions = {name: _headline(tally, facts.groups, scheme) for name, tally in tallies.items()}
    warnings = [
        warning
        for name, tally in tallies.items()
        for warning in question_warnings(name, questions[name], tally)
    ]
    findings: list[Finding] = []
    if context:
        for name, tally in tallies.items():
            add_details = DETAILS[tally.votes.treatment.section]
            questions[name] = add_details(questions[name], tally, context)
        if people is not None and len(people):
            questions = with_cohorts(questions, tallies, facts, people, compare)
        findings += all_findings(questions, tallies, facts)
    if model_answers is not None and len(model_answers):
        for name, one in first_pass.items():
            topics = find_topics(name, facts, tallies)
            models = judge_models(one, model_answers, epsilon, facts.groups, topics, excluded)
            questions[name] = replace(questions[name], models=models)
    anonymous = any(one.anonymous for one in coded)
    return Agreement(
        questions,
        items=_distinct([tally.items for tally in tallies.values()]),
        annotators=None if anonymous else _distinct([one.annotator for one in coded]),
        votes=sum(map(len, coded)),
        findings=tuple(findings),
        warnings=tuple(warnings),
        sliced_by=facts.details,
    )
