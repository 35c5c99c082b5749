"""A table and a methods paragraph for a paper, in Markdown or LaTeX."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import tercet
from tercet.agreement.coefficients import TITLES
from tercet.agreement.kinds import TREATMENTS
from tercet.agreement.results import Agreement, QuestionAgreement
from tercet.agreement.wording import ANONYMOUS, in_prose, joined
from tercet.core.errors import counted
from tercet.core.estimates import Estimate
from tercet.core.text import in_latex, in_markdown

Questions = Mapping[str, QuestionAgreement]

_SHOWN = (
    "fleiss_kappa",
    "cohen_kappa",
    "krippendorff_alpha",
    "gwet_ac1",
    "percent_agreement",
    "span_f1",
)


def _figure(estimate: Estimate | None) -> str:
    if estimate is None:
        return "n/a"
    if estimate.value is None or estimate.ci is None:
        return "undefined"
    return f"{estimate.value:z.2f} [{estimate.ci[0]:z.2f}, {estimate.ci[1]:z.2f}]"


def _rows(agreement: Agreement, escape: Callable[[str], str], minus: str) -> list[list[str]]:
    questions = agreement.questions
    shown = [key for key in _SHOWN if any(key in one.coefficients for one in questions.values())]
    header = ["Question", "Items", "Votes", *(escape(TITLES[key]) for key in shown)]
    return [header] + [
        [escape(name), f"{one.items:,}", f"{one.votes:,}"]
        + [_figure(one.coefficients.get(key)).replace("-", minus) for key in shown]
        for name, one in questions.items()
    ]


def _distances_used(questions: Questions) -> Iterator[str]:
    """Yield a sentence for each kind of question on which a near miss gets credit."""
    for treatment in TREATMENTS.values():
        names = [name for name, one in questions.items() if one.treatment is treatment]
        if names and treatment.level:
            used = f"α uses {treatment.level_in_prose}"
            has_cohen = any("cohen_kappa" in questions[name].coefficients for name in names)
            if has_cohen and treatment.cohen_weights:
                used += f" and Cohen’s κ {treatment.cohen_weights}"
            yield f"For {joined(names)}, {used}; the other figures count exact matches."


def _having(questions: Questions, test: Callable[[QuestionAgreement], object]) -> str:
    return joined([name for name, question in questions.items() if test(question)])


def _choices(questions: Questions) -> Iterator[str]:
    yield (
        "We report Fleiss’ κ (Fleiss 1971), Krippendorff’s α (Krippendorff 2004), AC1 (Gwet 2008) "
        "and the observed share of agreeing pairs of votes."
    )
    if _having(questions, lambda one: len(set(one.votes_per_item)) > 1):
        yield (
            "Where the number of votes varies, κ is Gwet’s generalisation, with label shares "
            "averaged over items."
        )
    yield from _distances_used(questions)


def _spans(questions: Questions) -> Iterator[str]:
    yield (
        f"For the spans of {joined(list(questions))}, α (Krippendorff 2004) is over words, each "
        "marked if a span of any label touches it. Pairwise F1 (Pavlopoulos et al. 2021) is over "
        "characters, is 1 for two empty answers, and is averaged over pairs, then texts."
    )
    if _having(questions, lambda one: one.spans and one.spans.unspaced):
        yield "In scripts without spaces, each character counts as a word."


def _written(questions: Questions) -> Iterator[str]:
    yield f"The answers to {joined(list(questions))} are written, and have no coefficient."


_METHODS = {"choices": _choices, "spans": _spans, "written": _written}


def _results(questions: Questions) -> Iterator[str]:
    for symbol, lead in (("κ", "With the bands of Landis and Koch (1977), κ"), ("α", "Word α")):
        results = [
            f"{in_prose(figure)} for {name}" + (f", {figure.band}" if figure.band else "")
            for name, one in questions.items()
            if (figure := one.headline) and one.treatment.symbol == symbol
        ]
        if results:
            yield f"{lead} was {'; '.join(results)}."


def methods_paragraph(agreement: Agreement) -> str:
    """Say how the figures were reached, in plain text that is not escaped for any format."""
    questions = agreement.questions
    if not questions:
        return "There are no votes, so agreement was not measured."
    having = partial(_having, questions)
    sections: dict[str, dict[str, QuestionAgreement]] = {}
    for name, question in questions.items():
        sections.setdefault(question.treatment.section, {})[name] = question
    fewest, most = max(questions.values(), key=lambda one: one.votes).votes_per_item
    per_item = counted(most, "vote") if fewest == most else f"{fewest} to {most} votes"
    team = f" among {counted(agreement.annotators, 'annotator')}" if agreement.annotators else ""
    grouped = having(lambda one: one.groups)
    sentences = [
        f"We measured agreement{team} on {counted(agreement.items, 'item')}, with {per_item} an "
        "item.",
        (names := having(lambda one: one.left_out))
        and f"For {names} we give no figure for a person or a pair, because {ANONYMOUS}.",
        *(sentence for name, own in sections.items() for sentence in _METHODS[name](own)),
        having(lambda one: one.headline and one.compared < one.items)
        and "Items with a single vote are left out.",
        (names := having(lambda one: one.conditional))
        and f"Votes on {names} count only where the annotator’s other answers called for them.",
        having(lambda one: one.apart)
        and "The figures are for first-pass votes, before any second look, tie-break or exclusion.",
        having(lambda one: one.headline)
        and "The 95% intervals are approximate bootstrap confidence (ABC) intervals (DiCiccio and "
        f"Efron 1992) over {'groups of related items' if grouped else 'items'}.",
        (names := having(lambda one: one.caution))
        and f"For {names} the sample is small, and they are rough.",
        *_results(questions),
        having(lambda one: one.cohorts)
        and "Cohorts of annotators are compared after Prabhakaran et al. (2024), by α within each "
        "and its cross-replication reliability (Wong et al. 2021) with the others. We test the "
        "difference of the two, and that of the label shares, by shuffling the attribute among "
        "people, with the correction of Benjamini and Hochberg (1995).",
        having(lambda one: one.models) and "No model’s answer is among these votes.",
        *(model.sentence for one in questions.values() for model in one.models.values()),
        f"The figures were computed with Tercet {tercet.__version__}.",
    ]
    return " ".join(filter(None, sentences))


def markdown_table(agreement: Agreement) -> str:
    header, *body = _rows(agreement, in_markdown, "−")
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))


def render_markdown(agreement: Agreement, *, notice: str = "") -> str:
    methods = in_markdown(f"{notice} {methods_paragraph(agreement)}".strip())
    return f"{markdown_table(agreement)}\n\n{methods}\n"


def render_latex(agreement: Agreement, *, notice: str = "") -> str:
    header, *body = (" & ".join(row) + r" \\" for row in _rows(agreement, in_latex, "$-$"))
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\begin{{tabular}}{{l{'r' * header.count(' & ')}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\caption{Agreement between annotators, with 95\% intervals.}",
        r"\label{tab:agreement}",
        r"\end{table*}",
        "",
        in_latex(f"{notice} {methods_paragraph(agreement)}".strip()),
    ]
    return "\n".join(lines) + "\n"
