"""One question's figures as the tables that ``tercet agree`` prints."""

from collections.abc import Iterator, Sequence

from tercet.agreement.coefficients import title_of
from tercet.agreement.results import QuestionAgreement
from tercet.core.estimates import Estimate

Table = tuple[list[str], list[list[object]]]

_MOST_WRITTEN = 10


def _cells(one: Estimate, note: str | None = None) -> list[object]:
    ci = f"{one.ci[0]:z.3f} to {one.ci[1]:z.3f}" if one.ci else None
    value = "undefined" if one.value is None else f"{one.value: z.3f}"
    return [value, ci, one.reason or note or one.band or ""]


def model_table(question: QuestionAgreement) -> Table:
    """Return each model's verdict, and its agreement with people beside their own."""
    name = "κ" if question.treatment.answers.is_choice else "F1"
    rows: list[list[object]] = []
    for model, one in question.models.items():
        both = one.kappa or one.observed
        figures = (both.model.value, both.people.value) if both else (None, None)
        rows.append([model, one.verdict, one.items, one.winning_rate, one.advantage, *figures])
    header = ["Model", "Verdict", "Items", "Winning rate", "Advantage"]
    return [*header, f"{name} with people", f"People’s {name}"], rows


def tables(question: QuestionAgreement, sliced_by: Sequence[str]) -> Iterator[Table]:
    """Yield the coefficients, the slices that were asked for, and the commonest written answers."""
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
    if commonest := question.commonest[:_MOST_WRITTEN]:
        yield (
            ["Commonest answers", "Votes", "Items"],
            [[one.answer, one.votes, one.items] for one in commonest],
        )
