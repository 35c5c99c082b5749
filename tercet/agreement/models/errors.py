"""A model's agreement with people beside their own, and where it errs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tercet.agreement.coded import Codes, Floats, Tally, add_up, renumber
from tercet.agreement.coefficients import COEFFICIENTS, ONE_LABEL, Disagreement, Undefined
from tercet.agreement.estimates import Sample, estimate_coefficients
from tercet.agreement.items import Topics
from tercet.agreement.labels import MOST_LABELS_SHOWN, held_by
from tercet.agreement.markings import dice, markings_of
from tercet.agreement.results.models import Beside, CategoryErrors, LabelErrors
from tercet.agreement.slices import MOST_SLICES


@dataclass(frozen=True)
class Pairs:
    """Each vote paired with the model's answer to its item. Every item weighs the same.

    Attributes:
        answers: the model's label for each item code.
    """

    tally: Tally
    answers: Codes
    groups: Codes | None

    @cached_property
    def _weight(self) -> Floats:
        item = self.tally.votes.item
        return np.asarray(1 / np.bincount(item)[item], dtype=float)

    @cached_property
    def _missed(self) -> Floats:
        votes = self.tally.votes
        own = self.answers[votes.item]
        if votes.treatment.answers.marks_text:
            return 1 - dice(markings_of(votes.labels).characters, own, votes.label)
        return np.asarray(own != votes.label, dtype=float)

    def _observed(self) -> Disagreement:
        return Disagreement(self._weight * self._missed, self._weight, expected=1.0, lowest=0.0)

    def _kappa(self) -> Disagreement:
        """Cohen's κ between the model and a person who is drawn afresh for each item."""
        votes, weight = self.tally.votes, self._weight
        own = self.answers[votes.item]
        models, peoples = (
            add_up(labels, weight, len(votes.labels)) / weight.sum()
            for labels in (own, votes.label)
        )
        if (matching := float(models @ peoples)) > 1 - 1e-12:
            raise Undefined(ONE_LABEL)
        expected = 1 + matching - peoples[own] - models[votes.label]
        return Disagreement(weight * self._missed, weight, weight * expected, weight)

    def agreement(self) -> tuple[Beside, Beside | None]:
        """Return observed agreement, and κ where the answers are choices."""
        votes, treatment = self.tally.votes, self.tally.votes.treatment
        units = votes.item if self.groups is None else self.groups[votes.item]
        sample = Sample(
            np.arange(len(votes)), np.ones(len(votes)), renumber(units, len(votes.items))[1]
        )
        own = estimate_coefficients(self.tally, self.groups)
        observed = Beside(sample.estimate(self._observed), own[treatment.observed])
        if not treatment.answers.is_choice:
            return observed, None
        return observed, Beside(sample.estimate(self._kappa).banded(), own["fleiss_kappa"])

    def by_label(self) -> Iterator[LabelErrors]:
        tally, votes = self.tally, self.tally.votes
        if not votes.treatment.answers.is_choice:
            return
        choices, held = held_by(tally)
        own = self.answers[tally.items]
        for label in np.sort(np.argsort(-tally.paired_votes @ held)[:MOST_LABELS_SHOWN]):
            chosen = held[tally.cell_label, label]
            if votes.treatment.answers.is_set:  # which is voted on label by label
                lead = 2 * tally.per_pattern(tally.cell_count * chosen) - tally.size
                settled, wanted = lead != 0, lead > 0
            else:
                settled, wanted = ~tally.tied, tally.per_pattern(tally.leading & chosen) > 0
            wanted = (wanted & settled)[tally.pattern]
            given = held[own, label] & settled[tally.pattern]
            if wanted.any() or given.any():
                missed = np.bincount(own[wanted & ~given])
                instead = votes.labels[missed.argmax()] if missed.size else None
                items, gave, both = (int(one.sum()) for one in (wanted, given, wanted & given))
                instead = instead and votes.treatment.spelled(instead)
                yield LabelErrors(choices[label], items, gave, both, instead)

    def by_category(self, topics: Topics, unanswered: Codes) -> list[CategoryErrors]:
        """Return the largest categories, first those where the model is furthest behind people."""
        tally, size = self.tally, len(topics.names) + 1
        topic = topics.code + 1  # 0 is no category
        among_people = COEFFICIENTS[tally.votes.treatment.observed].compute(tally).observed
        items, left = (np.bincount(topic[one], minlength=size) for one in (tally.items, unanswered))
        model = add_up(topic[tally.votes.item], self._weight * self._missed, size)
        people = add_up(topic[tally.items], among_people[tally.pattern], size)
        rows = [
            CategoryErrors(
                name,
                int(items[code]),
                int(left[code]),
                *(round(1 - float(one[code] / items[code]), 12) if items[code] else None
                  for one in (model, people)),
            )
            for code, name in enumerate(topics.names, 1)
            if items[code] or left[code]
        ]  # fmt: skip
        rows = sorted(rows, key=lambda row: (-row.items, row.category))[:MOST_SLICES]
        return sorted(rows, key=lambda row: (row.model or 0) - (row.people or 0))
