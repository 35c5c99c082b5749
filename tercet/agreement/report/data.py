"""The figures as plain data: for JSON, and for the charts that the templates draw.

The charts are HTML and CSS, so a label is text like any other, and the page needs no library.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tercet.agreement.results import Agreement, Change, Dispute, PairAgreement, QuestionAgreement
from tercet.core.estimates import Estimate

MOST_LABELS_DRAWN = 12
MOST_ANNOTATORS_LISTED = 40
FEWEST_SHARED_ITEMS = 10

# After ColorBrewer's YlGnBu: it darkens steadily, so it reads with any colour vision, and in grey.
_SHADES = ("ffffd9", "edf8b1", "c7e9b4", "7fcdbb", "41b6c4", "2a9cc8", "225ea8", "253494", "081d58")
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_SERIES = ("56b4e9", "e69f00", "009e73", "f0e442", "0072b2", "d55e00", "cc79a7", "333333")


def rows_of(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a frame's rows, with None for what is missing."""
    columns = [
        frame[name].astype(object).where(frame[name].notna(), None).tolist() for name in frame
    ]
    names = list(frame)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _question(question: QuestionAgreement) -> dict[str, Any]:
    """Nest each annotator's confusion in their own row, which keeps a crowd's JSON small."""
    fields = dict(vars(question))
    del fields["further_ties"]
    habits = fields.pop("annotator_confusion")
    data: dict[str, Any] = _plain(fields)
    if len(habits):
        confusion = {
            row["annotator"]: row.setdefault("confusion", {}) for row in data["by_annotator"]
        }
        judged = habits[habits["others"].notna()]
        for who, others, label, votes in zip(
            *(judged[name].tolist() for name in judged), strict=True
        ):
            confusion[who].setdefault(others, {})[label] = votes
    return data


def _plain(value: object) -> Any:
    if isinstance(value, Estimate):
        notes = {"reason": value.reason, "band": value.band}
        figures = {"value": value.value, "ci": value.ci and list(value.ci)}
        return figures | {key: note for key, note in notes.items() if note}
    if isinstance(value, QuestionAgreement):
        return _question(value)
    if isinstance(value, Dispute):
        return dict(vars(value))
    if dataclasses.is_dataclass(value):
        names = [f.name for f in dataclasses.fields(value) if not f.metadata.get("page_only")]
        return {name: _plain(getattr(value, name)) for name in names}
    if isinstance(value, pd.DataFrame):
        return rows_of(value)
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return None if isinstance(value, float) and math.isnan(value) else value


def as_data(agreement: Agreement) -> dict[str, Any]:
    """Return what ``tercet agree --json`` prints."""
    data: dict[str, Any] = _plain(agreement)
    return data


def shade(value: float) -> str:
    """Return the CSS for a heat map's cell, for a value from 0 to 1."""
    step = min(max(int(value * len(_SHADES)), 0), len(_SHADES) - 1)
    return f"background:#{_SHADES[step]};color:#{'fff' if step >= 6 else '111'}"


def shaded_text(dispute: Dispute) -> Iterator[tuple[str, int]]:
    """Yield the text in stretches, each with the number of people who marked it."""
    text, at = dispute.text or "", 0
    runs: list[tuple[int, int, int]] = []
    for start, end, people in dispute.marked:
        if runs and runs[-1][2] == people and not text[runs[-1][1] : start].strip():
            start = runs.pop()[0]
        runs.append((start, end, people))
    for start, end, people in runs:
        yield from ((text[at:start], 0), (text[start:end], people))
        at = end
    yield text[at:], 0


@dataclass(frozen=True)
class Axis:
    """The scale of one question's interval plots. It always holds 0 and 1."""

    low: float

    @classmethod
    def of(cls, question: QuestionAgreement) -> "Axis":
        parts = (*question.slices, *question.apart)
        estimates = [part.coefficients[question.treatment.headline] for part in parts]
        estimates += [label.fleiss_kappa for label in question.labels]
        if question.spans:
            estimates += [label.krippendorff_alpha for label in question.spans.labels]
        lows = [e.value for e in estimates if e.value is not None]
        cohorts = [one for table in question.cohorts.values() for one in table.values()]
        lows += [value for one in cohorts for value in (one.within, one.between) if value]
        lows += [e.ci[0] for e in question.coefficients.values() if e.ci]
        return cls(max(math.floor(min([0, *lows]) * 5) / 5, -1))

    @property
    def ticks(self) -> list[float]:
        step = 1 if self.low >= -0.2 else 2
        return [fifth / 5 for fifth in range(round(self.low * 5), 6) if fifth % step == 0]

    def at(self, value: float) -> str:
        return f"{min(max((value - self.low) / (1 - self.low), 0), 1):.2%}"


@dataclass(frozen=True)
class Matrix:
    """Row shares between labels. Each cell is (count, share of its row)."""

    labels: list[str]
    rows: list[tuple[str, list[tuple[int, float]]]]
    left_out: int


def _matrix(counts: dict[tuple[str, str], int], order: Iterable[str]) -> Matrix:
    totals: dict[str, int] = {}
    for (row, column), count in counts.items():
        totals[row] = totals.get(row, 0) + count
        totals.setdefault(column, 0)
    drawn = sorted(totals, key=lambda label: (-totals[label], label))[:MOST_LABELS_DRAWN]
    labels = [label for label in dict.fromkeys([*order, *drawn]) if label in drawn]
    rows = [
        (row, [(n := counts.get((row, column), 0), n / totals[row]) for column in labels])
        for row in labels
        if totals[row]
    ]
    return Matrix(labels, rows, len(totals) - len(labels))


def confusion_matrix(question: QuestionAgreement) -> Matrix:
    counts: dict[tuple[str, str], int] = {}
    for row in rows_of(question.confusion):
        for cell in ((row["first"], row["second"]), (row["second"], row["first"])):
            counts[cell] = counts.get(cell, 0) + row["pairs"]
    return _matrix(counts, (label.label for label in question.labels))


def annotator_matrix(question: QuestionAgreement, annotator: str) -> Matrix:
    table = question.annotator_confusion
    rows = zip(
        *(table[name].tolist() for name in ("annotator", "others", "label", "votes")), strict=True
    )
    counts = {(row, label): n for who, row, label, n in rows if who == annotator and pd.notna(row)}
    return _matrix(counts, (label.label for label in question.labels))


def listed_annotators(question: QuestionAgreement, by: str) -> list[dict[str, Any]]:
    """Return everyone by name; in a crowd, those who are highest in the column `by`."""
    people = question.by_annotator
    if len(people) > MOST_ANNOTATORS_LISTED:
        people = people.sort_values(by, ascending=False, kind="stable")
    return rows_of(people.head(MOST_ANNOTATORS_LISTED))


def label_colours(question: QuestionAgreement) -> dict[str, str]:
    """Give the most voted labels a colour each, in the question's order."""
    drawn = sorted(question.labels, key=lambda label: -label.votes)[: len(_SERIES)]
    labels = [label.label for label in question.labels if label in drawn]
    return {label: f"#{colour}" for label, colour in zip(labels, _SERIES, strict=False)}


def pair_grid(
    question: QuestionAgreement,
) -> tuple[list[str], dict[tuple[str, str], PairAgreement]]:
    cells = {(pair.first, pair.second): pair for pair in question.pairs}
    cells |= {(second, first): pair for (first, second), pair in cells.items()}
    names = sorted({name for name, _ in cells})
    if len(names) > 5:  # the closest first, so that those who stand apart gather at the edge
        agreement = question.by_annotator.set_index("annotator")["agreement"].fillna(0)
        names.sort(key=lambda name: -agreement[name])
    return names, cells


def shown_changes(question: QuestionAgreement) -> list[Change]:
    """Return each round against the next, and the first against the last."""
    rounds = list(dict.fromkeys(part.name for part in question.slices if part.by == "round"))
    wanted = {*itertools.pairwise(rounds), (*rounds[:1], *rounds[-1:])}
    return [change for change in question.changes if (change.earlier, change.later) in wanted]
