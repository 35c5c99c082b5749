"""What a Label Studio task holds, and which annotator each user number stands for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import pandas as pd

from tercet.core.submissions import ANSWERED, DRAFT, EMPTY, OVERWRITTEN, PREDICTION, SKIPPED
from tercet.formats.tables.cells import cell_text
from tercet.formats.tables.span_cells import Region
from tercet.formats.votes.codes import coded
from tercet.formats.votes.file_votes import FileVotes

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
        spans: the stretches of text marked with each Labels control that was used.
        written: what was typed in each other TextArea.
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
    spans: dict[str, tuple[Region, ...]] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)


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


def marked_regions(value: Mapping[str, Any]) -> tuple[Region, ...] | None:
    """Return what a Labels result on a Text holds, or None for any other result."""
    in_other_media = not value.keys().isdisjoint({"startOffset", "channel", "instant"})
    start, end = value.get("start"), value.get("end")
    if "labels" not in value or in_other_media or not (type(start) is type(end) is int):
        return None
    saved = cell_text(value.get("text")) or None
    labels = map(cell_text, _as_list(value["labels"] or ""))
    return tuple(Region(value["start"], value["end"], label, saved) for label in labels)


def typed_text(value: Mapping[str, Any]) -> str | None:
    """Return what a TextArea about the whole item holds, or None for any other result."""
    if "text" not in value or "start" in value or "x" in value:
        return None
    return "\n".join(map(cell_text, _as_list(value["text"])))


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _entry(record: Mapping[str, Any], status: str) -> Entry:
    answers: dict[str, tuple[str, ...]] = {}
    ratings: list[str] = []
    passed_over: list[str] = []
    comments: list[str] = []
    spans: dict[str, tuple[Region, ...]] = {}
    written: dict[str, str] = {}
    for result in record["result"] or () if status == ANSWERED else record.get("result") or ():
        name, value = (
            cell_text(result.get("from_name") or result["type"]),
            result.get("value") or {},
        )
        chosen = chosen_values(value)
        if chosen is None and name == "comment" and "text" in value:
            comments += map(cell_text, _as_list(value["text"]))
        elif regions := marked_regions(value):
            spans[name] = spans.get(name, ()) + regions
        elif (typed := typed_text(value)) is not None:
            written |= {name: typed} if typed.strip() else {}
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
    elif not (answers or spans or written):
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
        spans,
        written,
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


# The answers in each annotation, by its id, time and item.
Marks = dict[tuple[Any, ...], dict[str, str]]


def user_names(document: Any) -> dict[str, str] | None:
    """Read ``{"3": "ana@example.org"}``, or the server's own list of users."""
    if isinstance(document, list):
        users = [user for user in document if isinstance(user, Mapping)]
        if users and all({"id", "email", "username"} <= user.keys() for user in users):
            document = {str(user["id"]): user["email"] for user in users}
    if not isinstance(document, Mapping) or not document:
        return None
    if all(number.isdigit() and isinstance(name, str) for number, name in document.items()):
        return dict(document)
    return None


def name_users(parts: Sequence[FileVotes], known: Mapping[str, str]) -> list[str]:
    """Fill in the annotator of each row that has only a user number, and return warnings."""
    exports = [part for part in parts if "user" in part.rows]
    servers = [exports] if known else _by_server(exports)
    unnamed = 0
    for number, server in enumerate(servers, start=1):
        names = {**_emails(server), **known}
        file = server[0].path.name if server else ""
        if sum(other[0].path.name == file for other in servers if other) > 1:
            file = f"export {number}"
        suffix = f" of {file}" if len(servers) > 1 else ""
        unnamed += any([_name(part, names, suffix) for part in server])  # noqa: C419
    if len(servers) > 1 and unnamed:
        return [
            "User numbers hold on one server only, so the users of each export count as "
            "different people. If the exports are from one server, add a file such as "
            'users.json, holding {"3": "Ana", "4": "Ben"}, to those that you name.'
        ]
    return []


def _annotations(part: FileVotes) -> pd.DataFrame:
    columns = ["source_id", "submitted_at", "user", "annotator"]
    return part.rows.reindex(columns=columns).dropna(subset=columns[:2]).astype(object)


def _by_server(exports: Sequence[FileVotes]) -> list[list[FileVotes]]:
    """Exports that hold the very same annotations are from one server."""
    if len(exports) < 2:
        return [list(exports)]
    servers: list[list[tuple[FileVotes, Marks]]] = []
    for part in exports:
        marks = _marks(part)
        same = [any(_overlap(marks, other) for _, other in server) for server in servers]
        joined = [member for server in compress(servers, same) for member in server]
        servers = [server for server, is_same in zip(servers, same, strict=True) if not is_same]
        servers.append([*joined, (part, marks)])
    return [[part for part, _ in server] for server in servers]


def _marks(part: FileVotes) -> Marks:
    rows = _annotations(part)
    items = part.rows["text" if "text" in part.rows else "id"].astype(object)[rows.index]
    answers = part.answers.astype(object).fillna("").loc[rows.index].to_numpy().tolist()
    keys = zip(rows["source_id"], rows["submitted_at"], items, strict=True)
    # A server gives times to the microsecond, so a whole second proves nothing.
    return {
        key: dict(zip(part.answers, row, strict=True))
        for key, row in zip(keys, answers, strict=True)
        if key[1].microsecond
    }


def _overlap(one: Marks, other: Marks) -> bool:
    shared = one.keys() & other.keys()
    return bool(shared) and all(
        other[key].get(question, answer) == answer
        for key in shared
        for question, answer in one[key].items()
    )


def _emails(server: Sequence[FileVotes]) -> dict[str, str]:
    """One export may give an annotation's user by number, and another by address."""
    if len(server) < 2:
        return {}
    rows = pd.concat(map(_annotations, server)).groupby(["source_id", "submitted_at"]).first()
    return dict(rows.dropna().itertuples(index=False))


def _name(part: FileVotes, names: Mapping[str, str], suffix: str) -> bool:
    """Say whether some user is left with a number for a name."""
    users = part.rows.pop("user").astype(object).fillna("")
    given = part.rows["annotator"].astype(object).fillna("")
    numbered = {user for user, name in zip(users, given, strict=True) if user and not name}
    part.rows["annotator"] = coded(
        [
            names.get(user) or name or (user and f"user {user}{suffix}")
            for user, name in zip(users, given, strict=True)
        ]
    )
    if unnamed := bool(numbered - set(names)):
        part.reading.append("annotators are user numbers, which hold on one server only")
    return unnamed
