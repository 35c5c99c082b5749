"""The items on which annotators differ, and which are settled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.agreement.coded import CodedVotes, Codes, Floats, Mask, Tally, tally_votes
from tercet.agreement.coefficients import distance_to_others
from tercet.agreement.items import ItemFacts
from tercet.agreement.results import Dispute
from tercet.core.items import read_fields
from tercet.core.scheme import NOT_APPLICABLE

MOST_DISPUTES = 300

_SETTLED_BY = (None, "later votes", "a ruling", "other answers")
_OPEN, _BY_VOTES, _BY_RULING, _BY_OTHER_ANSWERS = range(4)


def _mean_distance(tally: Tally) -> Floats:
    if tally.votes.treatment.gaps:
        return tally.split.round(10)
    within = tally.per_pattern(tally.cell_count * distance_to_others(tally, tally.distances))
    return np.asarray(within / np.maximum(tally.size * (tally.size - 1), 1)).round(10)


def _how_settled(
    tally: Tally, latest: CodedVotes | None, gold: pd.DataFrame | None
) -> NDArray[np.int8]:
    """Later votes settle a tie by breaking it, and any other dispute by being unanimous."""
    settled = np.full(len(tally.items), _OPEN, dtype=np.int8)
    names = tally.votes.items
    if latest is not None:
        now = tally_votes(latest)
        # One row for each item code of the first pass, and a last for the items new since.
        same = latest.items.equals(names)
        place = now.items if same else names.get_indexer(latest.items[now.items])
        decided, unanimous = np.zeros((2, len(names) + 1), dtype=bool)
        decided[place] = (now.paired & ~now.tied)[now.pattern]
        unanimous[place] = (now.paired & (now.split == 0))[now.pattern]
        was_tied = tally.tied[tally.pattern]
        settled[np.where(was_tied, decided[tally.items], unanimous[tally.items])] = _BY_VOTES
    if gold is not None:
        gold = gold[gold["question"] == tally.votes.question]
        for status, how in (("ruling", _BY_RULING), (NOT_APPLICABLE, _BY_OTHER_ANSWERS)):
            settled[names.isin(gold["item"][gold["status"] == status])[tally.items]] = how
    return settled


@dataclass(frozen=True, eq=False)
class Disputes:
    """One question's disputes. Every mask and position is over `tally.items`.

    Attributes:
        latest: the votes behind gold, where they may differ from the tally's.
        gold: as for `measure_agreement`.
    """

    tally: Tally
    facts: ItemFacts
    latest: CodedVotes | None
    gold: pd.DataFrame | None

    @cached_property
    def _settled(self) -> NDArray[np.int8]:
        return _how_settled(self.tally, self.latest, self.gold)

    @cached_property
    def _score(self) -> Floats:
        return _mean_distance(self.tally)

    @cached_property
    def _tied(self) -> Mask:
        return self.tally.tied[self.tally.pattern]

    @cached_property
    def _worst(self) -> Codes:
        """The open disputes come first, so that settled ones never crowd them out."""
        is_open = self._settled == _OPEN
        worst = self._ranked(is_open, MOST_DISPUTES)
        return np.concatenate([worst, self._ranked(~is_open, MOST_DISPUTES - len(worst))])

    def count_settled(self) -> tuple[int, int]:
        """Count the settled disputes, and the ties among them."""
        settled = (self._settled != _OPEN) & (self.tally.split > 0)[self.tally.pattern]
        return int(settled.sum()), int((settled & self._tied).sum())

    def most_disputed(self) -> tuple[Dispute, ...]:
        return self._described(self._worst)

    def further_ties(self) -> tuple[Dispute, ...]:
        """Return the ties that are not among the most disputed."""
        rest = self._tied.copy()
        rest[self._worst] = False
        return self._described(self._ranked(rest, len(rest)))

    def _ranked(self, among: Mask, most: int) -> Codes:
        """Return the worst first, and equal ones by name."""
        tally, score = self.tally, self._score
        ranked: list[int] = []
        for level in np.unique(score[score > 0])[::-1] if among.any() else ():
            if len(ranked) == most:
                break
            equal = np.flatnonzero((score == level)[tally.pattern] & among)
            by_name = tally.votes.items[tally.items[equal]].astype(str).argsort()
            ranked.extend(equal[by_name[: most - len(ranked)]])
        return np.array(ranked, dtype=np.intp)

    def _described(self, positions: Codes) -> tuple[Dispute, ...]:
        tally = self.tally
        items = tally.items[positions]
        wanted = np.zeros(len(tally.votes.items), dtype=bool)
        wanted[items] = True
        votes = tally.votes.take(np.flatnonzero(wanted[tally.votes.item]))
        voters: dict[int, dict[int, list[str]]] = {}
        names = map(str, votes.annotators[votes.annotator].tolist())
        for name, item, label in sorted(
            zip(names, votes.item.tolist(), votes.label.tolist(), strict=True)
        ):
            voters.setdefault(item, {}).setdefault(label, []).append(name)

        def by_label(item: int) -> dict[str, list[str]]:
            ranked = sorted(voters[item].items(), key=lambda entry: (-len(entry[1]), entry[0]))
            return {votes.labels[label]: who for label, who in ranked}

        return tuple(
            map(
                Dispute,
                map(str, votes.items[items].tolist()),
                *(self.facts.cells(column, items) for column in ("text", "source", "category")),
                self._score[tally.pattern[positions]].tolist(),
                self._tied[positions].tolist(),
                map(by_label, items.tolist()),
                (_SETTLED_BY[how] for how in self._settled[positions].tolist()),
                map(read_fields, self.facts.cells("context", items)),
            )
        )
