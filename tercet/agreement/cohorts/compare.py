"""Compares the cohorts of some attributes on every question, and corrects the tests together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tercet.agreement.annotators import by_name
from tercet.agreement.coded import Codes, Tally, tally_votes
from tercet.agreement.coefficients import Undefined, krippendorff_alpha
from tercet.agreement.cohorts.sides import PERMUTATIONS, Figures, Sides
from tercet.agreement.cohorts.siding import cohort_codes, sides_with
from tercet.agreement.items import ItemFacts
from tercet.agreement.results import QuestionAgreement
from tercet.agreement.results.cohorts import LEVEL, Cohort, DividingItem
from tercet.agreement.wording import ANONYMOUS
from tercet.core.attributes import as_number, stated
from tercet.core.errors import InputError, listing
from tercet.core.items import read_fields

MOST_COHORTS = 50
MOST_DIVIDING = 10
_PERMUTATIONS_A_TEST = 100  # so that one test alone can still pass the correction


@dataclass(frozen=True)
class _Divided:
    """The votes on one question of those who state one attribute.

    Attributes:
        cohort: each person's, as a position in `values`.
        person: who gave each vote.
    """

    tally: Tally
    values: list[str]
    cohort: Codes
    person: Codes


def _divide(tally: Tally, people: pd.DataFrame, attribute: str) -> _Divided | None:
    names, person = by_name(tally)
    values, cohort = cohort_codes(people, attribute, names)
    if len(values) > MOST_COHORTS:
        are_numbers = None not in map(as_number, values)
        raise InputError(
            f"{attribute!r} has {len(values):,} values, and at most {MOST_COHORTS} cohorts can be "
            f"compared: {listing(values, 4)}.",
            f"Cut them into bands, as in --bands '{attribute}={values[len(values) // 2]}'."
            if are_numbers
            else "Join the rare values in the table of people.",
        )
    if not values:
        return None
    kept = cohort[person] >= 0
    renumbered = np.cumsum(cohort >= 0) - 1
    part = tally_votes(tally.votes.take(kept))
    return _Divided(part, values, cohort[cohort >= 0], renumbered[person[kept]])


def _number(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 10)


def _alpha(tally: Tally) -> float | None:
    """α as for any team. On a scale, its ranks are then those of the cohort's own votes."""
    if not tally.paired.any():
        return None
    try:
        sums = krippendorff_alpha(tally).columns() @ tally.weight
    except Undefined:
        return None
    return _number(1 - sums[0] / sums[1] / (sums[2] / sums[3]))


def _why_untested(sides: Sides, size: int, shared: int) -> str | None:
    if size == sides.people:
        return "nobody has another value"
    if not shared:
        return "it shares no item with the others"
    if size == 1:
        return "one person is too few for a test"
    if (smallest := sides.smallest_p(size)) > LEVEL:
        return (
            f"{sides.people} people are too few for a test: with {size} against "
            f"{sides.people - size}, p cannot fall under {smallest:.2g}"
        )
    return None


def _cohort(divided: _Divided, sides: Sides, figures: Figures, code: int, most: int) -> Cohort:
    members = divided.cohort == code
    own = tally_votes(divided.tally.votes.take(members[divided.person]))
    shared = int(np.count_nonzero(figures.own[:, code] * figures.others[:, code]))
    shares, others_shares = (
        dict(zip(sides.choices, side[:, code].round(6).tolist(), strict=True)) if shared else {}
        for side in (figures.shares, figures.others_shares)
    )
    cohort = Cohort(
        annotators=int(members.sum()),
        votes=len(own.votes),
        shared_items=shared,
        shares=shares,
        others_shares=others_shares,
        within=_alpha(own),
        between=_number(figures.between[code]),
        reason=_why_untested(sides, int(members.sum()), shared),
    )
    if cohort.reason:
        return cohort
    (p, shares_p), drawn = sides.test(members, most)
    reason = None
    if np.isnan(p):
        paired = own.paired.any()
        reason = (
            "the votes compared all have one label" if paired else "no two members share an item"
        )
    return replace(
        cohort,
        p_uncorrected=_number(p),
        shares_p_uncorrected=_number(shares_p),
        permutations=drawn,
        reason=reason,
    )


def _dividing(
    divided: _Divided, sides: Sides, figures: Figures, facts: ItemFacts
) -> tuple[DividingItem, ...]:
    votes, apart = divided.tally.votes, sides.division(figures).round(9)
    names = votes.items[sides.items].astype(str).to_numpy(dtype=str)
    top = np.lexsort((names, -apart))[:MOST_DIVIDING]
    items = sides.items[top[apart[top] > 0]]
    found = []
    for item, text, context in zip(
        items, facts.cells("text", items), facts.cells("context", items), strict=True
    ):
        here = votes.item == item
        counts: dict[str, dict[str, int]] = {}
        cohorts = divided.cohort[divided.person[here]]
        for cohort, label in sorted(zip(cohorts, votes.label[here], strict=True)):
            own = counts.setdefault(divided.values[cohort], {})
            answer = votes.treatment.spelled(votes.labels[label])
            own[answer] = own.get(answer, 0) + 1
        found.append(DividingItem(str(votes.items[item]), text, counts, read_fields(context)))
    return tuple(found)


def _correct(tables: list[dict[str, Cohort]]) -> None:
    """Fill in each p, corrected over all the tests by Benjamini and Hochberg (1995)."""
    tests = [
        (p, table, value, name)
        for table in tables
        for value, cohort in table.items()
        for name in ("p", "shares_p")
        if (p := getattr(cohort, f"{name}_uncorrected")) is not None
    ]
    tests.sort(key=lambda test: test[0])
    lowest = 1.0
    for rank, (p, table, value, name) in reversed(list(enumerate(tests, 1))):
        lowest = min(lowest, p * len(tests) / rank)
        table[value] = replace(table[value], **{name: round(lowest, 10)})


def with_cohorts(
    questions: Mapping[str, QuestionAgreement],
    tallies: Mapping[str, Tally],
    facts: ItemFacts,
    people: pd.DataFrame,
    compare: Sequence[str],
) -> dict[str, QuestionAgreement]:
    """Add the cohorts of the attributes to `compare`, and who sides with a cohort of any.

    Args:
        people: ``annotator``, ``attribute`` and ``value``.
    """
    people, found = stated(people), dict(questions)
    choices = {
        name: tally
        for name, tally in tallies.items()
        if tally.votes.treatment.answers.is_choice and not tally.votes.anonymous
    }
    if compare and not choices:
        anonymous = any(tally.votes.anonymous for tally in tallies.values())
        why = ANONYMOUS if anonymous else "no question is a choice among labels"
        raise InputError(f"Cohorts cannot be compared: {why}.", "Leave out --compare.")
    divisions = {
        (name, attribute): divided
        for name, tally in choices.items()
        for attribute in compare
        if (divided := _divide(tally, people, attribute))
    }
    tests = 2 * sum(len(divided.values) for divided in divisions.values())
    most = max(PERMUTATIONS, _PERMUTATIONS_A_TEST * tests)
    for name, tally in choices.items():
        cohorts: dict[str, dict[str, Cohort]] = {attribute: {} for attribute in compare}
        dividing: dict[str, tuple[DividingItem, ...]] = dict.fromkeys(compare, ())
        for attribute in compare:
            if divided := divisions.get((name, attribute)):
                sides = Sides(divided.tally, divided.person)
                figures = sides.measure(divided.cohort[:, None] == np.arange(len(divided.values)))
                for code, value in enumerate(divided.values):
                    cohorts[attribute][value] = _cohort(divided, sides, figures, code, most)
                dividing[attribute] = _dividing(divided, sides, figures, facts)
        alpha = questions[name].coefficients["krippendorff_alpha"].value
        siding = sides_with(tally, people, alpha or 0.0, first=compare)
        by_annotator = questions[name].by_annotator.assign(sides_with=siding)
        found[name] = replace(
            questions[name], cohorts=cohorts, dividing=dividing, by_annotator=by_annotator
        )
    _correct([table for question in found.values() for table in question.cohorts.values()])
    return found
