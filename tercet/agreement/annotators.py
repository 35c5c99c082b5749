"""Figures for each annotator: volume, labels, agreement with the others, speed and drift.

Agreement with the others, and α without a person, depend on a vote only through its cell in the
tally. So they are worked out for all annotators at once, however large the crowd.
"""

import string
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tercet.agreement.coded import Codes, Floats, Mask, Tally, add_up, renumber
from tercet.agreement.coefficients import distance_to_others
from tercet.agreement.estimates import difference, wilson
from tercet.agreement.kinds import mid_ranks
from tercet.agreement.labels import held_by, label_pairs

_FEWEST_FOR_DRIFT = 20
_MOST_LEANINGS = 12


@dataclass(frozen=True)
class Work:
    """Who voted in which cell, and how often. `annotator` counts from 0 to `annotators` - 1."""

    annotators: int
    annotator: Codes
    cell: Codes
    votes: Floats

    @classmethod
    def of(cls, tally: Tally, annotator: Codes, annotators: int) -> "Work":
        cells = len(tally.cell_count)
        keys, key = renumber(annotator * cells + tally.vote_cell, annotators * cells)
        who, cell = np.divmod(keys, cells)
        return cls(annotators, who, cell, np.bincount(key).astype(float))

    def total(self, amounts: Floats | Mask) -> Floats:
        """Sum an amount over each annotator's votes."""
        return add_up(self.annotator, self.votes * amounts, self.annotators)

    def by_label(self, label: Codes, amounts: Mask, labels: int) -> Floats:
        keys = self.annotator * labels + label
        return add_up(keys, self.votes * amounts, self.annotators * labels).reshape(-1, labels)


def majority_of_others(tally: Tally) -> Codes:
    """For a vote in each cell, the label that most of the item's other votes have, or -1."""
    best = tally.cell_count - 1
    label = np.where(best > 0, tally.cell_label, -1)
    for pair in tally.cell_pairs():
        for own, other in (pair, pair[::-1]):
            count = tally.cell_count[other]
            unbeaten = np.where(count == best[own], -1, label[own])
            label[own] = np.where(count > best[own], tally.cell_label[other], unbeaten)
            best[own] = np.maximum(best[own], count)
    return label


def alpha_without(tally: Tally, work: Work, others: Codes) -> Floats:
    """Return α on the votes of all but each annotator; NaN where that is undefined.

    It is α = 1 − Do / De (Krippendorff 2004), with that person's terms taken out of both sums.
    """
    size = tally.size[tally.cell_pattern[work.cell]]
    label, labels = tally.cell_label[work.cell], tally.label_count
    # Where an item has two votes, the other one is left with nothing to be compared to.
    partner = np.maximum(others[work.cell], 0)
    left = tally.paired_votes - work.by_label(label, size >= 2, labels)
    left -= work.by_label(partner, size == 2, labels)
    sums = _ordinal_sums if tally.votes.treatment.answers.is_ordered else _fixed_sums
    observed, expected, within, own = sums(tally, work, left)
    after = np.where(size > 2, (within - 2 * own) / np.maximum(size - 2, 1), 0)
    observed = observed + work.total(after - within / np.maximum(size - 1, 1))
    expected = np.where(np.count_nonzero(left, axis=1) > 1, expected, np.nan)
    alpha: Floats = 1 - observed * (left.sum(axis=1) - 1) / np.where(expected > 0, expected, np.nan)
    return alpha


def _fixed_sums(tally: Tally, work: Work, left: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return α's observed sum over all items and its expected sum over the votes `left`; then, for
    each row of `work`, the distances within the item and from that vote to the rest."""
    distance = tally.distances
    own = distance_to_others(tally, distance)
    within = tally.per_pattern(tally.cell_count * own)
    observed = np.full(len(left), tally.weight @ (within / np.maximum(tally.size - 1, 1)))
    expected = ((left @ distance) * left).sum(axis=1)
    return observed, expected, within[tally.cell_pattern[work.cell]], own[work.cell]


def _ordinal_sums(tally: Tally, work: Work, left: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """As `_fixed_sums`, where every annotator who is left out gives the labels other ranks."""
    ranks = mid_ranks(left)
    ranks -= left.sum(axis=1, keepdims=True) / 2  # centred, which keeps the squares small
    expected = 2 * left.sum(axis=1) * (left * ranks**2).sum(axis=1)
    observed = np.zeros(len(left))
    weight = tally.weight / np.maximum(tally.size - 1, 1)
    for first, second, pairs in zip(*label_pairs(tally, weight), strict=True):
        observed += 2 * pairs * (ranks[:, first] - ranks[:, second]) ** 2
    pattern = tally.cell_pattern[work.cell]
    start = np.searchsorted(tally.cell_pattern, pattern)
    width = np.bincount(tally.cell_pattern)[pattern]
    own_rank = ranks[work.annotator, tally.cell_label[work.cell]]
    offset, own = np.zeros(len(pattern)), np.zeros(len(pattern))
    for step in range(width.max()):
        rows = np.flatnonzero(width > step)
        cell = start[rows] + step
        gap = ranks[work.annotator[rows], tally.cell_label[cell]] - own_rank[rows]
        offset[rows] += tally.cell_count[cell] * gap
        own[rows] += tally.cell_count[cell] * gap**2
    return observed, expected, 2 * (tally.size[pattern] * own - offset**2), own


def _with_interval(name: str, figures: tuple[Floats, Floats, Floats]) -> dict[str, Floats]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))


def _order_of_work(frame: pd.DataFrame, rows: Codes, annotator: Codes) -> pd.Series | None:
    """Rank each person's votes as their items were assigned, or failing that by time."""
    held = [name for name in ("position", "submitted_at") if name in frame]
    known = [frame[name].iloc[rows] for name in held if frame[name].notna().any()]
    if len(known) < 2:
        return known[0] if known else None
    positions, times = known
    lacking = positions.isna().groupby(annotator).transform("sum")
    by_time = lacking > times.isna().groupby(annotator).transform("sum")
    return positions.mask(by_time, times.rank())


def _drift(annotator: Codes, annotators: int, times: pd.Series, agrees: Mask) -> dict[str, Floats]:
    """Compare the earlier and the later half of each person's votes."""
    middle = times.groupby(annotator).transform("median")
    halves = []
    for half in ((times <= middle).to_numpy(), (times > middle).to_numpy()):
        trials = add_up(annotator, half, annotators)
        hits = add_up(annotator, half & agrees, annotators)
        halves.append(wilson(hits, trials * (trials >= _FEWEST_FOR_DRIFT)))
    early, late = halves
    return {"early": early[0], "late": late[0], **_with_interval("drift", difference(early, late))}


def _leaning(tally: Tally, work: Work) -> dict[str, object]:
    """Find the label that each person chooses most in excess of the others on the same items."""
    choices, held = held_by(tally)
    common = np.argsort(-tally.paired_votes @ held, kind="stable")[:_MOST_LEANINGS]
    size = tally.size[tally.cell_pattern]
    compared = np.maximum(work.total(size[work.cell] >= 2), 1)
    excess, error = np.zeros((2, len(common), work.annotators))
    for row, choice in enumerate(common):
        own = held[tally.cell_label, choice]
        chosen = tally.per_pattern(tally.cell_count * own)[tally.cell_pattern]
        gap = ((own * size - chosen) / np.maximum(size - 1, 1))[work.cell]
        excess[row], error[row] = work.total(gap) / compared, work.total(gap**2) ** 0.5 / compared
    top = excess.round(10).argmax(axis=0), np.arange(work.annotators)
    leans_to = np.array(choices, dtype=object)[common[top[0]]]
    leans_to[excess[top] < 1e-10] = None
    return {"leans_to": leans_to, "lean": excess[top], "lean_error": error[top]}


def _control_accuracy(controls: pd.DataFrame, names: list[str]) -> dict[str, Floats | Codes]:
    who = pd.Index(names).get_indexer(controls["annotator"].astype(str))
    right = controls["right"].to_numpy(dtype=bool)[who >= 0]
    seen = np.bincount(who[who >= 0], minlength=len(names))
    accuracy = wilson(add_up(who[who >= 0], right, len(names)), seen.astype(float))
    return {"controls": seen, **_with_interval("control_accuracy", accuracy)}


def _confusion(tally: Tally, work: Work, others: Codes, names: list[str]) -> pd.DataFrame:
    labels = tally.label_count
    shape = (len(names), labels + 1, labels)
    cells = (work.annotator, others[work.cell] + 1, tally.cell_label[work.cell])
    keys, key = renumber(np.ravel_multi_index(cells, shape), int(np.prod(shape)))
    who, theirs, own = np.unravel_index(keys, shape)
    spelled = pd.Index([None, *tally.votes.labels])
    return pd.DataFrame(
        {
            "annotator": pd.Index(names).take(who),
            "others": spelled.take(theirs),
            "label": spelled.take(own + 1),
            "votes": add_up(key, work.votes, len(keys)).astype(int),
        }
    )


def by_name(tally: Tally) -> tuple[list[str], Codes]:
    """Number the annotators who have votes in the order of their names."""
    present, annotator = renumber(tally.votes.annotator, len(tally.votes.annotators))
    names = np.array(list(map(str, tally.votes.annotators[present].tolist())), dtype=object)
    # Among names that differ only in a number, the shorter has the smaller one.
    keys = [(name.rstrip(string.digits), len(name), name) for name in names]
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    return names[order].tolist(), np.argsort(order)[annotator]


def pace(frame: pd.DataFrame, rows: Codes, annotator: Codes) -> dict[str, Floats]:
    """Return each annotator's median time over these rows of a votes table, if it has times."""
    if "seconds" not in frame or frame["seconds"].isna().all():
        return {}
    seconds = pd.Series(frame["seconds"].to_numpy(dtype=float, na_value=np.nan)[rows])
    return {"median_seconds": seconds.groupby(annotator).median().to_numpy()}


def annotator_figures(
    tally: Tally,
    frame: pd.DataFrame,
    alpha: float | None,
    controls: pd.DataFrame | None,
    excluded: Collection[str],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return one row per annotator, and what each chose against the majority of the others.

    Args:
        frame: the votes table behind the tally, for its times.
        controls: votes on controls for this question, as ``annotator`` and ``right``.
    """
    names, annotator = by_name(tally)
    work = Work.of(tally, annotator, len(names))
    others = majority_of_others(tally)
    judged, agrees = others >= 0, others == tally.cell_label
    everything = np.ones(len(work.cell), dtype=bool)
    volume, compared = work.total(everything), work.total(judged[work.cell])
    chosen = work.by_label(tally.cell_label[work.cell], everything, tally.label_count)
    choices, held = held_by(tally)
    shares = (chosen @ held / volume[:, None]).round(6).tolist()
    without = alpha_without(tally, work, others)
    columns: dict[str, object] = {
        "annotator": names,
        "excluded": [name in excluded for name in names],
        "votes": volume.astype(int),
        "label_shares": [dict(zip(choices, row, strict=True)) for row in shares],
        **_leaning(tally, work),
        "compared": compared.astype(int),
        **_with_interval("agreement", wilson(work.total(agrees[work.cell]), compared)),
        "alpha_without": without,
        "alpha_change": without - (np.nan if alpha is None else alpha),
    }
    if controls is not None and len(controls):
        columns |= _control_accuracy(controls, names)
    rows = tally.votes.rows
    columns |= pace(frame, rows, annotator)
    if "submitted_at" in frame or "position" in frame:
        kept = judged[tally.vote_cell]
        if (order := _order_of_work(frame, rows[kept], annotator[kept])) is not None:
            columns |= _drift(annotator[kept], len(names), order, agrees[tally.vote_cell][kept])
    return pd.DataFrame(columns).round(10), _confusion(tally, work, others, names)
