"""When the figures should not be taken at face value, and when they fail the gate.

The thresholds come from benchmarks/interval_coverage.py.
"""

from collections.abc import Iterator

import numpy as np

from tercet.agreement.coded import Codes, Tally
from tercet.agreement.coefficients import title_of
from tercet.agreement.results import Agreement, QuestionAgreement
from tercet.core.errors import counted

FEWEST_UNITS = 100
FEWEST_EVENTS = 10
# For the gate: on less, people who guess often reach a high κ. Two people need ten items.
FEWEST_ITEMS, FEWEST_VOTES = 5, 20


def count_groups(tally: Tally, groups: Codes | None) -> int | None:
    """Count the groups of the items that can be compared. None if each is alone in its group."""
    if groups is None:
        return None
    compared = tally.items[tally.paired[tally.pattern]]
    count = int(np.count_nonzero(np.bincount(groups[compared])))
    return count if count < len(compared) else None


def too_small(tally: Tally, groups: Codes | None) -> str | None:
    """Say why the sample is too small for the intervals to hold their 95%, if it is."""
    compared = int(tally.weight @ tally.paired)
    if not compared or not tally.votes.treatment.headline:
        return None
    if compared < FEWEST_UNITS:
        return f"only {counted(compared, 'item')} can be compared"
    if (units := count_groups(tally, groups)) and units < FEWEST_UNITS:
        return f"the items fall into only {counted(units, 'group')}"
    if (split := int(tally.weight @ (tally.split > 0))) < FEWEST_EVENTS:
        return f"the votes differ on only {counted(split, 'item')}"
    if not tally.votes.treatment.answers.is_choice:
        return None
    matches = tally.per_label((tally.cell_count >= 2).astype(float))
    if (rest := int(matches.sum() - matches.max())) < FEWEST_EVENTS:
        return (
            f"two votes agree on a label other than the commonest in only {counted(rest, 'item')}"
        )
    return None


def question_warnings(name: str, question: QuestionAgreement, tally: Tally) -> Iterator[str]:
    figures = question.coefficients
    if (kappa := question.headline) is None:
        return
    if kappa.value is None:
        undefined = "κ and α are" if "fleiss_kappa" in figures else "α is"
        yield f"{name}: {undefined} undefined, because {kappa.reason}."
    if question.caution:
        yield (
            f"{name}: the sample is too small for the intervals to be sure of their 95%: "
            f"{question.caution}. Read them as rough."
        )
    if kappa.value is None:
        return
    top = float(tally.paired_votes.max() / tally.paired_votes.sum())
    ac1 = figures["gwet_ac1"].value if "gwet_ac1" in figures else None
    if top >= 0.85 and ac1 is not None and ac1 - kappa.value >= 0.2:
        observed = figures["percent_agreement"].value
        label = tally.votes.labels[int(tally.paired_votes.argmax())]
        yield (
            f"{name}: the prevalence of {label!r} is {top:.0%}, so chance agreement is high, and "
            f"κ ({kappa.value:z.2f}) lies far below observed agreement ({observed:.2f}) and AC1 "
            f"({ac1:.2f}). Report them together, with the agreement on each label."
        )
    if (alone := question.items - question.compared) > question.items / 2:
        yield (
            f"{name}: {alone:,} of {question.items:,} items have a single vote, so the figures "
            f"rest on the other {question.compared:,}."
        )


def failed_gate(agreement: Agreement, min_kappa: float) -> list[str]:
    """Return a sentence for each question whose headline is too low, undefined or on too little.

    That is κ, or α for spans. Written answers have none, and pass if anything else was measured.
    """
    failures = []
    for name, question in agreement.questions.items():
        if (figure := question.headline) is None:
            continue
        what = f"{title_of(question.treatment.headline, question.treatment)} on {name}"
        votes = question.votes - (question.items - question.compared)
        if figure.value is None:
            failures.append(f"{what} is undefined, because {figure.reason}.")
        elif figure.value < min_kappa:
            # Enough digits that the figure never looks equal to the minimum.
            digits = next(n for n in range(3, 16) if round(figure.value, n) < min_kappa or n == 15)
            failures.append(
                f"{what} is {figure.value:z.{digits}f}, under the minimum of {min_kappa:g}."
            )
        elif question.compared < FEWEST_ITEMS or votes < FEWEST_VOTES:
            failures.append(
                f"{what} rests on {counted(question.compared, 'item')} with {votes:,} votes. Have "
                f"at least {FEWEST_ITEMS} labelled by two people or more, with {FEWEST_VOTES} "
                "votes in all."
            )
    if agreement.questions and not any(one.headline for one in agreement.questions.values()):
        failures.append("Every answer is written, so there is no agreement to check.")
    return failures
