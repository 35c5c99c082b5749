"""Tells somebody who labels as their cohort does from somebody who labels carelessly."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tercet.agreement.annotators import by_name
from tercet.agreement.coded import Codes, Floats, Mask, Tally, add_up
from tercet.agreement.estimates import critical
from tercet.core.attributes import in_order
from tercet.core.text import person_key


def cohort_codes(
    people: pd.DataFrame, attribute: str, names: Sequence[str]
) -> tuple[list[str], Codes]:
    """Return the values that these annotators have, and each one's position in them, or -1."""
    rows = people[people["attribute"] == attribute]
    value_of = dict(zip(map(person_key, rows["annotator"]), rows["value"], strict=True))
    held = [value_of.get(person_key(name)) for name in names]
    values = in_order({value for value in held if value is not None})
    return values, pd.Index(values, dtype=object).get_indexer(pd.Index(held, dtype=object))


def _alike(*columns: Codes) -> Floats:
    """For each vote, count the other votes that match it in all these columns."""
    keys = np.ravel_multi_index(columns, [int(column.max()) + 1 for column in columns])
    codes = pd.factorize(keys)[0]
    return np.asarray(np.bincount(codes)[codes] - 1.0)


def _agrees_with_cohort(
    tally: Tally, person: Codes, cohort: Codes, alpha: float, attributes: int
) -> Mask:
    """Mark those who match their cohort clearly more often than they match the other people.

    Somebody who always gives the cohort's favourite label would pass that. So their agreement
    with the cohort, beyond what their own habits give by chance, must also be half of `alpha`.
    """
    item, label, side = tally.votes.item, tally.votes.label, cohort[person] + 1
    mates, matching = _alike(item, side), _alike(item, side, label)
    others, outside = _alike(item) - mates, _alike(item, label) - matching
    counts = (side > 0) & (mates > 0) & (others > 0)
    with_mates = matching / np.maximum(mates, 1)
    gap = with_mates - outside / np.maximum(others, 1)

    def total(amounts: Floats | Mask) -> Floats:
        return add_up(person, amounts * counts, len(cohort))

    clearly = total(gap) > critical(attributes) * np.sqrt(total(gap**2))
    # The chance of a match: the share of that label among the votes of the person's cohort.
    chance = (_alike(side, label) - _alike(person, label)) / np.maximum(
        _alike(side) - _alike(person), 1
    )
    beyond_chance = total(with_mates - chance) > max(alpha, 0) / 2 * total(1 - chance)
    varies = total(_alike(person, label) < _alike(person)) > 0
    return np.asarray(clearly & beyond_chance & varies)


def sides_with(
    tally: Tally, people: pd.DataFrame, alpha: float, first: Sequence[str] = ()
) -> list[str | None]:
    """For each annotator by name, return an attribute whose cohort they side with, if any.

    Args:
        first: the attributes to prefer, where there are several.
    """
    names, person = by_name(tally)
    attributes = list(dict.fromkeys([*first, *people["attribute"].unique()]))
    found = np.full(len(names), None, dtype=object)
    for attribute in reversed(attributes):
        _, cohort = cohort_codes(people, attribute, names)
        found[_agrees_with_cohort(tally, person, cohort, alpha, len(attributes))] = attribute
    return list(found)
