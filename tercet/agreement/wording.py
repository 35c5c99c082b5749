"""Phrases that the findings and the reports share."""

from collections.abc import Mapping, Sequence

from tercet.agreement.results import Agreement, QuestionAgreement
from tercet.core.errors import counted
from tercet.core.estimates import Estimate

ANONYMOUS = "votes that come as counts do not say who gave them"

_NON_VOTES = {
    "skipped": ("skip", ""),
    "draft": ("draft", ""),
    "prediction": ("model prediction", ""),
    "overwritten": ("submission", " changed by somebody else"),
    "replaced": ("submission", " replaced by the same person’s later one"),
    "leftover": ("answer", " to a question that was not asked"),
}


def on(question: str) -> str:
    """Write `` on bias``; nothing for the one question of a sheet, which is just "label"."""
    return "" if question == "label" else f" on {question}"


def person(name: str) -> str:
    """Write a name so that it can start a sentence: ``4`` as ``Annotator 4``."""
    return f"Annotator {name}" if name.isdigit() else name


def people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"


def p_value(p: float | None) -> str:
    return "–" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def joined(parts: Sequence[str]) -> str:
    """Write ``a, b and c``."""
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def in_prose(estimate: Estimate) -> str:
    """Write ``0.61 (95% interval 0.57 to 0.65)``."""
    if estimate.value is None or estimate.ci is None:
        return "undefined"
    value, low, high = (f"{one:z.2f}".replace("-", "−") for one in (estimate.value, *estimate.ci))
    return f"{value} (95% interval {low} to {high})"


def non_votes_in_prose(counts: Mapping[str, int]) -> str:
    """Write what `count_non_votes` counted, as ``2 skips and 1 draft``."""
    parts = []
    for reason, count in counts.items():
        noun, clause = _NON_VOTES.get(reason, (f"{reason} submission", ""))
        parts.append(counted(count, noun) + clause)
    return joined(parts)


def totals(of: Agreement | QuestionAgreement) -> str:
    counts = {"item": of.items, "annotator": of.annotators, "vote": of.votes}
    return ", ".join(counted(n, noun) for noun, n in counts.items() if n is not None)
