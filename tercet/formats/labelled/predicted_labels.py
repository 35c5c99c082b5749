"""Reads what a file of predictions says for one task: labels, their numbers, or probabilities."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from tercet.core.annotators import NO_ANSWER
from tercet.core.errors import listing
from tercet.core.scheme import NOT_APPLICABLE
from tercet.core.spans import Span, fault_of, mark
from tercet.core.text import label_key
from tercet.formats.labelled.columns import Task
from tercet.formats.tables import Table

WrittenAs = Literal["names", "numbers"]
Speller = Callable[[str], str | None]

_NO_AND_YES = (("no", "yes"), ("false", "true"), ("0", "1"))
_ROUNDING = 0.01  # of each probability


@dataclass(frozen=True)
class TaskReader:
    """Reads one task's predictions.

    Attributes:
        names: what a file may call the task.
        aliases: the scheme's other spellings of each label.
        numbered: the labels in the order of their numbers, where the data gives them numbers.
        written_as: settles whether a ``1`` is a label or a label's number.
        alone: no other task is scored, so a column need not name this one.
    """

    table: Table
    task: Task
    names: Sequence[str]
    aliases: dict[str, tuple[str, ...]]
    numbered: Sequence[str]
    written_as: WrittenAs | None
    alone: bool

    def probability_columns(self) -> dict[str, str]:
        """Map each column such as ``p_bias_yes`` to its label."""
        task = "|".join(map(re.escape, self.names))
        start = "(?:p|prob|proba|probability)[_ .]"
        patterns = [f"{start}(?:{task})[_ .](.+)", *[f"{start}(.+)", "(.+)"] * self.alone]
        for place, pattern in enumerate(patterns):
            matches = (re.fullmatch(pattern, column, re.IGNORECASE) for column in self.table.frame)
            endings = {match[0]: match[1] for match in matches if match}
            for spell in self._spellers():
                found = {c: label for c, ending in endings.items() if (label := spell(ending))}
                whole = sorted(found.values()) == sorted(self.task.labels)
                if whole or (len(found) == 1 and self._is_binary and place < 2):
                    return found
        return {}

    def probabilities(self, columns: dict[str, str], rows: pd.Index) -> pd.DataFrame:
        """Return a column for each label, without the rows that are blank."""
        cells = self.table.frame.loc[rows, list(columns)]
        return self._checked(cells[(cells != "").any(axis=1)].rename(columns=columns))

    def likeliest(self, shares: pd.DataFrame) -> "pd.Series[str]":
        """The first label wins a tie. In a set, each label over one half holds."""
        if not self.task.behaviour.is_set:
            return shares.idxmax(axis="columns").astype(object)
        labels = np.array(self.task.labels, dtype=object)
        chosen = [self.task.behaviour.store(list(labels[row])) for row in shares.to_numpy() > 0.5]
        return pd.Series(chosen, shares.index, dtype=object)

    def read(self, column: str, texts: "pd.Series[str]") -> tuple[pd.Series, pd.DataFrame | None]:
        """Return the stored answers in the rows of `texts`, and any probabilities behind them."""
        if column in self.table.numbered and self.written_as != "names":  # the file names them
            return replace(self, written_as="names").read(column, texts)
        cells = self.table.frame.loc[texts.index, column].str.strip()
        # A model that rules the question out has given no label for an item that has one.
        cells = cells[cells != ""].replace(NOT_APPLICABLE, NO_ANSWER)
        given = cells[cells != NO_ANSWER]
        if self.task.behaviour.marks_text:
            spans = [self._spans(cell, texts[row], row) for row, cell in cells.to_dict().items()]
            return pd.Series(spans, cells.index, dtype=object), None
        distinct = given.unique()
        readings = [
            {cell: self.task.behaviour.parse(cell, spell) for cell in distinct}
            for spell in self._spellers()
        ]
        whole = [one for one in readings if None not in one.values()]
        if len(whole) > 1 and whole[0] != whole[-1] and not self.probability_columns():
            cell = next(cell for cell in distinct if whole[0][cell] != whole[-1][cell])
            raise self.table.error(
                f"In {column!r}, {cell} could be the label {whole[0][cell]!r}, or the number that "
                f"the data gives to {whole[-1][cell]!r}.",
                "Add --written-as names, or --written-as numbers.",
            )
        if whole:
            return cells.map(whole[0] | {NO_ANSWER: NO_ANSWER}).astype(object), None
        if (shares := self._as_probabilities(cells)) is not None:
            return self.likeliest(shares), shares
        closest = min(readings, key=lambda one: list(one.values()).count(None))
        unknown = [cell for cell, label in closest.items() if label is None]
        raise self.table.error(
            f"{column!r} has {listing(unknown, 4)}; the labels are {listing(self.task.labels)}.",
            f"Write one of those. Where the model gave none, write {NO_ANSWER}, which counts "
            "against it.",
            int(cells.isin(unknown).idxmax()),
        )

    @property
    def _is_binary(self) -> bool:
        return len(self.task.labels) == 2 and not self.task.behaviour.is_set

    def _spellers(self) -> list[Speller]:
        """Return the ways to read a label: by its name, and by its number."""
        labels = self.task.labels
        names = {label_key(one): x for x in labels for one in (x, *self.aliases.get(x, ()))}
        for pair in (p for p in _NO_AND_YES if self._is_binary and names.keys() >= set(p)):
            same = (zip(other, map(names.__getitem__, pair), strict=True) for other in _NO_AND_YES)
            names = {word: label for pairs in same for word, label in pairs} | names
        numbers = {
            f"{prefix}{number}": label
            for number, label in enumerate(self.numbered)
            for prefix in ("", "label_")  # as a transformers pipeline writes them
            if label in labels
        }
        ways = {"names": names, "numbers": numbers}
        chosen = [ways[self.written_as]] if self.written_as else ways.values()
        return [_speller(way) for way in chosen]

    def _as_probabilities(self, cells: "pd.Series[str]") -> pd.DataFrame | None:
        """Read a list in the order of the labels' numbers, or the probability of the label 1."""
        order = list(self.numbered or self.task.labels)
        try:
            values = np.array([json.loads(cell) for cell in cells], dtype=float)
        except (ValueError, TypeError, RecursionError):
            return None
        if not (values % 1).any() and (values.ndim == 1 or self.task.behaviour.is_set):
            return None  # whole numbers are labels
        if values.shape[1:] == (len(order),):
            return self._checked(pd.DataFrame(values, cells.index, order))
        ones = {label for spell in self._spellers() if (label := spell("1"))}
        if values.ndim == 1 and self._is_binary and len(ones) == 1:
            return self._checked(pd.DataFrame({ones.pop(): values}, cells.index))
        return None

    def _checked(self, cells: pd.DataFrame) -> pd.DataFrame:
        shares = cells.replace(",", ".", regex=True).apply(pd.to_numeric, errors="coerce")
        shares = shares.astype(float)
        if shares.shape[1] == 1:
            other = next(label for label in self.task.labels if label not in shares)
            shares[other] = 1 - shares.iloc[:, 0]
        shares = shares[list(self.task.labels)]
        wrong = ~((shares >= 0) & (shares <= 1)).all(axis=1)
        if not self.task.behaviour.is_set:
            wrong |= (shares.sum(axis=1) - 1).abs() > _ROUNDING * shares.shape[1]
        if wrong.any():
            row = int(wrong.idxmax())
            raise self.table.error(
                f"These are no probabilities for {self.task.name!r}: {listing(cells.loc[row])}.",
                "Give numbers from 0 to 1, which add up to 1 where an item has one label. Pass "
                "logits through a softmax first, or write the labels.",
                row,
            )
        return shares

    def _spans(self, cell: str, text: str, row: int) -> str:
        spell, labels = self._spellers()[0], self.task.labels
        try:
            held = [] if cell == NO_ANSWER else json.loads(cell)
            spans = [
                Span(one["start"], one["end"], spell(one.get("label", labels[0])) or "")
                for one in (held["spans"] if isinstance(held, dict) else held)
            ]
            faults = [fault_of(one, text) or ("" if one.label else "unknown") for one in spans]
            answer = mark(text, spans)[0]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            faults = ["unreadable"]
        if fault := next(filter(None, faults), None):
            raise self.table.error(
                f"A span of {self.task.name!r} is {fault}: {cell[:80]!r}.",
                f'Write a JSON list such as [{{"start": 0, "end": 5, "label": "{labels[0]}"}}], '
                "with offsets in characters of the item's text, or [] for none.",
                row,
            )
        return answer


def _speller(labels: dict[str, str]) -> Speller:
    return lambda cell: labels.get(label_key(cell))
