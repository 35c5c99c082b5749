"""What ``prodigy db-out`` writes."""

import re

import pandas as pd

from tercet.core.kinds import encode_choices
from tercet.core.submissions import ANSWERED, SKIPPED
from tercet.core.text import label_key
from tercet.formats.tables import Table
from tercet.formats.votes.exports.answers import (
    Submission,
    as_cell,
    as_exported,
    file_votes,
    json_cell,
    labels_in,
    nothing_readable,
    records,
)
from tercet.formats.votes.file_votes import FileVotes, Request

# Prodigy names a session that nobody named after the time that its server started.
_UNNAMED_SESSION = re.compile(r"(.*-)?(\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d|default)|")
_DECISIONS = {"accept": "yes", "reject": "no", "ignore": ""}


def read(table: Table, request: Request) -> FileVotes | None:
    """Read ``prodigy db-out``: one row for each task that one session decided on."""
    frame = table.frame
    if "answer" not in frame or not {"_input_hash", "_task_hash"} & set(frame):
        return None
    if "versions" in frame:
        raise table.error(
            "This is a Prodigy review. Its answers are the reviewer's, and no first-pass votes.",
            "Export the data set that was reviewed.",
        )
    has_options = "accept" in frame
    if not has_options and "label" not in frame:
        raise nothing_readable(
            table.path, "Prodigy", [table.find("spans", "user_input") or "answer"]
        )
    question = "accept" if "accept" in request.columns.labels else "label"
    several = has_options and _allows_several(frame)
    submissions = []
    for row, task in records(table):
        session = task.get("_annotator_id") or task.get("_session_id", "")
        who = request.columns.by or table.path.stem
        who = who if _UNNAMED_SESSION.fullmatch(session) else session
        with as_exported(table, row, "Prodigy"):
            decision = _DECISIONS[label_key(task["answer"])]
            if has_options:
                chosen = labels_in(json_cell(task["accept"]) or [])
                answer = encode_choices(chosen) if several else as_cell(chosen)
                answers = {question: answer} if decision == "yes" else {}
            else:
                answers = {task["label"] or question: decision} if decision else {}
        submissions.append(Submission(row, who, answers, ANSWERED if answers else SKIPPED))
    rule = (
        "a task that was rejected or ignored is no vote"
        if has_options
        else "each label is a question: accept is yes, reject is no, and ignore is no vote"
    )
    own = ("answer", "accept", "label", "options", "config")
    votes = file_votes(
        table,
        request,
        "a Prodigy export",
        submissions,
        roles={
            "id": "_input_hash" if "_input_hash" in frame else None,
            "submitted_at": "_timestamp" if "_timestamp" in frame else None,
        },
        own_columns=[name for name in frame if name.startswith("_") or name in own],
        notes=[rule],
    )
    votes.one_answer_a_row = not has_options and frame["label"].nunique() > 1
    return votes


def _allows_several(frame: pd.DataFrame) -> bool:
    """Only where several options may be chosen is choosing none of them an answer."""
    said = "config" in frame and frame["config"].str.contains('"choice_style":"multiple"').any()
    return bool(said or frame["accept"].str.contains(r'["\d],\s*["\d]').any())
