"""Findings on annotators. The tests allow for the size of the team, so that in a crowd nobody
is named by chance."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from tercet.agreement.estimates import critical
from tercet.agreement.results import Finding, QuestionAgreement
from tercet.agreement.wording import joined, on, person
from tercet.core.errors import counted

_MOST_NAMED = 3
_FEWEST_VOTES = 20
_PASS_MARK = 0.8


def _some(descriptions: list[str]) -> str:
    rest = len(descriptions) - _MOST_NAMED
    return joined([*descriptions[:_MOST_NAMED], *([counted(rest, "other")] if rest > 0 else [])])


def _habit(question: QuestionAgreement, annotator: str) -> str:
    rows, spelled = question.annotator_confusion, question.treatment.spelled
    rows = rows.take(np.flatnonzero(rows["annotator"] == annotator))
    if rows["label"].nunique() == 1:
        return f" Every one of their votes is “{spelled(rows['label'].iloc[0])}”."
    rows = rows[rows["others"].notna() & (rows["others"] != rows["label"])]
    top = rows.loc[rows["votes"].idxmax()]
    if top["votes"] < 0.4 * rows["votes"].sum():
        return ""
    own, others = (spelled(top[column]) for column in ("label", "others"))
    return (
        f" In {top['votes']:,} of the {rows['votes'].sum():,} cases where they differ, they "
        f"chose “{own}” and the others “{others}”."
    )


def _sides(people: pd.DataFrame) -> "pd.Series[bool]":
    """Mark those who label as their cohort does. That is a view, and no fault."""
    return people.get("sides_with", pd.Series(None, people.index, dtype=object)).notna()


def _with_their_cohort(name: str, people: pd.DataFrame) -> Iterator[Finding]:
    for attribute, rows in people.groupby("sides_with") if len(people) else ():
        text = (
            f"Some people often differ from the majority{on(name)}, and agree with those who share "
            f"their {attribute}: {_some(list(map(person, rows['annotator'])))}."
        )
        yield Finding(name, "cohorts", "note", text, "That is a difference of view, and no fault.")


def outliers(name: str, question: QuestionAgreement) -> Iterator[Finding]:
    people = question.by_annotator
    if len(people) < 3:
        return
    compared = people["compared"].where(people["compared"] >= _FEWEST_VOTES)
    hits = people["agreement"] * people["compared"]
    rest_compared = people["compared"].sum() - compared
    rest, pooled = (
        (hits.sum() - hits) / rest_compared,
        hits.sum() / max(people["compared"].sum(), 1),
    )
    gap = rest - people["agreement"]
    noise = np.sqrt(pooled * (1 - pooled) * (1 / compared + 1 / rest_compared))
    # Where nearly all votes match, differing twice as often as the rest is a large gap too.
    large = gap >= (1 - rest).clip(0.02, 0.05)
    stands_out = large & (gap > critical(len(people)) * noise)
    yield from _with_their_cohort(name, people[stands_out & _sides(people)])
    flagged = people.assign(rest=rest)[stands_out & ~_sides(people)]
    flagged = flagged.sort_values(["alpha_change", "annotator"], ascending=[False, True])
    alpha = question.coefficients["krippendorff_alpha"].value
    for one in flagged.head(_MOST_NAMED).itertuples():
        text = (
            f"{person(one.annotator)} agrees with the majority of the others{on(name)} "
            f"{one.agreement:.0%} of the time, against {one.rest:.0%} for the rest."
            f"{_habit(question, one.annotator)}"
        )
        if alpha is not None and one.alpha_change >= 0.005:
            text += f" Without them α would be {one.alpha_without:z.3f}, not {alpha:z.3f}."
        advice = "Go through their disputed items with them: they may read the rule differently."
        if one.agreement <= 0.1 + 1 / len(question.labels) and not question.treatment.level:
            advice = "That is close to guessing. Check their work, and consider excluding them."
        if one.excluded:
            advice = "They are excluded from gold. Their votes stay in the headline figures."
        yield Finding(name, "annotator", "problem", text, advice)
    if (more := len(flagged) - _MOST_NAMED) > 0:
        text = f"Agreement{on(name)} is also clearly low for {counted(more, 'other annotator')}."
        yield Finding(name, "annotator", "note", text, "See the table of annotators.")


def leaning(name: str, question: QuestionAgreement) -> Iterator[Finding]:
    people = question.by_annotator
    clear = people["lean"] > critical(len(people) * len(question.labels)) * people["lean_error"]
    people = people[clear & (people["lean"] >= 0.1) & ~_sides(people)].sort_values(
        "lean", ascending=False, kind="stable"
    )
    named = [
        f"{person(one.annotator)} to “{one.leans_to}” by {one.lean * 100:.0f} points"
        for one in people.itertuples()
    ]
    if named:
        text = (
            f"People draw the line{on(name)} in different places. Against the others on the same "
            f"items, these lean one way: {_some(named)}."
        )
        advice = "Agree on the threshold with a few borderline items."
        yield Finding(name, "leaning", "problem", text, advice)


def failed_controls(name: str, question: QuestionAgreement) -> Iterator[Finding]:
    people = question.by_annotator
    if "controls" not in people:
        return
    failing = people[people["control_accuracy_high"] < _PASS_MARK]
    named = [
        f"{person(one.annotator)} ({one.control_accuracy:.0%} of {one.controls:,})"
        for one in failing.sort_values("control_accuracy", kind="stable").itertuples()
    ]
    if named:
        text = f"Accuracy against the controls{on(name)} is clearly under 80% for {_some(named)}."
        advice = "Go over the guidelines with them, and check that the controls’ answers are right."
        yield Finding(name, "controls", "problem", text, advice)


def drifting(name: str, question: QuestionAgreement) -> Iterator[Finding]:
    people = question.by_annotator
    if "drift" not in people:
        return
    noise = (people["drift_high"] - people["drift"]) / critical(1)
    falling = people[-people["drift"] > np.maximum(critical(len(people)) * noise, 0.05)]
    named = [
        f"{person(one.annotator)} (from {one.early:.0%} to {one.late:.0%})"
        for one in falling.sort_values("drift", kind="stable").itertuples()
    ]
    if named:
        text = (
            f"Agreement with the others{on(name)} fell between the earlier and the later half of "
            f"the work of {_some(named)}."
        )
        advice = "Ask about fatigue or a changed reading, and check whether the items got harder."
        yield Finding(name, "drift", "problem", text, advice)


def hurried(questions: Mapping[str, QuestionAgreement]) -> Iterator[Finding]:
    """Time is taken per submission, so this is said once, on the question with the most votes."""
    name = max(questions, key=lambda n: (len(questions[n].by_annotator) > 0, questions[n].votes))
    people: pd.DataFrame = questions[name].by_annotator
    if "median_seconds" not in people:
        return
    timed = people[people["votes"] >= _FEWEST_VOTES].dropna(subset="median_seconds")
    usual = timed["median_seconds"].median()
    fast = timed[timed["median_seconds"] < usual / 3].sort_values("median_seconds", kind="stable")
    if named := [
        f"{person(one.annotator)} ({one.median_seconds:.1f} s)" for one in fast.itertuples()
    ]:
        text = (
            f"The median time an item is under a third of the team’s {usual:.1f} s for "
            f"{_some(named)}."
        )
        advice = "Speed alone proves nothing: look at their agreement and their controls."
        yield Finding(name, "speed", "note", text, advice)
