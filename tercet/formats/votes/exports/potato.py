"""Potato's annotated instances, as its versions 1 and 2 write them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tercet.core.errors import counted, listing
from tercet.core.submissions import ANSWERED, PREDICTION, SKIPPED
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
from tercet.formats.votes.file_votes import FileVotes, Request

# Consent forms, surveys, the qualifying test and attention checks sit among the items.
_PAGE = r"\.html$|^prestudy|_testing"
# Under these keys the value is the answer. Under any other the key is, and the value is a shortcut.
_VALUES = ("select-one", "slider", "number", "text_box")
_NO_LABELS = ("bad_text", "free_response", "_spans", "_room", "_room_id")
_SCALE = re.compile(r"scale_(\d+)")


def read(table: Table, request: Request) -> FileVotes | None:
    """Read annotated instances: one row for each user and item, keyed by question and label."""
    frame = table.frame
    item = table.find("instance_id", "id")
    columns = _columns(table)
    if not item or not columns:
        return None
    pages = frame[item].str.contains(_PAGE)
    table = replace(table, frame=frame[~pages])
    forms = {}
    for row, record in records(table):
        with as_exported(table, row, "Potato"):
            forms[row] = _form(record, columns)
    if not any(forms.values()) and (spans := [name for name in frame if "span" in name]):
        raise nothing_readable(table.path, "Potato", spans)
    grids = _grids(list(forms.values()))
    user = table.find("user", "user_id")
    # Each user's own file is in a folder of their name.
    in_folder = table.path.stem == "annotated_instances"
    owner = request.columns.by or (
        table.path.resolve().parent.name if in_folder else table.path.stem
    )
    submissions = []
    for row, record in records(table):
        answers = dict(_answers(forms[row], grids))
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
        if any(map(_SCALE.fullmatch, inputs))
    }
    return votes


def _columns(table: Table) -> list[str]:
    """Return the columns of answers, or none if the table is not Potato's."""
    names = list(table.frame)
    if "label_annotations" in names:
        return ["label_annotations"]
    if {"instance_id", "user_id", "labels", "spans"} <= set(names):
        return ["labels"]
    # Version 2 writes "question.label" where version 1 writes "question:::label".
    dotted = [name for name in names[2:] if not name.startswith(("annotator_", "engine_"))]
    resolved = [name for name in dotted if any(one.startswith(f"{name}.") for one in dotted)]
    if names[:2] == ["instance_id", "user_id"] and all("." in n or n in resolved for n in dotted):
        if resolved:
            raise table.error(
                f"Potato stored several answers to the single choice {listing(resolved)}.",
                "Run `potato repair-annotations`, and export again.",
            )
        return dotted
    return [name for name in names if ":::" in name]


def _form(record: Mapping[str, str], columns: list[str]) -> dict[str, dict[str, str]]:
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
        unticked = label_key(value) == "false" and key not in _VALUES and label_key(key) != "false"
        if value and not unticked and question != "span_annotation" and key != "_spans":
            form[question][key] = value
    return form


def _grids(forms: list[dict[str, dict[str, str]]]) -> set[str]:
    """Find the questions with boxes to rate or fill in. Unlike a tick's, their values vary."""
    values: dict[tuple[str, str], set[str]] = defaultdict(set)
    for form in forms:
        for question, inputs in form.items():
            for key in inputs.keys() - {*_NO_LABELS, *_VALUES}:
                values[question, key].add(label_key(inputs[key]))
    return {question for (question, _), seen in values.items() if len(seen) > 1}


def _answers(form: Mapping[str, Mapping[str, str]], grids: set[str]) -> Iterator[tuple[str, str]]:
    for question, inputs in form.items():
        kept = {key: value for key, value in inputs.items() if key not in _NO_LABELS}
        if question in grids:
            yield from ((f"{question} {key}", value) for key, value in kept.items())
        else:
            labels = [
                value if key in _VALUES else _SCALE.sub(r"\1", key) for key, value in kept.items()
            ]
            yield question, as_cell(labels)
