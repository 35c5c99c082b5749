"""A saved run's answers, and the items that it may have learnt from."""

import json
from collections.abc import Iterator

import pandas as pd

from tercet.core.annotators import LABELLED, OUTSIDE
from tercet.core.conditions import is_asked
from tercet.core.errors import InputError, listing
from tercet.core.scheme import Question, Scheme
from tercet.core.spans import Span, mark
from tercet.core.text import letters_key
from tercet.modeling.data.loading import read_data_set
from tercet.modeling.prediction import predict
from tercet.modeling.runs import Run
from tercet.study.records.models import Answer


def questions_of(run: Run, scheme: Scheme) -> dict[str, Question]:
    """Return the question behind each of the run's tasks that is one."""
    found = {task: one for task in run.tasks if isinstance(one := scheme.find(task), Question)}
    if not found:
        raise InputError(
            f"The run answers {listing(run.tasks)}, and the study asks "
            f"{listing(one.name for one in scheme.questions)}.",
            "Train a run on one of those, or add the task's name to the question's `columns`.",
            path=run.folder,
        )
    return found


def learnt_from(run: Run, items: pd.DataFrame) -> tuple[set[str], list[str]]:
    """Return the items that the run was trained or tuned on, with their groups, and any warning.

    Where its data cannot be read as it was, only its test items are known to be new to it.
    """
    tested = run.predictions[run.predictions["split"] == "test"]
    keys, seen = items["text"].map(letters_key), set()
    for number, about in enumerate(run.data):
        rows = _rows_as_trained(str(about["path"]), str(about["checksum"]), run, number == 0)
        if rows is None:
            unknown = items["id"][~keys.isin(set(map(letters_key, tested["text"])))]
            return set(unknown), [
                f"The run's data is no longer at {about['path']} as it was, so only the run's "
                "test items count for its verdict."
            ]
        leaked = (rows["split"] == "train") & ("overlap_kept" in about)
        seen |= set(map(letters_key, rows["text"][leaked | ~rows["id"].isin(tested["id"])]))
    return set(items["id"][items["group"].isin(items["group"][keys.isin(seen)])]), []


def _rows_as_trained(path: str, checksum: str, run: Run, is_target: bool) -> pd.DataFrame | None:
    try:
        data = read_data_set(
            path, scheme=None, text=None, context=run.context if is_target else (), tasks=(),
            group=None, blanks=(), encoding=None,
        )  # fmt: skip
    except InputError:
        return None
    # It may have been trained on another column than the one that is found here.
    same_texts = not is_target or run.predictions["text"].isin(data.rows["text"]).any()
    return data.rows if data.checksum == checksum and same_texts else None


def run_answers(
    run: Run, scheme: Scheme, items: pd.DataFrame, learnt: set[str]
) -> Iterator[Answer]:
    tasks = {one.name: task for task, one in questions_of(run, scheme).items()}
    asking = scheme.asking(tasks)
    rows = predict(run, items.filter(["text", "context"])).frame.to_dict("records")
    for item, text, row in zip(items["id"], items["text"], rows, strict=True):
        labels: dict[str, str | None] = {}
        for question in asking.questions:
            if is_asked(asking, question, labels):
                said = str(row[tasks[question.name]])
                if question.behaviour.marks_text:
                    spans = [Span(s["start"], s["end"], s["label"]) for s in json.loads(said)]
                    said = mark(text, spans)[0]
                label = labels[question.name] = question.canonical(said)
                status = OUTSIDE if label is None else LABELLED
                yield Answer(item, question.name, label, status, item in learnt)
