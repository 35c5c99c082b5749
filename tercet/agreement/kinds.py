"""How agreement treats each kind of question: one table, and the distances that it names.

A distance says how far apart two labels are, from 0 to 1. Each function here takes the labels and
the number of votes for each, and returns a labels × labels matrix.
"""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tercet.agreement.markings import Codes, word_gaps
from tercet.core.kinds import (
    MULTIPLE,
    ORDINAL,
    SINGLE,
    SPANS,
    WRITTEN,
    QuestionKind,
    decode_choices,
)

Floats = NDArray[np.float64]
Distances = Callable[[Sequence[str], Floats], Floats]

NO_CHOICE_MADE = "(none)"


def as_numbers(labels: Iterable[str]) -> list[float] | None:
    """Return the labels' values if every one is a number."""
    try:
        numbers = [float(label.replace(",", ".")) for label in labels]
    except ValueError:
        return None
    return numbers if all(map(math.isfinite, numbers)) else None


def mid_ranks(label_votes: Floats) -> Floats:
    """Place each ordinal label at the middle of the votes that it received (last axis)."""
    return np.cumsum(label_votes, axis=-1) - label_votes / 2


def _squared_gaps(positions: Floats) -> Floats:
    gaps = np.subtract.outer(positions, positions) ** 2
    scaled: Floats = gaps / (gaps.max(initial=0) or 1)
    return scaled


def nominal(labels: Sequence[str], votes: Floats) -> Floats:
    """0 for the same label, and 1 for any other (Krippendorff 2004)."""
    return 1 - np.eye(len(labels))


def ordinal(labels: Sequence[str], votes: Floats) -> Floats:
    """The squared gap between two labels' mean ranks among all votes (Krippendorff 2004)."""
    return _squared_gaps(mid_ranks(votes))


def interval(labels: Sequence[str], votes: Floats) -> Floats:
    """The squared gap between two labels' values (Krippendorff 2004), or places if they are words.

    So 2 is nearer to 1 than to 5, even where nobody chose 3 or 4.
    """
    return _squared_gaps(np.array(as_numbers(labels) or range(len(labels)), dtype=float))


def masi(labels: Sequence[str], votes: Floats) -> Floats:
    """1 − M × (labels in both sets) / (labels in either) (Passonneau 2006).

    M is 1 for equal sets, 2/3 where one holds the other, and 1/3 for a partial overlap.
    """
    sets = [set(decode_choices(label)) for label in labels]
    choices = set().union(*sets)
    held = np.array([[choice in chosen for choice in choices] for chosen in sets], dtype=float)
    sizes = held.sum(axis=1)
    distance = np.empty((len(held), len(held)))
    for row, size in enumerate(sizes):
        shared = held @ held[row]
        nested = shared == np.minimum(sizes, size)
        jaccard = shared / np.maximum(sizes + size - shared, 1)
        distance[row] = 1 - jaccard * np.where(nested, 2 / 3, 1 / 3)
    np.fill_diagonal(distance, 0)
    return distance


def _never_at_odds(answers: Sequence[str], first: Codes, second: Codes) -> Floats:
    """Two people may say one thing in different words, so written answers make no dispute."""
    return np.zeros(len(first))


@dataclass(frozen=True)
class Treatment:
    """How the answers to one kind of question are coded, measured and worded.

    Attributes:
        answers: says which labels an answer holds, and whether they are ordered or form a set.
        coefficients: the names, in `COEFFICIENTS`, of those that apply, in the order shown.
        computed_by: for any of those, another entry of `COEFFICIENTS` that works it out.
        headline: the one that is quoted, gated and compared. Empty where there is none.
        symbol: its letter.
        observed: the one that says how often people agree, with no regard to chance.
        section: names its details, in `measure.DETAILS`, and its template in the report.
        gaps: for answers too many for a matrix of `distances`, how far apart these pairs are.
        distances: the level of measurement, for α and for ranking disputes.
        level: its name, for α's title. Empty where only exact matches count.
        level_in_prose: the same for a paper's methods paragraph.
        cohen_distances: the weights of Cohen's κ.
        cohen_weights: their name. Empty where only exact matches count.
        most_answers: more different answers than this are taken for free text.
        spelled: writes a stored answer for a reader.
    """

    answers: QuestionKind
    coefficients: tuple[str, ...]
    computed_by: Mapping[str, str] = field(default_factory=dict)
    headline: str = "fleiss_kappa"
    symbol: str = "κ"
    observed: str = "percent_agreement"
    section: str = "choices"
    gaps: Callable[[Sequence[str], Codes, Codes], Floats] | None = None
    distances: Distances = nominal
    level: str = ""
    level_in_prose: str = ""
    cohen_distances: Distances = nominal
    cohen_weights: str = ""
    most_answers: int = 1_000
    spelled: Callable[[str], str] = str


_MAIN = ("fleiss_kappa", "krippendorff_alpha")
_OTHERS = ("gwet_ac1", "brennan_prediger", "percent_agreement")

TREATMENTS: dict[str, Treatment] = {
    SINGLE.name: Treatment(SINGLE, (*_MAIN, *_OTHERS)),
    ORDINAL.name: Treatment(
        ORDINAL,
        (*_MAIN, "krippendorff_alpha_interval", "krippendorff_alpha_nominal", *_OTHERS),
        distances=ordinal,
        level="ordinal",
        level_in_prose="the ordinal distance",
        cohen_distances=interval,
        cohen_weights="quadratic weights",
    ),
    MULTIPLE.name: Treatment(
        MULTIPLE,
        (*_MAIN, "krippendorff_alpha_nominal", *_OTHERS),
        distances=masi,
        level="MASI",
        level_in_prose="the MASI distance between sets (Passonneau 2006)",
        most_answers=5_000,
        spelled=lambda answer: " + ".join(decode_choices(answer)) or NO_CHOICE_MADE,
    ),
    SPANS.name: Treatment(
        SPANS,
        ("krippendorff_alpha", "krippendorff_alpha_labels", "span_f1", "span_f1_marked"),
        computed_by={"krippendorff_alpha": "word_alpha"},
        headline="krippendorff_alpha",
        symbol="α",
        observed="span_f1",
        section="spans",
        gaps=word_gaps,
        level="words",
        most_answers=sys.maxsize,
    ),
    WRITTEN.name: Treatment(
        WRITTEN,
        (),
        headline="",
        symbol="",
        observed="",
        section="written",
        gaps=_never_at_odds,
        most_answers=sys.maxsize,
    ),
}
