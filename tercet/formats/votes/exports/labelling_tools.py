"""The exports of Prodigy, doccano, Argilla and Potato."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from tercet.core.errors import counted, listing
from tercet.core.kinds import encode_choices
from tercet.core.submissions import ANSWERED, DRAFT, PREDICTION, SKIPPED
from tercet.core.text import label_key
from tercet.formats.tables import Table
from tercet.formats.tables.cells import cell_text
from tercet.formats.votes.exports.answers import (
    Submission,
    as_cell,
    as_exported,
    file_votes,
    json_cell,
    nothing_readable,
    records,
)
from tercet.formats.votes.file_votes import FileVotes, NoAnnotators, Request

# Prodigy names a session that nobody named after the time that its server started.
_UNNAMED_SESSION = re.compile(r"(.*-)?(\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d|default)|")
_PRODIGY_DECISIONS = {"accept": "yes", "reject": "no", "ignore": ""}


def read_prodigy(table: Table, request: Request) -> FileVotes | None:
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
    several = has_options and _prodigy_allows_several(frame)
    submissions = []
    for row, task in records(table):
        session = task.get("_annotator_id") or task.get("_session_id", "")
        who = request.columns.by or table.path.stem
        who = who if _UNNAMED_SESSION.fullmatch(session) else session
        with as_exported(table, row, "Prodigy"):
            decision = _PRODIGY_DECISIONS[label_key(task["answer"])]
            if has_options:
                chosen = _labels(json_cell(task["accept"]) or [])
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


def _prodigy_allows_several(frame: pd.DataFrame) -> bool:
    """Only where several options may be chosen is choosing none of them an answer."""
    said = "config" in frame and frame["config"].str.contains('"choice_style":"multiple"').any()
    return bool(said or frame["accept"].str.contains(r'["\d],\s*["\d]').any())


def _labels(chosen: Any) -> list[str]:
    if not isinstance(chosen, list) or any(isinstance(one, list | dict) for one in chosen):
        raise TypeError("not a list of labels")
    return [cell_text(one) for one in chosen]


def read_doccano(table: Table, request: Request) -> FileVotes | None:
    """Read one member's file. It has every item of the project, whether labelled or not."""
    frame, given = table.frame, request.columns
    label = next((name for name in ("cats", "label", "entities") if name in frame), None)
    if not label or "id" not in frame or given.annotator or given.annotators:
        return None
    listed = bool(frame[label].str.startswith("[").all())
    # Before version 1.7 the text was called "data", and there were no comments.
    if listed and not {"Comments", "data"} & set(frame):
        return None
    if not listed and list(frame) != ["id", "text", "label", "Comments"]:
        return None
    if frame["id"].duplicated().any():
        return None
    if listed and frame[label].str.match(r"\[\s*[\[{]").any():
        raise nothing_readable(table.path, "doccano", [label])
    if table.path.stem == "all" and not given.by:
        raise NoAnnotators(
            "This is doccano's export of a project whose members share one set of labels.",
            "It does not say who voted. Give --by NAME if the labels are one person's.",
            path=table.path,
        )
    who = given.by or table.path.stem
    submissions = []
    for row, cell in frame[label].items():
        with as_exported(table, row, "doccano"):
            chosen = _labels(json_cell(cell)) if listed else list(filter(None, cell.split("#")))
        submissions.append(Submission(row, who, {label: as_cell(chosen)}))
    return file_votes(
        table,
        request,
        "a doccano export",
        submissions,
        roles={"id": "id", "text": table.find("text", "data")},
        own_columns=[label],
        notes=[f"all by {who!r}", "an item with no label is not labelled yet"],
    )


_ARGILLA_STATUSES = {"submitted": ANSWERED, "": ANSWERED, "draft": DRAFT, "discarded": SKIPPED}
_ARGILLA_COLUMN = re.compile(r"(.+)(\.responses\.users|-suggestion-metadata)")


def read_argilla(table: Table, request: Request) -> FileVotes | None:
    """Read records with every user's responses: flattened, nested, or as version 1 wrote them."""
    nested = {"fields", "responses", "suggestions"} <= set(table.frame)
    asked = [match[1] for match in map(_ARGILLA_COLUMN.fullmatch, table.frame) if match]
    if not nested and not asked:
        return None
    submissions: list[Submission] = []
    fields, ratings, others = [], set(), {}
    for row, record in records(table):
        answers: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        with as_exported(table, row, "Argilla"):
            fields.append(dict(json_cell(record["fields"])) if nested else {})
            for question, response in _argilla_responses(record, asked):
                value, status = response["value"], response.get("status") or ""
                own = answers[cell_text(response["user_id"]), _ARGILLA_STATUSES[status]]
                if isinstance(value, list) and not any(isinstance(one, dict) for one in value):
                    own[question] = encode_choices(_labels(value))
                elif isinstance(value, list | dict):
                    others[question] = None
                else:
                    own[question] = cell_text(value)
                    ratings |= {question} if isinstance(value, int | float) else set()
        for (user, status), own in answers.items():
            labels = {question: cell for question, cell in own.items() if status == ANSWERED}
            submissions.append(Submission(row, user, labels, status))
    # Nothing marked is an empty list too, so one span anywhere settles what the question is.
    submissions = [
        replace(
            one, answers={name: one.answers[name] for name in one.answers if name not in others}
        )
        for one in submissions
    ]
    if others and not any(one.answers for one in submissions):
        raise nothing_readable(table.path, "Argilla", list(others))
    shown = pd.DataFrame(fields, index=table.frame.index, dtype=object).map(cell_text)
    table = replace(table, frame=table.frame.assign(**shown))
    own_column = re.compile(
        r".+[.-](responses|suggestion).*|fields|responses|suggestions|status|_.*"
    )
    votes = file_votes(
        table,
        request,
        "an Argilla export",
        submissions,
        roles={"id": "id" if "id" in table.frame else None},
        own_columns=[*asked, *filter(own_column.fullmatch, table.frame)],
        notes=[
            "drafts cannot be told from submitted responses here: export with flatten=True"
            if nested
            else "only submitted responses are votes",
            *([f"spans and rankings are passed over: {listing(others)}"] if others else []),
        ],
    )
    votes.kinds = dict.fromkeys(ratings, "ordinal")
    return votes


def _argilla_responses(
    record: Mapping[str, str], asked: list[str]
) -> Iterator[tuple[str, Mapping[str, Any]]]:
    by_question = {} if asked else json_cell(record["responses"]) or {}
    for question in asked:
        if f"{question}.responses" not in record:
            by_question[question] = json_cell(record[question])
            continue
        values, users, statuses = (
            json_cell(record.get(f"{question}.responses{part}", "")) or []
            for part in ("", ".users", ".status")
        )
        by_question[question] = [
            {"value": value, "user_id": user, "status": status}
            for value, user, status in zip(
                values, users, statuses or [""] * len(users), strict=True
            )
        ]
    return ((name, one) for name, responses in by_question.items() for one in responses or ())


# Consent forms, surveys, the qualifying test and attention checks sit among the items.
_POTATO_PAGE = r"\.html$|^prestudy|_testing"
# Under these keys the value is the answer. Under any other the key is, and the value is a shortcut.
_POTATO_VALUES = ("select-one", "slider", "text_box")
_POTATO_NO_LABELS = ("bad_text", "free_response", "_spans", "_room", "_room_id")
_POTATO_SCALE = re.compile(r"scale_(\d+)")


def read_potato(table: Table, request: Request) -> FileVotes | None:
    """Read annotated instances: one row for each user and item, keyed by question and label."""
    frame = table.frame
    item = table.find("instance_id", "id")
    columns = _potato_columns(table)
    if not item or not columns:
        return None
    pages = frame[item].str.contains(_POTATO_PAGE)
    table = replace(table, frame=frame[~pages])
    forms = {}
    for row, record in records(table):
        with as_exported(table, row, "Potato"):
            forms[row] = _potato_form(record, columns)
    if not any(forms.values()) and (spans := [name for name in frame if "span" in name]):
        raise nothing_readable(table.path, "Potato", spans)
    grids = _potato_grids(list(forms.values()))
    user = table.find("user", "user_id")
    # Each user's own file is in a folder of their name.
    in_folder = table.path.stem == "annotated_instances"
    owner = request.columns.by or (
        table.path.resolve().parent.name if in_folder else table.path.stem
    )
    submissions = []
    for row, record in records(table):
        answers = dict(_potato_answers(forms[row], grids))
        status = ANSWERED if any(answers.values()) or not forms[row] else SKIPPED
        if "human" not in (record.get("annotator_origin") or "human"):
            status = PREDICTION
        submissions.append(Submission(row, record[user] if user else owner, answers, status))
    votes = file_votes(
        table,
        request,
        "a Potato export",
        submissions,
        roles={"id": item, "text": table.find("displayed_text")},
        own_columns=[*columns, user or "", "behavioral_data"],
        notes=[f"{counted(int(pages.sum()), 'row')} of surveys and tests left out"][: pages.sum()],
    )
    votes.kinds = {
        question: "ordinal"
        for form in forms.values()
        for question, inputs in form.items()
        if any(map(_POTATO_SCALE.fullmatch, inputs))
    }
    return votes


def _potato_columns(table: Table) -> list[str]:
    """Return the columns of answers, or none if the table is not Potato's."""
    names = list(table.frame)
    if "label_annotations" in names:
        return ["label_annotations"]
    if {"instance_id", "user_id", "labels", "spans"} <= set(names):
        return ["labels"]
    # Version 2 writes "question.label" where version 1 writes "question:::label".
    dotted = [name for name in names[2:] if not name.startswith(("annotator_", "engine_"))]
    if names[:2] == ["instance_id", "user_id"] and all("." in name for name in dotted):
        return dotted
    return [name for name in names if ":::" in name]


def _potato_form(record: Mapping[str, str], columns: list[str]) -> dict[str, dict[str, str]]:
    """Return the inputs that were filled in, by question."""
    filled: list[tuple[str, str, str]] = []
    for column in columns:
        if column in ("label_annotations", "labels"):
            for question, inputs in (json_cell(record[column]) or {}).items():
                filled += [(question, key, cell_text(value)) for key, value in inputs.items()]
        else:
            question, _, key = column.partition(":::" if ":::" in column else ".")
            filled.append((question, key, record[column]))
    form: dict[str, dict[str, str]] = defaultdict(dict)
    for question, key, value in filled:
        unticked = (
            label_key(value) == "false" and key not in _POTATO_VALUES and label_key(key) != "false"
        )
        if value and not unticked and question != "span_annotation" and key != "_spans":
            form[question][key] = value
    return form


def _potato_grids(forms: list[dict[str, dict[str, str]]]) -> set[str]:
    """Find the questions that rate several things: a tick has one value, and a rating several."""
    values: dict[tuple[str, str], set[str]] = defaultdict(set)
    for form in forms:
        for question, inputs in form.items():
            keys = [key for key in inputs if key not in _POTATO_NO_LABELS]
            for key in keys if len(keys) > 1 else ():
                values[question, key].add(label_key(inputs[key]))
    return {question for (question, _), seen in values.items() if len(seen) > 1}


def _potato_answers(
    form: Mapping[str, Mapping[str, str]], grids: set[str]
) -> Iterator[tuple[str, str]]:
    for question, inputs in form.items():
        kept = {key: value for key, value in inputs.items() if key not in _POTATO_NO_LABELS}
        if question in grids:
            yield from ((f"{question} {key}", value) for key, value in kept.items())
        else:
            labels = [
                value if key in _POTATO_VALUES else _POTATO_SCALE.sub(r"\1", key)
                for key, value in kept.items()
            ]
            yield question, as_cell(labels)
