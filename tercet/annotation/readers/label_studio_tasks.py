"""What one Label Studio task holds, in a full export, a snapshot or a reply of the API."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tercet.core.submissions import ANSWERED, DRAFT, EMPTY, OVERWRITTEN, PREDICTION, SKIPPED
from tercet.core.tables.cells import cell_text

TAXONOMY_STEP = " > "

# "Ana Lee ana@example.org, 3"
_CREATED_BY = re.compile(r"(\S+@\S+), (\d+)$")


@dataclass(frozen=True)
class Entry:
    """An annotation, a draft or a prediction.

    Attributes:
        user: the user's number on that server, or a prediction's model. Blank if unknown.
        email: the user's address, where the export has it.
        status: one of the statuses in `tercet.core.submissions`.
        answers: the chosen values of each Choices, Taxonomy and Rating control, as exported.
        ratings: those of the controls that are Ratings.
        comment: what was typed in a TextArea named ``comment``.
        source_id: the annotation's id, or ``draft-7`` or ``prediction-7``.
        submitted_at: when it was last changed, in ISO form. Blank if unknown.
        passed_over: the names of controls of other types.
    """

    user: str
    email: str
    status: str
    source_id: str
    answers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    ratings: tuple[str, ...] = ()
    comment: str = ""
    submitted_at: str = ""
    seconds: float | None = None
    passed_over: tuple[str, ...] = ()


def task_entries(task: Mapping[str, Any]) -> list[Entry]:
    """Return a task's annotations, drafts and predictions. Only answered entries hold votes."""
    annotations = task.get("annotations") or task.get("completions") or ()
    entries = [_entry(annotation, ANSWERED) for annotation in annotations]
    for key, status in (("drafts", DRAFT), ("predictions", PREDICTION)):
        # An export that is not expanded gives only their ids.
        records = [one if isinstance(one, Mapping) else {"id": one} for one in task.get(key) or ()]
        entries += [_entry(record, status) for record in records]
    return entries


def chosen_values(value: Mapping[str, Any]) -> tuple[str, ...] | None:
    """Return what a Choices, Taxonomy or Rating result holds, or None for another control."""
    if "start" in value or "x" in value:
        return None  # it is about a region, not the whole item
    if "rating" in value:
        return (cell_text(value["rating"]),) if value["rating"] else ()
    if "choices" not in value and "taxonomy" not in value:
        return None
    chosen = value.get("choices") or value.get("taxonomy") or []
    paths = [one if isinstance(one, list) else [one] for one in _as_list(chosen)]
    return tuple(filter(None, (TAXONOMY_STEP.join(map(cell_text, path)) for path in paths)))


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _entry(record: Mapping[str, Any], status: str) -> Entry:
    answers: dict[str, tuple[str, ...]] = {}
    ratings: list[str] = []
    passed_over: list[str] = []
    comments: list[str] = []
    for result in record["result"] or () if status == ANSWERED else record.get("result") or ():
        name, value = (
            cell_text(result.get("from_name") or result["type"]),
            result.get("value") or {},
        )
        chosen = chosen_values(value)
        if chosen is None and name == "comment" and "text" in value:
            comments += map(cell_text, _as_list(value["text"]))
        elif chosen is None:
            passed_over.append(name)
        elif chosen:
            answers[name] = tuple(dict.fromkeys(answers.get(name, ()) + chosen))
            ratings += [name] if "rating" in value else []
    user, email = _author(record)
    source_id = cell_text(record.get("id"))
    if status != ANSWERED:
        source_id = f"{status}-{source_id}"
    elif _is_true(record.get("was_cancelled") or record.get("skipped")):
        status = SKIPPED
    elif user and _number(record.get("updated_by")) not in ("", user):
        status = OVERWRITTEN
    elif not answers:
        status = EMPTY
    if status == PREDICTION:
        user = cell_text(record.get("model_version"))
    lead_time = cell_text(record.get("lead_time"))
    return Entry(
        user,
        email,
        status,
        source_id,
        answers,
        tuple(ratings),
        "\n".join(comments),
        cell_text(record.get("updated_at") or record.get("created_at")),
        float(lead_time) if re.fullmatch(r"[0-9]+\.?[0-9]*", lead_time) else None,
        tuple(passed_over),
    )


def _is_true(value: object) -> bool:
    return cell_text(value).lower() not in ("", "false", "0")


def _number(user: object) -> str:
    return cell_text(user.get("id") if isinstance(user, Mapping) else user).strip()


def _author(record: Mapping[str, Any]) -> tuple[str, str]:
    author = record.get("completed_by") or record.get("user")
    named = _CREATED_BY.search(cell_text(record.get("created_username")))
    number = _number(author)
    email = cell_text(author.get("email")) if isinstance(author, Mapping) else ""
    if "@" in number:
        number, email = "", number
    return number or (named[2] if named else ""), email or (named[1] if named else "")
