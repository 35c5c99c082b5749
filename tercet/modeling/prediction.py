"""Applies a saved run to new texts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.files import StrPath
from tercet.core.items import read_fields, write_fields
from tercet.core.text import label_key, name_key
from tercet.formats.labelled.columns import Task
from tercet.formats.labelled.files import read_texts_table
from tercet.formats.labelled.texts import Texts, find_text, texts_of
from tercet.formats.release.kinds import marked_spans
from tercet.formats.tables import Table, reading_as
from tercet.modeling.corpus import given_column
from tercet.modeling.ensemble import EnsemblePredictor
from tercet.modeling.interface import Job
from tercet.modeling.methods import find_method
from tercet.modeling.runs import Run, load_run


@dataclass(frozen=True)
class Predictions:
    """What a saved run says of some texts.

    Attributes:
        frame: one row per input row, with ``id``, ``text`` and any ``context``, then for each task
            its label and a column ``p_<task>_<label>`` for each probability. A blank text has no
            prediction. Where the input has an ``id`` of its own, that is kept, and Tercet's is
            ``item``. Spans are a JSON list, and their probability is that of the likeliest word.
    """

    frame: pd.DataFrame
    warnings: list[str]


def predict(
    run: StrPath | Run,
    items: StrPath | pd.DataFrame,
    *,
    text: str | None = None,
    context: Sequence[str] = (),
    trust_remote_code: bool = False,
    encoding: str | None = None,
    blanks: Sequence[str] = (),
) -> Predictions:
    """Predict every task of a saved run.

    Args:
        run: the run's folder, or what `train` returned when it was given `out`.
        items: a frame, a table file, or a ``.txt`` file with one text a line.
        text: the text column, where it cannot be detected.
        context: the columns that the text is judged with. A run that was trained with context
            needs the same, and finds columns of those names by itself.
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
        table = read_texts_table(items, text, None)
    context = context or [name for name in run.context if table.find(name)]
    read = texts_of(table, find_text(table, text, context), context, blanks)
    rows = _rows(read, run, [run.given[name] for name in settings.given_columns])
    filled = rows[rows["text"].str.strip() != ""]
    if filled.empty:
        raise table.error("There is no text to predict for.", "Check the file and --text.")
    job = Job(run.method, settings, run.seed, run.folder, None, trust_remote_code, run.revision)
    load = EnsemblePredictor if settings.ensemble > 1 else method.load
    answers = dict(load(job, run.tasks).predict(filled))
    for name, calibration in run.calibration.items():
        answers[name] = calibration.apply(run.tasks[name], answers[name])
    columns = [_with_own_ids(read).reset_index(drop=True)]
    for name, task in run.tasks.items():
        names = [f"p_{name}_{label}" for label in task.labels]
        shares = pd.DataFrame(answers[name].probabilities, filled.index, names)
        said = answers[name].stored(task)
        if task.behaviour.marks_text:
            spans = map(marked_spans, said, filled["text"])
            said = [json.dumps(one, ensure_ascii=False) for one in spans]
        shares.insert(0, name, said)
        columns.append(shares)
    if "context" in read.rows and not run.context:
        job.warnings.append("This run was trained without context, and so does not read it.")
    if blank := len(rows) - len(filled):
        job.warnings.append(f"Found no text in {counted(blank, 'row')}.")
    return Predictions(pd.concat(columns, axis=1), list(dict.fromkeys(job.warnings)))


def _with_own_ids(read: Texts) -> pd.DataFrame:
    """Keep the file's ids, by which its owner joins the predictions to it."""
    own = read.table.find("id")
    if own is None or own == read.text_column or read.table.frame[own].equals(read.rows["id"]):
        return read.rows
    ids = read.table.frame[own].rename("id")
    return pd.concat([ids, read.rows.rename(columns={"id": "item"})], axis=1)


def _rows(read: Texts, run: Run, given: Sequence[Task]) -> pd.DataFrame:
    texts = read.rows["text"]
    columns = {given_column(task.name): _given_labels(read.table, task, texts) for task in given}
    rows = pd.DataFrame({"text": texts, **columns})
    if run.context:
        rows["context"] = _as_trained(read, run.context)
    return rows.reset_index(drop=True)


def _as_trained(read: Texts, names: Sequence[str]) -> list[str]:
    """Return each row's context with the names and the order that the model learnt."""
    contexts = list(map(read_fields, read.rows.get("context", ())))
    found = {name_key(name): name for one in contexts for name in one}
    wanted, columns = set(map(name_key, names)), set(map(name_key, read.context_columns))
    # In Tercet's own column, a field that no item has is absent, as a blank cell is elsewhere.
    complete = wanted <= columns or not columns & found.keys()
    if not found or not complete or found.keys() - wanted:
        raise read.table.error(
            f"This run was trained with the context {listing(names)}, and the texts here have "
            f"{listing(found.values()) or 'none'}.",
            "Give the file columns of those names, or use a run that was trained with "
            "--no-context.",
        )
    by_key = ({name_key(name): text for name, text in one.items()} for one in contexts)
    return [write_fields({name: one.get(name_key(name), "") for name in names}) for one in by_key]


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
