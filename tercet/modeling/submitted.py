"""Finds the probabilities behind predictions that are being scored, for each row of a part.

A tied item has no gold and needs no label, but it is scored against its votes.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from tercet.core.errors import InputError
from tercet.formats.labelled.predictions import PredictionsFile
from tercet.formats.tables import TableSource
from tercet.modeling.assessment import as_answer
from tercet.modeling.corpus import Corpus, to_marks
from tercet.modeling.interface import Answer
from tercet.modeling.runs import load_run


def run_answer(
    source: TableSource, checksum: str, part: Corpus, name: str, said: pd.Series
) -> Answer | None:
    """Return what a saved run answered, if that was on these very rows."""
    if isinstance(source, pd.DataFrame) or not Path(source).is_dir():
        return None
    run, task = load_run(source), part.tasks[name]
    if run.answers is None or run.data_checksum != checksum:
        return None
    rows = run.answers[run.answers["task"] == name]
    rows = rows[rows["part"] == part.rows["split"].iloc[0]]
    if len(rows) != len(part) or run.task(name) != task:
        return None
    answer = as_answer(task, rows)
    answer = run.calibration[name].apply(task, answer) if name in run.calibration else answer
    return answer if (answer.marks[part.known(name)] == to_marks(task, said)).all() else None


def file_answer(file: PredictionsFile, part: Corpus, name: str, said: pd.Series) -> Answer | None:
    """`said` holds the labels that were scored, for the rows that have gold."""
    task, known = part.tasks[name], part.known(name)
    wanted = known | part.voted(name)
    try:
        _, shares = file.answers(task, pd.Series("", part.rows["place"][wanted])) or (None, None)
    except InputError:
        return None
    if shares is None:
        return None
    probabilities = np.zeros((len(part), len(task.labels)))
    probabilities[wanted] = shares[list(task.labels)].to_numpy()
    marks = Answer.likeliest(task, probabilities).marks.copy()
    marks[known] = to_marks(task, said)
    return Answer(probabilities, marks)
