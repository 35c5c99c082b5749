"""Agreement within sources, categories, details, rounds and versions of the guidelines."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tercet.agreement.cautions import too_small
from tercet.agreement.coded import CodedVotes, Codes, Floats, Tally, add_up, tally_votes
from tercet.agreement.coefficients import fleiss_kappa
from tercet.agreement.estimates import difference, estimate_coefficients, influence, rounded
from tercet.agreement.items import ItemFacts
from tercet.agreement.results import Change, Slice

MOST_SLICES = 50
_MOST_ROUNDS_ALL_PAIRED = 12


@dataclass(frozen=True)
class MeasuredSlice:
    """A slice, with the tally and the groups that it was measured on."""

    figures: Slice
    tally: Tally
    groups: Codes | None


def measure_slice(
    by: str, name: str, votes: CodedVotes, groups: Codes | None, *, first_pass: bool = True
) -> MeasuredSlice:
    tally = tally_votes(votes)
    figures = estimate_coefficients(tally, groups)
    caution = too_small(tally, groups)
    return MeasuredSlice(
        Slice(by, name, len(tally.items), len(votes), figures, first_pass, caution), tally, groups
    )


def _largest(codes: Codes, names: Sequence[object]) -> list[int]:
    """Return the codes with the most votes, in their own order."""
    volume = np.bincount(codes[codes >= 0], minlength=len(names))
    ranked = sorted(np.flatnonzero(volume).tolist(), key=lambda c: (-volume[c], str(names[c])))
    return sorted(ranked[:MOST_SLICES])


def by_item(by: str, votes: CodedVotes, facts: ItemFacts) -> Iterator[Slice]:
    """Slice by a column of the items, if the items differ in it."""
    # Within one category, a question that asks for the category has nothing left to agree on.
    if by not in facts.known or (by == votes.question and by not in facts.details):
        return
    item_codes, values = facts.coded(by)
    codes, names = item_codes[votes.item], list(map(str, values.tolist()))
    if len(chosen := _largest(codes, names)) > 1 or by in facts.details:
        for code in sorted(chosen, key=names.__getitem__):
            yield measure_slice(by, names[code], votes.take(codes == code), facts.groups).figures


def by_vote(
    by: str, votes: CodedVotes, frame: pd.DataFrame, groups: Codes | None
) -> Iterator[MeasuredSlice]:
    """Slice by a column of the votes, in the order of its categories."""
    if by not in frame:
        return
    column = frame[by].astype("category").array
    codes, names = column.codes[votes.rows].astype(np.intp), column.categories.tolist()
    chosen = _largest(codes, names)
    if len(chosen) > 1 or by == "round":
        for code in chosen:
            yield measure_slice(by, str(names[code]), votes.take(codes == code), groups)


def _group_influence(part: MeasuredSlice) -> Floats:
    """Return how each group moves the part's κ, scaled to length 1."""
    tally, size = part.tally, len(part.tally.votes.items)
    moved = influence(fleiss_kappa(tally).columns(), tally.weight)[tally.pattern]
    moved = add_up(tally.items if part.groups is None else part.groups[tally.items], moved, size)
    length = float(np.linalg.norm(moved))
    return moved / length if length > 1e-9 else np.zeros(size)


def round_changes(rounds: Sequence[MeasuredSlice]) -> Iterator[Change]:
    """Compare rounds, allowing for the groups that two of them share.

    The parts must have the same item codes. With many rounds, each is compared only with the
    next, and the first with the last.
    """
    measured = [
        (part.figures, (kappa.value, *kappa.ci), _group_influence(part))
        for part in rounds
        if (kappa := part.figures.coefficients["fleiss_kappa"]).value is not None and kappa.ci
    ]
    if len(measured) <= _MOST_ROUNDS_ALL_PAIRED:
        pairs = list(itertools.combinations(measured, 2))
    else:
        pairs = [*itertools.pairwise(measured), (measured[0], measured[-1])]
    for (earlier, before, one), (later, after, other) in pairs:
        if earlier.name != later.name:
            change = rounded(*difference(before, after, float(one @ other)))
            yield Change(earlier.name, later.name, change, earlier.first_pass and later.first_pass)
