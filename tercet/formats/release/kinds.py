"""How a release holds each kind of question: one table, with a kind of column for each."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from tercet.core.errors import counted
from tercet.core.kinds import (
    MULTIPLE,
    ORDINAL,
    SINGLE,
    SPANS,
    WRITTEN,
    decode_choices,
    encode_choices,
)
from tercet.core.spans import Marked, Marking, Span, mark, read_marking

Texts = Sequence[str | None]  # None where a text is withheld

MARKED_SPANS = pa.list_(
    pa.struct({"start": pa.int64(), "end": pa.int64(), "label": pa.string(), "text": pa.string()})
)


class LabelColumn:
    """How a release holds the gold of a kind of question. This one holds a single label.

    Attributes:
        parquet_type: the column's type in the Parquet files.
        json_type: its type in the JSON Lines files, where labels are written out.
        holds_one_label: a cell is one of the labels, so that the items can be divided by it.
        numbers_labels: Parquet has the labels' numbers, and soft labels have their shares.
        agreement: the titles of the coefficients that a summary gives, the headline first.
        gold_rule: how gold is settled, where the answer with the most votes does not simply win.
        card_note: what the card says of such a question.
    """

    parquet_type = pa.int64()
    json_type = pa.string()
    holds_one_label = True
    numbers_labels = True
    agreement: Mapping[str, str] = {
        "fleiss_kappa": "Fleiss’ κ",
        "krippendorff_alpha": "Krippendorff’s α",
    }
    gold_rule = ""
    card_note = ""

    def feature(self, labels: Sequence[str]) -> dict[str, Any]:
        """Describe a column that `numbers_labels` to the datasets library."""
        return {"names": list(labels), "_type": "ClassLabel"}

    def array(
        self, answers: pd.Series, texts: Texts, labels: Sequence[str], *, names: bool
    ) -> pa.Array:
        """Return stored answers as a column. With `names`, labels are written out."""
        convert = self.json_cell if names else self.parquet_cell
        distinct = pd.Index(answers.dropna().unique(), dtype=object)
        cells = [convert(answer, labels) for answer in distinct]
        codes = distinct.get_indexer(answers)
        kind = self.json_type if names else self.parquet_type
        return pa.array(cells, kind).take(pa.array(codes, mask=codes < 0))

    def parquet_cell(self, answer: str, labels: Sequence[str]) -> Any:
        return labels.index(answer)

    def json_cell(self, answer: str, labels: Sequence[str]) -> Any:
        return answer

    def answer(self, cell: Any, names: Mapping[int, str], text: str | None) -> str | None:
        """Return the stored answer behind a Parquet cell, given each label by its number."""
        return None if cell == -1 else names[cell]  # datasets writes -1 for no label

    def counted(self, answer: str) -> list[str]:
        """Return the labels that an answer counts for in the card."""
        return [answer]

    def compared(self, answer: str) -> str:
        """Return as much of an answer as a release holds, whether it has the text or not."""
        return answer

    def among_changes(self, answer: str) -> str:
        """Return what a later release may repeat of a `compared` answer that it no longer has."""
        return answer


class LabelSetColumn(LabelColumn):
    """A list of labels, in the scheme's order."""

    parquet_type = pa.list_(pa.int64())
    json_type = pa.list_(pa.string())
    holds_one_label = False
    card_note = "An item can have several of these labels, or none."

    def feature(self, labels: Sequence[str]) -> dict[str, Any]:
        # Every version of datasets reads Sequence; only the newer ones read List.
        return {"feature": super().feature(labels), "_type": "Sequence"}

    def parquet_cell(self, answer: str, labels: Sequence[str]) -> Any:
        return sorted(map(labels.index, decode_choices(answer)))

    def json_cell(self, answer: str, labels: Sequence[str]) -> Any:
        return sorted(decode_choices(answer), key=labels.index)

    def answer(self, cell: Any, names: Mapping[int, str], text: str | None) -> str | None:
        return encode_choices(names[number] for number in cell)

    def counted(self, answer: str) -> list[str]:
        return decode_choices(answer)


class SpansColumn(LabelColumn):
    """A list of character offsets, each with its label and the text that it marks."""

    parquet_type = json_type = MARKED_SPANS
    holds_one_label = numbers_labels = False
    agreement = {
        "krippendorff_alpha": "Krippendorff’s α over words",
        "span_f1": "pairwise F1 over characters",
    }
    gold_rule = "gold is the whole words that more than half of the votes marked."
    card_note = (
        "The answer is a list of spans: each has a start and an end, in Unicode code points of the "
        "released text, a label, and the marked text. An empty list means that nothing is marked."
    )

    def array(
        self, answers: pd.Series, texts: Texts, labels: Sequence[str], *, names: bool
    ) -> pa.Array:
        return pa.array(list(map(marked_spans, answers.tolist(), texts)), MARKED_SPANS)

    def answer(self, cell: Any, names: Mapping[int, str], text: str | None) -> str | None:
        spans = [Span(one["start"], one["end"], one["label"]) for one in cell]
        if text is None:  # the words are not known
            return Marking(0, tuple(Marked(*span, 0, ()) for span in spans)).stored()
        return mark(text, spans)[0]

    def counted(self, answer: str) -> list[str]:
        return SPANS.chosen(answer)

    def compared(self, answer: str) -> str:
        spans = sorted(read_marking(answer).spans)
        return "; ".join(f"{one.start}-{one.end} {one.label}" for one in spans) or "nothing marked"


def marked_spans(answer: object, text: object) -> list[dict[str, Any]] | None:
    """Give a stored answer's spans their words, which only ever come from the released text."""
    if not isinstance(answer, str):
        return None
    return [
        {
            "start": one.start,
            "end": one.end,
            "label": one.label,
            "text": text[one.start : one.end] if isinstance(text, str) else None,
        }
        for one in sorted(read_marking(answer).spans)
    ]


class WrittenColumn(LabelColumn):
    """A list of everybody's written answers."""

    parquet_type = json_type = pa.list_(pa.string())
    holds_one_label = numbers_labels = False
    agreement = {}
    gold_rule = "no answer wins: gold is the list of the written answers."
    card_note = (
        "The answers are in the annotators' own words. Each item has a list of them, in "
        "alphabetical order. They have no majority and no figure for agreement."
    )

    def parquet_cell(self, answer: str, labels: Sequence[str]) -> Any:
        return json.loads(answer)

    json_cell = parquet_cell

    def answer(self, cell: Any, names: Mapping[int, str], text: str | None) -> str | None:
        return WRITTEN.settle(cell)[0]

    def counted(self, answer: str) -> list[str]:
        return []

    def among_changes(self, answer: str) -> str:
        return counted(len(json.loads(answer)), "answer")  # one may have gone for privacy


GOLD_COLUMNS = {
    SINGLE.name: LabelColumn(),
    ORDINAL.name: LabelColumn(),
    MULTIPLE.name: LabelSetColumn(),
    SPANS.name: SpansColumn(),
    WRITTEN.name: WrittenColumn(),
}
