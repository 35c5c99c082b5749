"""The items on which annotators differ most."""

import numpy as np

from tercet.agreement.coded import Codes, Floats, Mask
from tercet.agreement.coefficients.krippendorff import distance_to_others
from tercet.agreement.distances import LEVELS, distances
from tercet.agreement.item_facts import ItemFacts
from tercet.agreement.results import Dispute
from tercet.agreement.tally import Tally

MOST_DISPUTES = 300


def tied_patterns(tally: Tally) -> Mask:
    """Mark the patterns that a majority vote leaves tied. Multiple choice goes label by label."""
    if tally.votes.kind == "multiple":
        tied = np.zeros(len(tally.weight), dtype=bool)
        for held in tally.votes.membership.T:
            tied |= 2 * tally.per_pattern(tally.cell_count * held[tally.cell_label]) == tally.size
        return tied
    top = np.zeros(len(tally.weight))
    np.maximum.at(top, tally.cell_pattern, tally.cell_count)
    return tally.per_pattern(tally.cell_count == top[tally.cell_pattern]) > 1


def _mean_distance(tally: Tally) -> Floats:
    distance = distances(LEVELS[tally.votes.kind], tally.votes, tally.paired_votes)
    within = tally.per_pattern(tally.cell_count * distance_to_others(tally, distance))
    return np.asarray(within / np.maximum(tally.size * (tally.size - 1), 1)).round(10)


def _worst(tally: Tally, score: Floats) -> Codes:
    """Return positions in `tally.items`, the worst first, and equal ones by name."""
    worst: list[int] = []
    for level in np.unique(score[score > 0])[::-1]:
        equal = np.flatnonzero((score == level)[tally.pattern])
        by_name = tally.votes.items[tally.items[equal]].astype(str).argsort()
        worst.extend(equal[by_name[: MOST_DISPUTES - len(worst)]])
        if len(worst) == MOST_DISPUTES:
            break
    return np.array(worst, dtype=np.intp)


def most_disputed(tally: Tally, facts: ItemFacts) -> tuple[Dispute, ...]:
    score, tied = _mean_distance(tally), tied_patterns(tally)
    worst = _worst(tally, score)
    items = tally.items[worst]
    wanted = np.zeros(len(tally.votes.items), dtype=bool)
    wanted[items] = True
    votes = tally.votes.take(np.flatnonzero(wanted[tally.votes.item]))
    voters: dict[int, dict[int, list[str]]] = {}
    names = map(str, votes.annotators[votes.annotator].tolist())
    for name, item, label in sorted(zip(names, votes.item, votes.label, strict=True)):
        voters.setdefault(item, {}).setdefault(label, []).append(name)

    def by_label(item: int) -> dict[str, list[str]]:
        ranked = sorted(voters[item].items(), key=lambda entry: (-len(entry[1]), entry[0]))
        return {votes.labels[label]: who for label, who in ranked}

    return tuple(
        map(
            Dispute,
            map(str, votes.items[items].tolist()),
            *(facts.cells(column, items) for column in ("text", "source", "category")),
            score[tally.pattern[worst]].tolist(),
            tied[tally.pattern[worst]].tolist(),
            map(by_label, items),
        )
    )
