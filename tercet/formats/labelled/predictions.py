"""Reads a file of predictions: which column answers a task, and what it says of each item."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.formats.labelled import Labelled
from tercet.formats.labelled import predicted_items as matching
from tercet.formats.labelled.columns import Task
from tercet.formats.labelled.predicted_labels import TaskReader, WrittenAs
from tercet.formats.release.layout import RUN_PREDICTIONS
from tercet.formats.tables import Table, TableSource, read_table

_PREDICTED = ("pred", "preds", "predicted", "prediction", "predictions")
_OF_ANY_TASK = (*_PREDICTED, "y_pred", "pred_label", "predicted_label")
_PROBABILITY = ("prob", "probs", "proba", "probability", "probabilities")


@dataclass(frozen=True)
class PredictionsFile:
    """Predictions for a data set.

    Attributes:
        items: every row of the data set, as `find_join` takes them.
        column: the one that the user named.
        alone: only one task is scored, so a column need not name it.
    """

    table: Table
    data: Labelled
    items: pd.DataFrame
    join: matching.Join
    column: str | None = None
    written_as: WrittenAs | None = None
    alone: bool = False

    def answers(
        self, task: Task, gold: "pd.Series[str]"
    ) -> tuple[pd.Series, pd.DataFrame | None] | None:
        """Return the stored answer for each item of `gold`, and any probabilities.

        Returns:
            None if the file has no predictions for the task.
        """
        reader, items = self._reader(task), self.items.loc[gold.index]
        keys = self.join.of_items[gold.index]
        texts = self.join.of_rows.map(dict(zip(keys, items["text"], strict=True))).dropna()

        def placed(answers: pd.DataFrame) -> pd.DataFrame:
            matching.refuse_missing(self.table, self.join, items, answers.index, task.name)
            return matching.by_item(self.table, self.join, gold.index, answers)

        def read(column: str) -> tuple[pd.Series, pd.DataFrame | None]:
            said, own = reader.read(column, texts)
            return placed(said.to_frame()).iloc[:, 0], shares if own is None else placed(own)

        by_label = {} if self.column or task.behaviour.marks_text else reader.probability_columns()
        shares = reader.probabilities(by_label, texts.index) if by_label else None
        shares = None if shares is None else placed(shares)
        if column := self._column_of_predictions(task):
            return read(column)
        plain = self.table.find(*self._names(task), *["label"] * self.alone)
        if plain and not any(map(self._marked, self.data.tasks.values())) and not self._unnamed:
            said = read(plain)
            # Beside probabilities, a column that is all right is a copy of the gold labels.
            if task.behaviour.marks_text or (said[0] != gold).any() or not self._has_probabilities:
                return said
        if shares is not None:
            return reader.likeliest(shares), shares
        listed = self.table.find(*self._joined(task, _PROBABILITY), *_PROBABILITY * self.alone)
        return read(listed) if listed else None

    def _column_of_predictions(self, task: Task) -> str | None:
        """Where any column is called a prediction, those with a task's bare name hold gold."""
        if self.column:
            return self.table.column(self.column)
        found = self._marked(task) or self._unnamed * self.alone
        if len(found) > 1:
            cause = f"The predictions for {task.name!r} could be in {listing(found)}."
            raise self.table.error(cause, f"Add --task {task.name} --column COL.")
        return next(iter(found), None)

    def _names(self, task: Task) -> list[str]:
        target = self.data.scheme and self.data.scheme.find(task.name)
        return [task.name, *(target.columns if target else ())]

    def _joined(self, task: Task, words: tuple[str, ...]) -> list[str]:
        pairs = ((name, word) for name in self._names(task) for word in words)
        return [one for name, word in pairs for one in (f"{name}_{word}", f"{word}_{name}")]

    def _marked(self, task: Task) -> list[str]:
        return sorted(filter(None, set(map(self.table.find, self._joined(task, _PREDICTED)))))

    @property
    def _unnamed(self) -> list[str]:
        return sorted(filter(None, set(map(self.table.find, _OF_ANY_TASK))))

    @property
    def _has_probabilities(self) -> bool:
        return any(
            self._reader(task).probability_columns()
            or self.table.find(*self._joined(task, _PROBABILITY), *_PROBABILITY)
            for task in self.data.tasks.values()
        )

    def _reader(self, task: Task) -> TaskReader:
        target = self.data.scheme and self.data.scheme.find(task.name)
        in_files = self.data.numbered.get(task.name, ())
        numbered = target.labels if target and self.data.is_release else in_files
        return TaskReader(
            self.table,
            task,
            self._names(task),
            target.aliases if target else {},
            numbered or (task.labels if self.written_as == "numbers" else ()),
            self.written_as,
            self.alone,
        )


def open_predictions(
    source: TableSource, data: Labelled, items: pd.DataFrame, scored: pd.Index, text: str | None
) -> PredictionsFile:
    """Read a table, a frame or a saved run, and match its rows to the `scored` of the `items`."""
    if not isinstance(source, pd.DataFrame) and Path(source).is_dir():
        source = Path(source) / RUN_PREDICTIONS
        if not source.is_file():
            mend = "Name a table of predictions, or the folder of a run. The data comes first."
            raise InputError("This folder holds no predictions.", mend, path=source.parent)
    table = read_table(source)
    wide = matching.one_row_an_item(table)
    join = matching.find_join(wide, items, scored, text if text and wide.find(text) else None)
    return PredictionsFile(wide, data, items, join, written_as=None if wide is table else "names")
