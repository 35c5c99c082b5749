"""Findings on cohorts. A difference between them is something to report, and no fault."""

from collections.abc import Iterator

from tercet.agreement.results import Finding, QuestionAgreement
from tercet.agreement.results.cohorts import LEVEL, Cohort
from tercet.agreement.wording import on, p_value, people

_MOST_NAMED = 4
_SMALL_TEAM = 20
_KEEP_BOTH = (
    "A majority vote hides this. Look at the items that divide them, and publish soft labels."
)


def _describe(value: str, cohort: Cohort) -> str:
    text = f"“{value}” ({people(cohort.annotators)})"
    if (label := cohort.favours) is None:
        return f"{text} shares no item with the others."
    text += (
        f" gives “{label}” {cohort.shares[label]:.1%} of its votes, against the others’ "
        f"{cohort.others_shares[label]:.1%}{_tested(cohort.shares_p)}."
    )
    if cohort.within is not None and cohort.between is not None:
        text += (
            f" Agreement is {cohort.within:z.2f} within it and {cohort.between:z.2f} with the "
            f"others{_tested(cohort.p)}."
        )
    return text


def _tested(p: float | None) -> str:
    if p is None:
        return ""
    figure = f"p = {p_value(p)}".replace("= <", "<")
    return f" ({figure}, no clear difference)" if p > LEVEL else f" ({figure})"


def differences(name: str, question: QuestionAgreement) -> Iterator[Finding]:
    for attribute, cohorts in question.cohorts.items():
        by, team = f"By {attribute}{on(name)}", sum(one.annotators for one in cohorts.values())
        differing = [value for value, one in cohorts.items() if one.differs]
        if len(cohorts) < 2:
            text = f"{by} there is nothing to compare: fewer than two cohorts voted."
            yield Finding(name, "cohorts", "note", text)
        elif differing:
            # Of two cohorts, the second would mostly repeat the first.
            differing.sort(key=lambda value: cohorts[value].p or 1)
            named = differing[: 1 if len(cohorts) == 2 else _MOST_NAMED]
            text = " ".join(_describe(value, cohorts[value]) for value in named)
            yield Finding(name, "cohorts", "note", f"{by}, cohorts differ. {text}", _KEEP_BOTH)
        elif any(one.is_tested for one in cohorts.values()):
            text = f"{by}, no cohort differs by more than chance would explain."
            advice = f"With {team} people, only a large difference would show."
            yield Finding(name, "cohorts", "note", text, advice if team < _SMALL_TEAM else "")
        else:
            value = max(cohorts, key=lambda value: cohorts[value].annotators)
            text = f"{by}, nothing was tested: {cohorts[value].reason}."
            text += f" {_describe(value, cohorts[value])}" if cohorts[value].shared_items else ""
            advice = "The figures describe these people, and say nothing of others like them."
            yield Finding(name, "cohorts", "note", text, advice)
