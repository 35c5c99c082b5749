"""Applies a saved run to new texts."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.files import StrPath
from tercet.core.text import item_id, label_key
from tercet.formats.labelled.columns import Task
from tercet.formats.tables import Table, read_table, read_text, reading_as
from tercet.modeling.corpus import given_column, to_labels
from tercet.modeling.interface import Job
from tercet.modeling.methods import find_method
from tercet.modeling.runs import Run, load_run


@dataclass(frozen=True)
class Predictions:
    """What a saved run says of some texts.

    Attributes:
        frame: one row per input row, with ``id`` and ``text``, then for each task its label and
            a column ``p_<task>_<label>`` for each probability. A blank text has no prediction.
    """

    frame: pd.DataFrame
    warnings: list[str]


def predict(
    run: StrPath | Run,
    items: StrPath | pd.DataFrame,
    *,
    text: str | None = None,
    trust_remote_code: bool = False,
    encoding: str | None = None,
    blanks: Sequence[str] = (),
) -> Predictions:
    """Predict every task of a saved run.

    Args:
        run: the run's folder, or what `train` returned when it was given `out`.
        items: a frame, a table file, or a ``.txt`` file with one text a line.
        text: the text column, where it cannot be detected.
        trust_remote_code: run code that comes with the pretrained model. It must be said again
            here: a saved run cannot grant it.
        encoding: that of text files which are not UTF-8 or UTF-16, such as ``cp1252``.
        blanks: values that mean an empty cell, such as ``NA``.
    """
    run = run if isinstance(run, Run) else load_run(run)
    if run.folds:
        raise InputError(
            "A cross-validation has no one model.", "Train again without --folds.", path=run.folder
        )
    if run.folder is None or not (run.folder / "model").is_dir():
        raise InputError(
            "This run has no saved model.",
            "Train it with `out`, or set keep_models = true in its experiment file.",
            path=run.folder,
        )
    method = find_method(run.method)
    settings = method.check_settings(run.settings)
    with reading_as(encoding, blanks):
        table = _table(items, text)
    rows = _rows(table, text, [run.given[name] for name in settings.given_columns])
    filled = rows[rows["text"].str.strip() != ""]
    if filled.empty:
        raise table.error("There is no text to predict for.", "Check the file and --text.")
    job = Job(run.method, settings, run.seed, run.folder, None, trust_remote_code, run.revision)
    try:
        predictor = method.implementation().load(job, run.tasks)
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            "The saved model is damaged.", "Delete the folder and train again.", path=run.folder
        ) from error
    answers = predictor.predict(filled)
    columns = [rows[["id", "text"]]]
    for name, task in run.tasks.items():
        names = [f"p_{name}_{label}" for label in task.labels]
        shares = pd.DataFrame(answers[name].probabilities, filled.index, names)
        shares.insert(0, name, to_labels(task, answers[name].marks))
        columns.append(shares)
    if blank := len(rows) - len(filled):
        job.warnings.append(f"Found no text in {counted(blank, 'row')}.")
    return Predictions(pd.concat(columns, axis=1), list(dict.fromkeys(job.warnings)))


def _table(items: StrPath | pd.DataFrame, text: str | None) -> Table:
    if isinstance(items, pd.DataFrame):
        cells = items.astype(object).where(items.notna(), "").astype(str).rename(columns=str)
        return Table(cells.set_axis(range(1, len(cells) + 1)), Path("the frame"), unit="row")
    if Path(items).suffix.lower() == ".txt" and text is None:
        lines = [line for line in read_text(items).splitlines() if line.strip()]
        return Table(pd.DataFrame({"text": lines}, dtype=str), Path(items))
    return read_table(items)


def _rows(table: Table, text: str | None, given: Sequence[Task]) -> pd.DataFrame:
    texts = table.frame[table.text_column(text)]
    columns = {given_column(task.name): _given_labels(table, task, texts) for task in given}
    return pd.DataFrame({"id": texts.map(item_id), "text": texts, **columns}).reset_index(drop=True)


def _given_labels(table: Table, task: Task, texts: "pd.Series[str]") -> "pd.Series[str]":
    """Spell a column as the prompt's examples are spelt. A label's position stands for it too."""
    cells = table.frame[table.column(task.name)]
    spellings = {str(number): label for number, label in enumerate(task.labels)}
    labels = cells.map(label_key).map(spellings | {label_key(one): one for one in task.labels})
    if (unknown := labels.isna() & (texts.str.strip() != "")).any():
        raise table.error(
            f"This run is shown {task.name!r}, which is {cells[unknown].iloc[0]!r} here.",
            f"Give one of {listing(task.labels)} in every row.",
            row=int(unknown.idxmax()),
        )
    return labels
