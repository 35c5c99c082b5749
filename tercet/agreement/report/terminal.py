"""One question's figures as the tables that ``tercet agree`` prints."""

from collections.abc import Iterator, Sequence

from tercet.agreement.coefficients import title_of
from tercet.agreement.results import QuestionAgreement
from tercet.agreement.wording import p_value
from tercet.core.estimates import Estimate

Table = tuple[list[str], list[list[object]]]

_MOST_WRITTEN = 10


def _cells(one: Estimate, note: str | None = None) -> list[object]:
    ci = f"{one.ci[0]:z.3f} to {one.ci[1]:z.3f}" if one.ci else None
    value = "undefined" if one.value is None else f"{one.value: z.3f}"
    return [value, ci, one.reason or note or one.band or ""]


def _model_table(question: QuestionAgreement) -> Table:
    """Return each model's verdict, and its agreement with people beside their own."""
    name = "κ" if question.treatment.answers.is_choice else "F1"
    rows: list[list[object]] = []
    for model, one in question.models.items():
        both = one.kappa or one.observed
        figures = (both.model.value, both.people.value) if both else (None, None)
        rows.append([model, one.verdict, one.items, one.winning_rate, one.advantage, *figures])
    header = ["Model", "Verdict", "Items", "Winning rate", "Advantage"]
    return [*header, f"{name} with people", f"People’s {name}"], rows


def _cohort_table(attribute: str, question: QuestionAgreement) -> Table:
    cohorts = question.cohorts[attribute]
    label = max(cohorts.values(), key=lambda one: one.shared_items).favours or ""
    rows: list[list[object]] = []
    for value, one in cohorts.items():
        shares = [side.get(label) for side in (one.shares, one.others_shares)]
        rows.append(
            [value, one.annotators]
            + [None if share is None else f"{share:.1%}" for share in shares]
            + [p_value(one.shares_p)]
            + [None if alpha is None else f"{alpha:z.4f}" for alpha in (one.within, one.between)]
            + [p_value(one.p)]
        )
    header = [attribute, "People", f"Share of “{label}”", "Others’", "p", "Within", "Between", "p"]
    return header, rows


def tables(question: QuestionAgreement, sliced_by: Sequence[str]) -> Iterator[Table]:
    """Yield the coefficients, then any slices, cohorts, models and commonest written answers."""
    treatment = question.treatment
    if question.coefficients:
        yield (
            ["First pass" if question.apart else "Coefficient", "Value", "95% interval", ""],
            [[title_of(key, treatment), *_cells(e)] for key, e in question.coefficients.items()],
        )
    for by in sliced_by:
        rows = [
            [part.name, part.items, *_cells(part.coefficients[treatment.headline], rough)]
            for part in question.slices
            if part.by == by
            for rough in [part.caution and "rough: a small sample"]
        ]
        if rows:
            yield [by, "Items", treatment.symbol, "95% interval", ""], rows
    yield from (_cohort_table(name, question) for name, found in question.cohorts.items() if found)
    if question.models:
        yield _model_table(question)
    if commonest := question.commonest[:_MOST_WRITTEN]:
        yield (
            ["Commonest answers", "Votes", "Items"],
            [[one.answer, one.votes, one.items] for one in commonest],
        )
